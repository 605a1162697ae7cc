// Moves element-wise operators back to a layer, whose epilogue has them for next to nothing. They
// pass reshapes and transposes, such as those that end a `conv3d`. A factor passes products too, so
// attention's scores need no scale.
#pragma once

#include "loomtile/expr/reach.hpp"
#include "loomtile/plan/simplify/draft.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether a node has each element of its only operand once, and nothing else.
constexpr bool only_reorders(const draft_graph& graph, int index) {
  const draft_node& node = graph[index];
  if (node.op().kind == op_kind::reindexing && node.arity == 1) {
    const access_map map = graph.access(index, 0);
    return map.is_in_order || (map.is_invertible() && map.is_strided());
  }
  return node.recipe.kind == new_op::reshape || node.recipe.kind == new_op::transpose;
}

/// The axis of such a node's operand that has the same indices as its own `axis`, or -1.
constexpr int axis_before(const draft_graph& graph, int index, int axis) {
  if (axis < 0 || graph[index].op().kind != op_kind::reindexing) return -1;
  const access_map map = graph.access(index, 0);
  const axis_reach reach(map, axis);
  const bool is_same = reach.is_aligned() && !graph[index].type().is_dyn(axis) &&
                       map.operand[reach.axis] == map.result[axis];
  return is_same ? reach.axis : -1;
}

/// Whether a node is a layer, but for element-wise operators whose values nothing else reads.
constexpr bool is_in_layers_epilogue(const draft_graph& graph, int index) {
  while (!is_layer(graph, index)) {
    const int place = place_of_data(graph, index);
    if (place < 0 || !graph[index].is_free()) return false;
    index = graph[index].operand(place);
  }
  return graph[index].uses == 1 && !graph[index].stays_as_written;
}

/// The node's constants must be single numbers, or lie along an axis that it names, as a bias does.
/// A user's operator type stays, since its shape rule may refuse the layer's shape.
constexpr bool apply_in_layer(draft_graph& graph, int index) {
  const draft_node& node = graph[index];
  const int place = place_of_data(graph, index);
  if (place < 0 || node.is_scheduled || !node.op().is_built_in ||
      (place > 0 && node.op().vector_axis >= 0))
    return false;

  constexpr int longest_path = 8;
  int path[longest_path]{};
  int length = 0;
  int source = node.operand(place);
  int axis = node.op().vector_axis;
  for (; length < longest_path && graph[source].is_free() &&
         (only_reorders(graph, source) || (node.is("multiply") && graph[source].op().contracts));
       source = graph[source].operand(0)) {
    path[length++] = source;
    axis = axis_before(graph, source, axis);
  }
  if (length == 0 || axis != node.op().vector_axis || !is_in_layers_epilogue(graph, source))
    return false;
  for (int other = 0; axis < 0 && other < node.arity; ++other) {
    const tensor_type& type = graph.operand(index, other).type();
    if (other != place &&
        (element_count(type.shape) != 1 || type.rank() > graph[source].type().rank()))
      return false;
  }

  draft_node moved = graph.with_operand(index, place, source);
  moved.new_type = graph[source].type();
  moved.is_changed = true;
  while (length > 0) moved = graph.with_operand(path[--length], 0, graph.add(moved));
  graph.replace(index, moved);
  return true;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
