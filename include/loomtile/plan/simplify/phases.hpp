// A pixel shuffle, or the end of a transposed convolution, spreads each channel's *phases* over a
// block of pixels. They come side by side, so with the channels last it would move one element at a
// time. If the layer before computes all channels of a phase together, it moves whole pixels.
#pragma once

#include "loomtile/plan/simplify/channels.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Adds the numbers of a `spread_phases_op` for one axis.
constexpr void add_spread_axis(op_recipe& recipe, const draft_graph& graph, int index, int axis) {
  // Any extent will do in place of a `dyn` one, if it outlasts the padding.
  tensor_type sums = graph.operand(index, 0).type();
  extents result = graph[index].type().shape;
  if (sums.dyn_axes != 0) {
    for (int each = 0; each < 4; ++each) {
      if (sums.is_dyn(each)) sums.shape[each] = each == 0 ? 1 : 1 << 12;
    }
    message why;
    result = graph[index].written.shape(why, &sums).shape;
  }
  for (const index_term& term : graph.access(index, 0)) {
    if (term.axis != axis) continue;
    recipe.with(term.divisor).with(term.shift).with(term.divisor * sums[axis] - result[axis]);
  }
}

constexpr bool gather_phases(draft_graph& graph, int index) {
  if (!graph[index].is("interleave_phases") && !graph[index].is("depth_to_space")) return false;
  const int sums = graph[index].operand(0);
  const index_t channels = graph[index].type()[1];
  const channel_order order{sums, 1, -1, channels};
  bool is_by_channel = false;
  for (const index_term& term : graph.access(index, 0))
    is_by_channel = is_by_channel || (term.result_axis == 1 && term.scale > 1);
  if (!is_by_channel || channels < 2 || graph[index].is_scheduled ||
      reorderable_layer(graph, order) < 0)
    return false;
  op_recipe recipe{new_op::spread_phases};
  for (const int axis : {2, 3}) add_spread_axis(recipe, graph, index, axis);
  const int by_phase = graph.add(in_order(graph, sums, order, graph[sums].type()[1]));
  graph.replace(index, draft_graph::make(recipe, graph[index].type(), {by_phase}));
  return true;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
