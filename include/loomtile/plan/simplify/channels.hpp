// Moves a channel shuffle, or a gather with constant indices, into the weights of a layer next to
// it.
#pragma once

#include "loomtile/plan/simplify/draft.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A choice of the indices along one axis of the node `data`.
struct channel_order {
  int data = -1;
  int axis = 0;
  int indices = -1;    ///< a gather's
  index_t groups = 1;  ///< a shuffle's
};

constexpr bool is_free_reindexing(const draft_node& node) {
  return node.op().kind == op_kind::reindexing && node.arity == 1 && node.is_free();
}

/// A shuffle splits an axis in two, swaps those, and merges them again.
constexpr channel_order shuffle_at(const draft_graph& graph, int merge) {
  if (graph[merge].op().kind != op_kind::reindexing || graph[merge].arity != 1) return {};
  const int swap = graph[merge].operand(0);
  if (!is_free_reindexing(graph[swap]) || !is_free_reindexing(graph.operand(swap, 0))) return {};
  const int split = graph[swap].operand(0);
  const tensor_type& whole = graph.operand(split, 0).type();
  const tensor_type& parts = graph[split].type();
  if (whole.shape != graph[merge].type().shape || !differ_only_in_static_axes(whole, parts) ||
      !graph[swap].is("transpose") || !graph.access(merge, 0).is_in_order ||
      !graph.access(split, 0).is_in_order)
    return {};
  int axis = max_rank;
  int moved = 0;
  for (const index_term& term : graph.access(swap, 0)) {
    if (term.axis == term.result_axis) continue;
    moved += term.axis == term.result_axis + 1 || term.axis == term.result_axis - 1 ? 1 : max_rank;
    axis = static_cast<int>(min_of(axis, term.axis));
  }
  bool is_shuffle = moved == 2 && axis < whole.rank() && !whole.is_dyn(axis) &&
                    parts[axis] * parts[axis + 1] == whole[axis];
  for (int outer = 0; is_shuffle && outer < axis; ++outer)
    is_shuffle = parts[outer] == whole[outer];
  return is_shuffle ? channel_order{graph[split].operand(0), axis, -1, parts[axis]}
                    : channel_order{};
}

constexpr channel_order gather_at(const draft_graph& graph, int index) {
  if (!graph[index].is("gather") || !graph.operand(index, 1).is_constant ||
      graph.operand(index, 1).type().rank() != 1)
    return {};
  return {graph[index].operand(0), graph.access(index, 1).terms[0].result_axis,
          graph[index].operand(1)};
}

/// Adds nodes that put a constant into the same order, along its own `axis`.
constexpr int reordered(draft_graph& graph, int constant, int axis, const channel_order& order) {
  tensor_type type = graph[constant].type();
  if (order.indices >= 0) {
    type.shape[axis] = graph[order.indices].type()[0];
    return graph.add(
        draft_graph::make(op_recipe{new_op::gather}.with(axis), type, {constant, order.indices}));
  }
  index_t outer = 1;
  for (int before = 0; before < axis; ++before) outer *= type[before];
  const index_t each = type[axis] / order.groups;
  const index_t inner = element_count(type.shape) / outer / type[axis];
  const int split =
      graph.add(reshaped(constant, {type.element, {outer, order.groups, each, inner}}));
  const int swapped =
      graph.add(draft_graph::make({new_op::transpose, 4, {0, 2, 1, 3}},
                                  {type.element, {outer, each, order.groups, inner}}, {split}));
  return graph.add(reshaped(swapped, type));
}

/// Whether a node's constants vary along no other axis.
constexpr bool has_constants_along(const draft_graph& graph, int index, int axis) {
  for (int place = 0; place < graph[index].arity; ++place) {
    if (!graph.operand(index, place).is_constant) continue;
    const access_map map = graph.access(index, place);
    if (map.count > 1 || (map.count == 1 && map.terms[0].result_axis != axis)) return false;
  }
  return true;
}

/// A node like `index` that computes its channels in the new order. It ends a line of element-wise
/// nodes that starts with a layer.
constexpr draft_node in_order(draft_graph& graph, int index, const channel_order& order,
                              index_t channels) {
  draft_node node = draft_graph::with_extent(graph[index], order.axis, channels);
  for (int place = 0; place < node.arity; ++place) {
    int& operand = node.written.operands[place];
    if (is_layer(graph, index)) {
      if (place == 1) operand = reordered(graph, operand, 0, order);
    } else if (!graph[operand].is_constant) {
      operand = graph.add(in_order(graph, operand, order, channels));
    } else if (const access_map map = graph.access(index, place); map.count == 1) {
      operand = reordered(graph, operand, map.terms[0].axis, order);
    }
  }
  return node;
}

/// The layer that `in_order` would end at, or -1 if it cannot be applied.
constexpr int reorderable_layer(const draft_graph& graph, const channel_order& order) {
  int layer = order.data;
  // Each operand on the way may take three new nodes.
  for (int room = draft_graph::room_for_a_rule / 3 - 2; !is_layer(graph, layer);) {
    const int place = place_of_data(graph, layer);
    room -= graph[layer].arity;
    if (place < 0 || room < 0 || !graph[layer].is_free() ||
        !has_constants_along(graph, layer, order.axis))
      return -1;
    layer = graph[layer].operand(place);
  }
  const draft_node& producer = graph[layer];
  return producer.is_free() && producer.op().groups == 1 && channel_axis_of(producer) == order.axis
             ? layer
             : -1;
}

/// The layer before computes the channels in the order that is wanted, and only those.
constexpr bool move_into_producer(draft_graph& graph, int index) {
  const channel_order order =
      graph[index].arity == 2 ? gather_at(graph, index) : shuffle_at(graph, index);
  if (order.data < 0) return false;
  const int layer = reorderable_layer(graph, order);
  const index_t channels = graph[index].type()[order.axis];
  if (layer < 0 || channels == 0 || channels > graph[layer].type()[order.axis]) return false;
  graph.replace(index, in_order(graph, order.data, order, channels));
  return true;
}

/// The layer after a shuffle reads the channels as they were, with its weights shuffled back. That
/// would not do for a gather, whose indices are not known to be a permutation.
constexpr bool move_into_reader(draft_graph& graph, int index) {
  const draft_node& layer = graph[index];
  if (!graph.operand(index, 0).is_free() || layer.op().groups != 1 || !is_layer(graph, index))
    return false;
  channel_order order = shuffle_at(graph, layer.operand(0));
  if (order.data < 0 || order.axis != channel_axis_of(layer) ||
      graph[order.data].type()[order.axis] != graph.operand(index, 1).type()[1])
    return false;
  order.groups = graph[order.data].type()[order.axis] / order.groups;
  draft_node direct = graph.with_operand(index, 1, reordered(graph, layer.operand(1), 1, order));
  direct.written.operands[0] = order.data;
  graph.replace(index, direct);
  return true;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
