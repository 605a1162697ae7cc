// Counts the operations and the bytes of each kernel of a plan.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "loomtile/exec/stage.hpp"
#include "loomtile/plan/reads.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What a stage does in one run, or one of its steps.
struct kernel_work {
  std::string operators;
  double operations = 0;
  double bytes = 0;
  extents result{};  ///< of a stage: its last step's
};

/// Counts the least bytes that steps must move: each element that they read or write counts once.
class byte_counter {
 public:
  /// `shape_of(node)` gives a node's extents in the run.
  byte_counter(const program& code, std::function<extents(int)> shape_of)
      : code_(code), shape_of_(std::move(shape_of)) {}

  /// For a step that runs by itself.
  double of_step(int number) const {
    return read_by({number}) + bytes_of(code_.links[number].output);
  }

  /// For the stage that ends with this step. What its steps only pass on does not count.
  double of_stage(int last) const {
    std::vector<int> steps;
    double written = 0;
    for (int number = last; number >= 0; number = code_.steps[number].previous) {
      steps.push_back(number);
      if (code_.steps[number].is_stored()) written += bytes_of(code_.links[number].output);
    }
    return read_by(steps) + written;
  }

 private:
  double count_of(int index) const { return static_cast<double>(element_count(shape_of_(index))); }
  double size_of_element(int index) const {
    return static_cast<double>(size_of(code_.buffers[owner_of(code_.buffers, index)].stored_as));
  }
  double bytes_of(int index) const { return count_of(index) * size_of_element(index); }

  /// A `gather`, a formula's lookup or a strided window may need only some of its operand. Any
  /// other operator that may read anywhere is taken to read it all.
  double elements_of(const step_read& read) const {
    const access_map map = access_of(code_.graph, read.reader, read.place, std::cref(shape_of_));
    if (map.is_measured) return 0;
    const bool looks_up = map.is_moved || code_.graph[read.reader].op->kind == op_kind::formula;
    if (!looks_up && std::ranges::count(map, term_kind::any, &index_term::kind) > 0)
      return count_of(read.node);
    return std::min(count_of(read.node),
                    count_of(read.reader) * static_cast<double>(map.reduction_size()));
  }

  double read_by(const std::vector<int>& steps) const {
    std::map<int, double> elements;  // by the node that owns their memory
    for (const int number : steps) {
      const int prologue = code_.steps[number].prologue;
      for_each_read(code_.graph, code_.links, number, prologue, [&](const step_read& read) {
        const auto writes_it = [&](int other) {
          return sees(code_.buffers, read.node, code_.links[other].output);
        };
        if (code_.graph[read.node].op->kind != op_kind::literal &&
            std::ranges::none_of(steps, writes_it))
          elements[owner_of(code_.buffers, read.node)] += elements_of(read);
      });
    }
    double bytes = 0;
    for (const auto& [owner, count] : elements)
      bytes += std::min(count, count_of(owner)) * size_of_element(owner);
    return bytes;
  }

  const program& code_;
  std::function<extents(int)> shape_of_;
};

/// Each launched stage's work, at the index of its last step. `steps` comes with each one's
/// operations, without its prologue's, and is completed. `operators_up_to` is as in `plan_printer`.
inline std::vector<kernel_work> work_of_stages(
    const program& code, const std::function<extents(int)>& shape_of,
    const std::function<std::string(int)>& operators_up_to, std::vector<kernel_work>& steps) {
  const byte_counter bytes(code, shape_of);
  std::vector<kernel_work> stages(steps.size());
  const auto at = [](auto& list, int number) -> auto& {
    return list[static_cast<std::size_t>(number)];
  };
  for (int last = 0; last < code.step_count; ++last) {
    if (!is_launched(code, last)) continue;
    kernel_work& stage = at(stages, last) = {operators_up_to(last), 0, bytes.of_stage(last),
                                             shape_of(code.links[last].output)};
    for (int number = last; number >= 0; number = code.steps[number].previous) {
      const staged_step& place = code.steps[number];
      kernel_work& step = at(steps, number);
      step.operators = operators_up_to(number);
      if (place.previous >= 0)
        step.operators.erase(0, (operators_up_to(place.previous) + " + ").size());
      if (place.prologue >= 0) step.operations += at(steps, place.prologue).operations;
      step.bytes = bytes.of_step(number);
      stage.operations += step.operations;
    }
  }
  return stages;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
