// What each class's search for launches reads of the earlier passes, and where it records them.
#pragma once

#include "loomtile/cuda/choice.hpp"
#include "loomtile/plan/readers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The most steps of a launch.
inline constexpr int most_launch_steps = 10;

/// Steps from the last to run.
struct launch {
  constexpr bool has(int number) const {
    bool found = false;
    for (int i = 0; i < size; ++i) found = found || steps[i] == number;
    return found;
  }
  constexpr launch& add(int number) {
    steps[size++] = number;
    return *this;
  }

  int steps[most_launch_steps]{};
  int size = 0;
};

template <int Count, int Size>
struct launch_plan {
  constexpr kernel_class kind_of(int number) const { return cores.of[number].kind; }
  constexpr int output_of(int number) const { return links.of[number].output; }
  constexpr const extents& shape_of(int node) const { return graph[node].type->shape; }
  constexpr bool is_map(int number) const {
    return kind_of(number) == kernel_class::map && !problems.of[number].has_core;
  }
  constexpr bool is_reduction(int number) const {
    return kind_of(number) == kernel_class::rows && problems.of[number].reduction.rank >= 0;
  }
  constexpr int tensors_of(int number) const {
    return links.of[number].operand_count + links.of[number].epilogue_operand_count;
  }
  /// The step that stores a node's value, or -1.
  constexpr int step_of(int node) const {
    const int number = node < 0 ? -1 : steps.of[node].step;
    return number >= 0 && output_of(number) == node ? number : -1;
  }

  /// Whether only the steps of a launch need a step's value, and `accepts(read)` holds for each
  /// read.
  constexpr bool can_pass_on(int number, const launch& found, auto accepts) const {
    const int value = output_of(number);
    const int result = output_of(found.steps[0]);
    bool can = may_pass_on(stages.of[number].stored) && !readers.is_needed_whole(value) &&
               roles.of[value].alias == alias_kind::none &&
               roles.of[value].needed_in == roles.of[result].needed_in &&
               graph.region_of(value) == graph.region_of(result);
    readers.for_each(value, [&](int step, const step_read& read) {
      can = can && found.has(step) && accepts(read);
    });
    return can;
  }
  /// The same, if all of them read it as it is.
  constexpr bool can_pass_on(int number, const launch& found) const {
    return can_pass_on(number, found,
                       [&](const step_read& read) { return read.node == output_of(number); });
  }

  /// Makes these steps one launch.
  constexpr void adopt(const launch& found, bool is_in_registers) {
    for (int i = 1; i < found.size; ++i) {
      staged_step& step = stages.of[found.steps[i]];
      step.last = found.steps[0];
      step.stored = stored_because::it_is_not;
      step.stays_in_registers = is_in_registers;
      stages.of[found.steps[i - 1]].previous = found.steps[i];
      stages.has_chains = true;
    }
  }

  const graph_view& graph;
  const node_roles<Size>& roles;
  const step_list<Size>& steps;
  const problem_list<gpu_problem, Count>& problems;
  const link_list<Count>& links;
  const chosen_cores<gpu_choice, Count, Size>& cores;
  reader_index<Count, Size> readers;
  stage_list<Count> stages;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
