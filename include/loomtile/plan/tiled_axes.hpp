// Guesses which axes of a tensor are its items, rows and columns, for a stage that ends with it.
#pragma once

#include "loomtile/expr/access_of.hpp"
#include "loomtile/plan/contraction_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// From the extents alone. A short last axis is taken for a pixel's colours.
constexpr image_axes likely_axes(const tensor_type& type) {
  const int rank = type.rank();
  const auto is_short = [&](int axis) { return type[axis] != dyn && type[axis] <= 4; };
  const int colours = rank >= 3 && is_short(rank - 1) && !is_short(rank - 3) ? 1 : 0;
  return {
      {rank - colours > 2 ? 0 : -1, -1, rank < 2 ? -1 : rank - 2 - colours, rank - 1 - colours}};
}

/// A window or a matrix product shows which axes are which, and what follows it inherits that.
template <int Size>
class tiled_axes {
 public:
  constexpr explicit tiled_axes(const graph_view& graph) : graph_(graph) {
    for (int index = 0; index < Size; ++index) {
      const graph_node& node = graph[index];
      if (node.op->form != pattern::none) {
        of_[index] = image_axes_for(node.op->form, node.type->rank());
        is_known_[index] = true;
      } else if (node.op->contracts) {
        of_[index] =
            contraction_axes(access_of(graph, index, 0), access_of(graph, index, 1)).tiled();
        is_known_[index] = of_[index][dim::h] >= 0;
      }
      for (int place = 0; !is_known_[index] && place < node.op->arity; ++place) {
        if (is_known_[node.operands[place]]) inherit(index, place);
      }
    }
  }

  constexpr image_axes operator[](int index) const {
    image_axes axes = is_known_[index] ? of_[index] : likely_axes(*graph_[index].type);
    axes[dim::c] = -1;
    return axes;
  }

 private:
  constexpr void inherit(int index, int place) {
    const graph_node& node = graph_[index];
    const int operand = node.operands[place];
    of_[index] = of_[operand];
    if (node.op->kind == op_kind::elementwise) {
      is_known_[index] = graph_[operand].type->rank() == node.type->rank();
      return;
    }
    const access_map map = access_of(graph_, index, place);
    unsigned taken = 0;
    for (const dim part : {dim::w, dim::h, dim::n}) {
      int& axis = of_[index][part];
      if (axis >= 0) axis = map.result_axis_moving(axis);
      if (axis >= 0 && ((taken >> axis) & 1U) != 0) axis = -1;
      if (axis >= 0) taken |= 1U << axis;
    }
    // Items that end up inside the rows, as heads do when they are joined, say nothing any more.
    const image_axes& axes = of_[index];
    is_known_[index] = axes[dim::h] >= 0 ? axes[dim::n] < axes[dim::h] : axes[dim::w] >= 0;
  }

  const graph_view& graph_;
  image_axes of_[Size]{};
  bool is_known_[Size]{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
