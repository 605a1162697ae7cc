// Finds row chains: reductions along the same axes, and the maps before, between and after them.
#pragma once

#include "loomtile/cuda/launch_plan.hpp"
#include "loomtile/cuda/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <int Count, int Size>
class row_chain_finder {
 public:
  constexpr explicit row_chain_finder(launch_plan<Count, Size>& plan) : plan_(plan) {
    group_equal_extents();
  }

  /// Makes one launch of the longest chain that ends at this step, if it has a reduction.
  constexpr void take(int last) {
    if (!plan_.is_map(last) && !plan_.is_reduction(last)) return;
    const int rows = plan_.is_map(last) ? plan_.output_of(last) : plan_.links.of[last].operands[0];
    reduced_axes reduced = plan_.problems.of[last].reduction;
    const auto has_one_for_each_row = [&](int node) {
      extents shape = plan_.shape_of(rows);
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (reduced.reduces(axis)) shape[axis] = 1;
      }
      return reduced.rank >= 0 && plan_.shape_of(node) == shape;
    };
    const auto fits = [&](int number) {
      const int value = plan_.output_of(number);
      if (plan_.is_map(number))
        return have_equal_extents(value, rows) || has_one_for_each_row(value);
      return plan_.is_reduction(number) &&
             have_equal_extents(plan_.links.of[number].operands[0], rows) &&
             (reduced.rank < 0 || reduced.bits == plan_.problems.of[number].reduction.bits) &&
             (!plan_.is_map(last) || plan_.shape_of(value).rank() == plan_.shape_of(rows).rank());
    };

    launch found;
    found.add(last);
    int tensors = 1 + plan_.tensors_of(last);
    for (int number = next_producer(found, last); number >= 0 && found.size < most_launch_steps;
         number = next_producer(found, number)) {
      if (tensors + plan_.tensors_of(number) > most_tensors || !fits(number) ||
          !plan_.can_pass_on(number, found) || !keeps_its_axes(number))
        continue;
      if (plan_.is_reduction(number)) reduced = plan_.problems.of[number].reduction;
      tensors += plan_.tensors_of(number);
      found.add(number);
    }
    if (reduced.rank >= 0) plan_.adopt(found, true);
  }

 private:
  /// Nodes that an element-wise operator takes without broadcasting have its extents in every run.
  constexpr void group_equal_extents() {
    for (int index = 0; index < Size; ++index) {
      groups_[index] = index;
      const graph_node& node = plan_.graph[index];
      const bool joins = node.op->kind == op_kind::elementwise && node.type->dyn_axes != 0;
      for (int place = 0; joins && place < node.op->arity; ++place) {
        if (plan_.shape_of(node.operands[place]) != node.type->shape) continue;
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
    return plan_.shape_of(a) == plan_.shape_of(b) &&
           (plan_.graph[a].type->dyn_axes == 0 || group_of(a) == group_of(b));
  }

  /// The last step before `end` whose value a launch reads, or -1.
  constexpr int next_producer(const launch& found, int end) const {
    int next = -1;
    for (int i = 0; i < found.size; ++i) {
      for_each_read(plan_.graph, plan_.links.of, found.steps[i], -1, [&](const step_read& read) {
        const int number = plan_.step_of(read.node);
        if (number < end && number > next) next = number;
      });
    }
    return next;
  }

  /// Whether epilogues would take a value along the axes that it has in the chain.
  constexpr bool keeps_its_axes(int number) const {
    const int value = plan_.output_of(number);
    bool keeps = true;
    plan_.readers.for_each(value, [&](int step, const step_read& read) {
      const op_info& reader = *plan_.graph[read.reader].op;
      keeps =
          keeps && (read.reader == plan_.links.of[step].core ||
                    (plan_.shape_of(plan_.output_of(step)).rank() == plan_.shape_of(value).rank() &&
                     (read.place == 0 || reader.vector_axis < 0)));
    });
    return keeps;
  }

  launch_plan<Count, Size>& plan_;
  /// A union-find of the nodes whose `dyn` extents are known to be equal: for each, an earlier node
  /// of its group, or itself.
  int groups_[Size]{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
