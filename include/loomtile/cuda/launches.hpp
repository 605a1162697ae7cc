// Pass 7 on a GPU: finds the steps that run in one launch. A launch stores only its last step's
// value, and is one of:
//
//   - a convolution, after the producers that its tile computes;
//   - attention: a product, a softmax along its columns, and a product with that;
//   - a row chain: reductions along the same axes, and the maps before, between and after them.
#pragma once

#include <string_view>

#include "loomtile/cuda/choice.hpp"
#include "loomtile/cuda/loops.hpp"
#include "loomtile/plan/readers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The most steps of a launch.
inline constexpr int most_launch_steps = 10;

template <int Count, int Size>
class launch_former {
 public:
  constexpr launch_former(const graph_view& graph, const node_roles<Size>& roles,
                          const step_list<Size>& steps,
                          const problem_list<gpu_problem, Count>& problems,
                          const link_list<Count>& links,
                          const chosen_cores<gpu_choice, Count, Size>& cores)
      : graph_(graph),
        roles_(roles),
        steps_(steps),
        problems_(problems),
        links_(links),
        cores_(cores),
        readers_(graph, roles, links),
        stages_(single_stages(roles, steps, problems, cores)) {
    readers_.list_readers(stages_);
    group_equal_extents();
  }

  constexpr stage_list<Count> build() {
    for (int last = Count - 1; last >= 0; --last) {
      if (stages_.of[last].last != last) continue;
      if (kind_of(last) == kernel_class::convolution) {
        take_producers(last);
      } else if (!take_attention(last)) {
        take_row_chain(last);
      }
    }
    return stages_;
  }

 private:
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

  constexpr kernel_class kind_of(int number) const { return cores_.of[number].kind; }
  constexpr int output_of(int number) const { return links_.of[number].output; }
  constexpr const extents& shape_of(int node) const { return graph_[node].type->shape; }
  constexpr bool is_map(int number) const {
    return kind_of(number) == kernel_class::map && !problems_.of[number].has_core;
  }
  constexpr bool is_reduction(int number) const {
    return kind_of(number) == kernel_class::rows && problems_.of[number].reduction.rank >= 0;
  }
  constexpr int tensors_of(int number) const {
    return links_.of[number].operand_count + links_.of[number].epilogue_operand_count;
  }
  /// The step that stores a node's value, or -1.
  constexpr int step_of(int node) const {
    const int number = node < 0 ? -1 : steps_.of[node].step;
    return number >= 0 && output_of(number) == node ? number : -1;
  }

  constexpr void adopt(const launch& found, bool is_in_registers) {
    for (int i = 1; i < found.size; ++i) {
      staged_step& step = stages_.of[found.steps[i]];
      step.last = found.steps[0];
      step.stored = stored_because::it_is_not;
      step.stays_in_registers = is_in_registers;
      stages_.of[found.steps[i - 1]].previous = found.steps[i];
      stages_.has_chains = true;
    }
  }

  /// Whether only the steps of a launch need a step's value, and all of them read it as it is.
  constexpr bool can_pass_on(int number, const launch& found) const {
    const int value = output_of(number);
    const int result = output_of(found.steps[0]);
    bool can = may_pass_on(stages_.of[number].stored) && !readers_.is_needed_whole(value) &&
               roles_.of[value].alias == alias_kind::none &&
               roles_.of[value].needed_in == roles_.of[result].needed_in &&
               graph_.region_of(value) == graph_.region_of(result);
    readers_.for_each(value, [&](int step, const step_read& read) {
      can = can && found.has(step) && read.node == value;
    });
    return can;
  }

  constexpr void take_producers(int last) {
    const block_tile& tile = cores_.of[last].block;
    launch found;
    found.add(last);
    const auto before = [&] { return step_of(links_.of[found.steps[found.size - 1]].operands[0]); };
    if (tile.fuses_producer) found.add(before());
    if (tile.expanded_from > 0) found.add(before());
    adopt(found, false);
    if (before() >= 0 && stages_.of[before()].stored == stored_because::feeds_core &&
        problems_.of[before()].form == pattern::convolution)
      stages_.of[before()].stored = stored_because::block_takes_no_producer;
  }

