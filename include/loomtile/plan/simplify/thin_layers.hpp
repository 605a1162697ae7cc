// A 1x1 convolution of one channel sums nothing. As a product it can join the epilogue of the layer
// that it is added to, as when each layer of a WaveNet mixes in the input signal.
#pragma once

#include "loomtile/plan/simplify/epilogues.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

constexpr bool is_thin_layer(const draft_graph& graph, int index) {
  const op_info& op = graph[index].op();
  return op.form == pattern::convolution && graph.operand(index, 0).type()[1] == 1 &&
         op.window.is_pointwise();
}

/// The layer in whose epilogue a node is.
constexpr int layer_before(const draft_graph& graph, int index) {
  while (!is_layer(graph, index)) index = graph[index].operand(place_of_data(graph, index));
  return index;
}

/// For an element-wise node in which two layers meet.
constexpr bool multiply_thin_layer(draft_graph& graph, int index) {
  const draft_node& node = graph[index];
  if (node.arity != 2 || node.operand(0) == node.operand(1) ||
      !is_in_layers_epilogue(graph, node.operand(0)) ||
      !is_in_layers_epilogue(graph, node.operand(1)))
    return false;
  for (const int place : {1, 0}) {
    const int thin = layer_before(graph, node.operand(place));
    const draft_node& layer = graph[thin];
    if (!is_thin_layer(graph, thin) || !layer.is_free()) continue;
    const int by_channel =
        graph.add(reshaped(layer.operand(1), {dtype::f32, {1, layer.type()[1], 1, 1}}));
    graph.replace(
        thin, draft_graph::make({new_op::multiply}, layer.type(), {layer.operand(0), by_channel}));
    return true;
  }
  return false;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
