// The access map of any operand of any operator.
#pragma once

#include "loomtile/expr/access.hpp"
#include "loomtile/expr/graph_view.hpp"
#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The operand is broadcast as in NumPy, or is a vector along `vector_axis`.
constexpr void broadcast_access(access_map& map, int vector_axis, int place,
                                const tensor_type& operand) {
  const int first =
      place > 0 && vector_axis >= 0 ? vector_axis : map.result.rank() - operand.rank();
  for (int axis = 0; axis < operand.rank(); ++axis) {
    if (!operand.broadcasts(axis)) map.add({axis, first + axis});
  }
}

/// A convolution's operands are the image, the weights, and perhaps their two zero points.
constexpr void window_access(access_map& map, const op_info& op, int place) {
  if (place > 0) {
    if (place == 1 || element_count(map.operand) > 1) map.add({0, 1});
    for (int axis = 1; place == 1 && axis < 4; ++axis) map.reduce(axis, map.operand[axis]);
    return;
  }
  map.follow(0, op.form == pattern::pooling ? 2 : 1, 0);
  if (op.form == pattern::convolution) {
    const index_t inputs = map.operand[1] / op.groups;
    map.add({1, 1, inputs, map.result[1] / op.groups});
    map.reduce(1, inputs);
  }
  map.slide_along(2, op.window.over_rows(map.operand[2]));
  map.slide_along(3, op.window.over_columns(map.operand[3]));
}

/// It runs while compiling, with unknown extents, and again in a run. An operator that says nothing
/// may read any element.
LOOMTILE_COMPACT constexpr access_map access_of(const op_info& op, int place,
                                                const tensor_type* operands,
                                                const extents& result) {
  access_map map(operands[place].shape, result);
  if (op.has_access_rule) {
    op.access(map, place, operands);
  } else if (op.kind == op_kind::elementwise) {
    broadcast_access(map, op.vector_axis, place, operands[place]);
  } else if (op.kind == op_kind::windowed) {
    window_access(map, op, place);
  } else {
    for (int axis = 0; axis < map.operand.rank(); ++axis) map.read_any(axis);
    map.indivisible = ~0U;
  }
  return map;
}

/// For a node of a graph. `shape_of(node)` gives a node's extents, as declared or as in a run.
constexpr access_map access_of(const graph_view& graph, int index, int place, auto shape_of) {
  const graph_node& node = graph[index];
  tensor_type operands[max_operands];
  for (int i = 0; i < node.op->arity; ++i) {
    operands[i] = *graph[node.operands[i]].type;
    operands[i].shape = shape_of(node.operands[i]);
  }
  return access_of(*node.op, place, operands, shape_of(index));
}

constexpr access_map access_of(const graph_view& graph, int index, int place) {
  return access_of(graph, index, place,
                   [&](int node) -> const extents& { return graph[node].type->shape; });
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