  /// Whether a node is the built-in operator of this name.
  constexpr bool is(int node, std::string_view name) const {
    return graph_[node].op->is_built_in && graph_[node].op->name == name;
  }

  /// Whether a node reduces the last axis of `operand`, and keeps it.
  constexpr bool reduces_rows(int node, std::string_view name, int operand) const {
    const int number = step_of(node);
    const int rank = shape_of(operand).rank();
    return number >= 0 && is(node, name) && graph_[node].operands[0] == operand &&
           is_reduction(number) && shape_of(node).rank() == rank &&
           problems_.of[number].reduction.bits == 1U << (rank - 1);
  }

  /// Whether a step is a product of floats whose rows and columns are its last two axes.
  constexpr bool is_matrix_product(int number) const {
    const int core = links_.of[number].core;
    if (problems_.of[number].product.matrices == 0 || cores_.of[number].sums_in_double ||
        problems_.of[number].input_type != dtype::f32 || shape_of(core).rank() < 2)
      return false;
    const int last = shape_of(core).rank() - 1;
    const factor_axes left(access_of(graph_, core, 0));
    const factor_axes right(access_of(graph_, core, 1));
    return left.own[last - 1] >= 0 && left.own[last] < 0 && right.own[last - 1] < 0 &&
           right.own[last] >= 0 && shape_of(core)[last - 1] != 1;
  }

  /// Whether a product sums the rows of its first operand, and has the same stack.
  constexpr bool sums_rows(int number) const {
    const int core = links_.of[number].core;
    const access_map map = access_of(graph_, core, 0);
    const int last = map.result.rank() - 1;
    const factor_axes left(map);
    bool does = map.operand.rank() == last + 1 && left.summed == last;
    for (int axis = 0; does && axis < last; ++axis)
      does = map.operand[axis] == map.result[axis] &&
             (left.own[axis] == axis || map.result[axis] == 1);
    return does;
  }

  /// The softmax's division may come before the second product, or in its epilogue.
  constexpr bool take_attention(int last) {
    if (!is_matrix_product(last) || !sums_rows(last) || cores_.of[last].product.short_columns == 0)
      return false;
    const int left = links_.of[last].operands[0];
    const int shares = cores_.of[last].product.follows_nan_guard ? graph_[left].operands[2] : left;
    const bool divides = is(shares, "softmax") || is(shares, "divide");
    const int powers = divides ? graph_[shares].operands[0] : left;
    if (!is(powers, "exp") || !is(graph_[powers].operands[0], "subtract")) return false;
    const int scores = graph_[graph_[powers].operands[0]].operands[0];
    const int largest = graph_[graph_[powers].operands[0]].operands[1];
    int total = divides ? graph_[shares].operands[1] : -1;
    readers_.for_each(powers, [&](int /*step*/, const step_read& read) {
      if (!divides && is(read.reader, "reduce_sum")) total = read.reader;
    });
    const int first = step_of(scores);
    if (total < 0 || first < 0 || !reduces_rows(total, "reduce_sum", powers) ||
        !reduces_rows(largest, "reduce_max", scores) || !is_matrix_product(first) ||
        cores_.of[first].product.short_terms == 0 ||
        tensors_of(first) + tensors_of(last) + 2 > most_tensors)
      return false;

    launch found;
    found.add(last);
    for (const int node : {divides ? left : -1, total, powers, largest, scores}) {
      if (node < 0) continue;
      const int number = step_of(node);
      if (number < 0 || cores_.of[number].sums_in_double || !can_pass_on(number, found) ||
          (node != total && is_in_epilogue(node, last)))
        return false;
      found.add(number);
    }
    if (found.has(step_of(links_.of[last].operands[1]))) return false;
    adopt(found, true);
    return true;
  }

