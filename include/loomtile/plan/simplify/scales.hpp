// Folds a scale or a shift for each channel into the weights and the bias of the layer before it.
// The new weights depend on params alone, so `compile` works them out, and packs them.
#pragma once

#include "loomtile/plan/simplify/draft.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An element-wise node seen as `data * scale + shift`. Each is a node, or -1 if it is absent.
struct channel_arithmetic {
  int data = -1;
  int scale = -1;
  int shift = -1;
  bool subtracts = false;
};

/// A divisor is no scale: a filter's `sum / 9` is often truncated, and must be exact where it can
/// be.
constexpr channel_arithmetic arithmetic_of(const draft_graph& graph, int index) {
  const draft_node& node = graph[index];
  if (node.op().kind != op_kind::elementwise || node.arity < 2) return {};
  const int first = node.operand(0);
  const int second = node.operand(1);
  const int data = graph[first].is_constant ? second : first;
  const int other = data == first ? second : first;
  if (!graph[other].is_constant || !graph[data].is_free()) return {};
  if (node.op().adds) return {.data = data, .shift = other};
  if (node.is("multiply")) return {.data = data, .scale = other};
  if (data != first) return {};
  if (node.is("subtract")) return {.data = data, .shift = other, .subtracts = true};
  if (node.is("batch_norm") && graph.operand(index, 2).is_constant)
    return {data, other, node.operand(2)};
  return {};
}

/// Whether each constant operand has just a value for each of a layer's channels.
constexpr bool acts_by_channel(const draft_graph& graph, int index, const draft_node& layer) {
  bool acts = graph[index].type().shape == layer.type().shape;
  for (int place = 0; acts && place < graph[index].arity; ++place) {
    if (!graph.operand(index, place).is_constant) continue;
    const access_map map = graph.access(index, place);
    acts = map.count == 1 && map.terms[0].result_axis == channel_axis_of(layer);
  }
  return acts;
}

constexpr bool fold_scale_and_shift(draft_graph& graph, int index) {
  const channel_arithmetic own = arithmetic_of(graph, index);
  if (own.data < 0) return false;
  const channel_arithmetic before = arithmetic_of(graph, own.data);
  const bool has_bias = before.data >= 0 && before.scale < 0;
  const int layer = has_bias ? before.data : own.data;
  if ((!has_bias && own.scale < 0) || !is_layer(graph, layer) ||
      !acts_by_channel(graph, index, graph[layer]) ||
      (has_bias && !acts_by_channel(graph, own.data, graph[layer])))
    return false;

  const tensor_type weights = graph.operand(layer, 1).type();
  const auto by_filter = [&](new_op kind, std::initializer_list<int> operands) {
    return graph.add(draft_graph::make({kind}, {dtype::f32, {weights[0]}}, operands));
  };
  const auto shift_of = [&](const channel_arithmetic& step) {
    return step.subtracts ? by_filter(new_op::negate_by_filter, {step.shift}) : step.shift;
  };
  int bias = has_bias ? shift_of(before) : -1;
  int sums = layer;
  if (own.scale >= 0) {
    const draft_node scaled =
        graph.with_operand(layer, 1,
                           graph.add(draft_graph::make({new_op::multiply_by_filter}, weights,
                                                       {graph[layer].operand(1), own.scale})));
    if (!has_bias && own.shift < 0) return graph.replace(index, scaled), true;
    sums = graph.add(scaled);
    if (has_bias) bias = by_filter(new_op::multiply_by_filter, {bias, own.scale});
  }
  if (own.shift >= 0)
    bias = has_bias ? by_filter(new_op::add_by_filter, {bias, shift_of(own)}) : own.shift;
  const bool is_along_last = channel_axis_of(graph[layer]) == graph[layer].type().rank() - 1;
  graph.replace(index, draft_graph::make({is_along_last ? new_op::add : new_op::bias_add},
                                         graph[index].type(), {sums, bias}));
  return true;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
