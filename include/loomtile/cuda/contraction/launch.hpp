// Finds attention: a product, a softmax along its columns, and a product with that.
#pragma once

#include <string_view>

#include "loomtile/cuda/launch_plan.hpp"
#include "loomtile/cuda/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <int Count, int Size>
class attention_finder {
 public:
  constexpr explicit attention_finder(launch_plan<Count, Size>& plan) : plan_(plan) {}

  /// Returns whether attention ends at this step, and is now one launch.
  /// The softmax's division may come before the second product, or in its epilogue.
  constexpr bool take(int last) {
    if (!is_matrix_product(last) || !sums_rows(last) ||
        plan_.cores.of[last].product.value_features == 0)
      return false;
    const int left = plan_.links.of[last].operands[0];
    const int shares =
        plan_.cores.of[last].product.follows_nan_guard ? plan_.graph[left].operands[2] : left;
    const bool divides = is(shares, "softmax") || is(shares, "divide");
    const int powers = divides ? plan_.graph[shares].operands[0] : left;
    if (!is(powers, "exp") || !is(plan_.graph[powers].operands[0], "subtract")) return false;
    const int scores = plan_.graph[plan_.graph[powers].operands[0]].operands[0];
    const int largest = plan_.graph[plan_.graph[powers].operands[0]].operands[1];
    int total = divides ? plan_.graph[shares].operands[1] : -1;
    plan_.readers.for_each(powers, [&](int /*step*/, const step_read& read) {
      if (!divides && is(read.reader, "reduce_sum")) total = read.reader;
    });
    const int first = plan_.step_of(scores);
    if (total < 0 || first < 0 || !reduces_rows(total, "reduce_sum", powers) ||
        !reduces_rows(largest, "reduce_max", scores) || !is_matrix_product(first) ||
        plan_.cores.of[first].product.query_features == 0 ||
        plan_.tensors_of(first) + plan_.tensors_of(last) + 2 > most_tensors)
      return false;

    launch found;
    found.add(last);
    for (const int node : {divides ? left : -1, total, powers, largest, scores}) {
      if (node < 0) continue;
      const int number = plan_.step_of(node);
      if (number < 0 || plan_.cores.of[number].sums_in_double ||
          !plan_.can_pass_on(number, found) || (node != total && is_in_epilogue(node, last)))
        return false;
      found.add(number);
    }
    if (found.has(plan_.step_of(plan_.links.of[last].operands[1]))) return false;
    take_positions(first, found);
    plan_.adopt(found, true);
    return true;
  }

 private:
  constexpr bool is(int node, std::string_view name) const {
    return plan_.graph[node].op->is(name);
  }

  /// Adds each `arange` that only numbers the queries or the keys, as for a causal mask. The kernel
  /// works those out from its indices.
  constexpr void take_positions(int scores, launch& found) const {
    const step_links& links = plan_.links.of[scores];
    const auto is_position = [&](const step_read& read) {
      const extents& shape = plan_.shape_of(read.node);
      bool does = is_in_epilogue(read.node, scores) && !is_in_epilogue(read.node, found.steps[0]) &&
                  plan_.graph[read.reader].op->kind == op_kind::elementwise &&
                  plan_.graph[read.reader].op->vector_axis < 0 && is(read.node, "unsqueeze") &&
                  plan_.step_of(plan_.graph[read.node].operands[0]) >= 0;
      for (int axis = 0; axis < shape.rank() - 2; ++axis) does = does && shape[axis] == 1;
      return does;
    };
    for (int place = 0; place < links.epilogue_operand_count && found.size < most_launch_steps;
         ++place) {
      const int number = plan_.step_of(plan_.roles.of[links.epilogue_operands[place]].owner);
      if (number < 0 || found.has(number)) continue;
      const step_links& own = plan_.links.of[number];
      if (own.core >= 0 && is(own.core, "arange") && own.epilogue_operand_count == 0 &&
          plan_.can_pass_on(number, found, is_position))
        found.add(number);
    }
  }

  /// Whether a node reduces the last axis of `operand`, and keeps it.
  constexpr bool reduces_rows(int node, std::string_view name, int operand) const {
    const int number = plan_.step_of(node);
    const int rank = plan_.shape_of(operand).rank();
    return number >= 0 && is(node, name) && plan_.graph[node].operands[0] == operand &&
           plan_.is_reduction(number) && plan_.shape_of(node).rank() == rank &&
           plan_.problems.of[number].reduction.bits == 1U << (rank - 1);
  }

  /// Whether a step is a product of floats whose rows and columns are its last two axes.
  constexpr bool is_matrix_product(int number) const {
    const int core = plan_.links.of[number].core;
    if (plan_.problems.of[number].product.matrices == 0 || plan_.cores.of[number].sums_in_double ||
        plan_.problems.of[number].input_type != dtype::f32 || plan_.shape_of(core).rank() < 2)
      return false;
    const int last = plan_.shape_of(core).rank() - 1;
    const factor_axes left(access_of(plan_.graph, core, 0));
    const factor_axes right(access_of(plan_.graph, core, 1));
    return left.own[last - 1] >= 0 && left.own[last] < 0 && right.own[last - 1] < 0 &&
           right.own[last] >= 0 && plan_.shape_of(core)[last - 1] != 1;
  }

  /// Whether a product sums the rows of its first operand, and has the same stack.
  constexpr bool sums_rows(int number) const {
    const int core = plan_.links.of[number].core;
    const access_map map = access_of(plan_.graph, core, 0);
    const int last = map.result.rank() - 1;
    const factor_axes left(map);
    bool does = map.operand.rank() == last + 1 && left.summed == last;
    for (int axis = 0; does && axis < last; ++axis)
      does = map.operand[axis] == map.result[axis] &&
             (left.own[axis] == axis || map.result[axis] == 1);
    return does;
  }

  constexpr bool is_in_epilogue(int node, int number) const {
    return plan_.links.of[number].places_of(node) != 0;
  }

  launch_plan<Count, Size>& plan_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