  constexpr bool is_in_epilogue(int node, int number) const {
    return links_.of[number].places_of(node) != 0;
  }

  /// Nodes that an element-wise operator takes without broadcasting have its extents in every run.
  constexpr void group_equal_extents() {
    for (int index = 0; index < Size; ++index) {
      groups_[index] = index;
      const graph_node& node = graph_[index];
      const bool joins = node.op->kind == op_kind::elementwise && node.type->dyn_axes != 0;
      for (int place = 0; joins && place < node.op->arity; ++place) {
        if (shape_of(node.operands[place]) != node.type->shape) continue;
        const int one = group_of(index);
        const int other = group_of(node.operands[place]);
        groups_[max_of(one, other)] = static_cast<int>(min_of(one, other));
      }
    }
  }
  constexpr int group_of(int node) const {
    while (groups_[node] != node) node = groups_[node];
    return node;
  }
  constexpr bool have_equal_extents(int a, int b) const {
    return shape_of(a) == shape_of(b) &&
           (graph_[a].type->dyn_axes == 0 || group_of(a) == group_of(b));
  }

  /// The last step before `end` whose value a launch reads, or -1.
  constexpr int next_producer(const launch& found, int end) const {
    int next = -1;
    for (int i = 0; i < found.size; ++i) {
      for_each_read(graph_, links_.of, found.steps[i], -1, [&](const step_read& read) {
        const int number = step_of(read.node);
        if (number < end && number > next) next = number;
      });
    }
    return next;
  }

  /// Whether epilogues would take a value along the axes that it has in the chain.
  constexpr bool keeps_its_axes(int number) const {
    const int value = output_of(number);
    bool keeps = true;
    readers_.for_each(value, [&](int step, const step_read& read) {
      const op_info& reader = *graph_[read.reader].op;
      keeps = keeps && (read.reader == links_.of[step].core ||
                        (shape_of(output_of(step)).rank() == shape_of(value).rank() &&
                         (read.place == 0 || reader.vector_axis < 0)));
    });
    return keeps;
  }

  constexpr void take_row_chain(int last) {
    if (!is_map(last) && !is_reduction(last)) return;
    const int rows = is_map(last) ? output_of(last) : links_.of[last].operands[0];
    reduced_axes reduced = problems_.of[last].reduction;
    const auto has_one_for_each_row = [&](int node) {
      extents shape = shape_of(rows);
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (reduced.reduces(axis)) shape[axis] = 1;
      }
      return reduced.rank >= 0 && shape_of(node) == shape;
    };
    const auto fits = [&](int number) {
      const int value = output_of(number);
      if (is_map(number)) return have_equal_extents(value, rows) || has_one_for_each_row(value);
      return is_reduction(number) && have_equal_extents(links_.of[number].operands[0], rows) &&
             (reduced.rank < 0 || reduced.bits == problems_.of[number].reduction.bits) &&
             (!is_map(last) || shape_of(value).rank() == shape_of(rows).rank());
    };

    launch found;
    found.add(last);
    int tensors = 1 + tensors_of(last);
    for (int number = next_producer(found, last); number >= 0 && found.size < most_launch_steps;
         number = next_producer(found, number)) {
      if (tensors + tensors_of(number) > most_tensors || !fits(number) ||
          !can_pass_on(number, found) || !keeps_its_axes(number))
        continue;
      if (is_reduction(number)) reduced = problems_.of[number].reduction;
      tensors += tensors_of(number);
      found.add(number);
    }
    if (reduced.rank >= 0) adopt(found, true);
  }

  const graph_view& graph_;
  const node_roles<Size>& roles_;
  const step_list<Size>& steps_;
  const problem_list<gpu_problem, Count>& problems_;
  const link_list<Count>& links_;
  const chosen_cores<gpu_choice, Count, Size>& cores_;
  reader_index<Count, Size> readers_;
  stage_list<Count> stages_;
  int groups_[Size]{};  ///< by node: an earlier node of its group, or itself
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
