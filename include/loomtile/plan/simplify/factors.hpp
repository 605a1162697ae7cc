// Moves a factor or a divisor across a contraction, to where it costs less. In attention this
// leaves the scores, which are by far the largest tensor, with neither a scale nor a division.
#pragma once

#include "loomtile/plan/simplify/scales.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether multiplying a node by a number is the same as multiplying its operand 0, at no greater
/// cost.
constexpr bool passes_factors_back(const draft_graph& graph, int index) {
  const draft_node& node = graph[index];
  if (node.op().kind == op_kind::reindexing && node.arity == 1) {
    const access_map map = graph.access(index, 0);
    return map.is_in_order || (map.is_invertible() && map.is_strided());
  }
  return node.op().contracts || node.recipe.kind == new_op::reshape ||
         node.recipe.kind == new_op::transpose;
}

/// Whether a node is a layer, but for sums and products with constants that nothing else reads.
constexpr bool is_in_layers_epilogue(const draft_graph& graph, int index) {
  while (graph[index].is_free() && !is_layer(graph, index)) {
    const int data = arithmetic_of(graph, index).data;
    if (data < 0 || graph[data].type().shape != graph[index].type().shape) return false;
    index = data;
  }
  return graph[index].is_free();
}

/// A multiplication by one number goes back to a layer, whose epilogue has it for next to nothing.
constexpr bool multiply_in_layer(draft_graph& graph, int index) {
  if (!graph[index].is("multiply") || graph[index].is_scheduled) return false;
  const int place = graph.operand(index, 0).is_constant ? 1 : 0;
  const draft_node& number = graph.operand(index, 1 - place);
  int source = graph[index].operand(place);
  if (!number.is_constant || element_count(number.type().shape) != 1) return false;

  constexpr int longest_path = 8;
  int path[longest_path]{};
  int length = 0;
  for (; length < longest_path && graph[source].is_free() && passes_factors_back(graph, source);
       source = graph[source].operand(0))
    path[length++] = source;
  if (length == 0 || !is_in_layers_epilogue(graph, source) ||
      number.type().rank() > min_of(graph[source].type().rank(), graph[path[0]].type().rank()))
    return false;

  draft_node scaled = graph.with_operand(index, place, source);
  scaled.new_type = graph[source].type();
  scaled.is_changed = true;
  while (length > 0) scaled = graph.with_operand(path[--length], 0, graph.add(scaled));
  graph.replace(index, scaled);
  return true;
}

/// (a / d) b is (a b) / d where d is the same for all of a row, and it pays if the product's rows
/// are shorter. Those of `a` must be static, since an empty sum would otherwise become 0 / 0. It is
/// only for exponentials: other quotients may be exact, or be there to keep the sums in range.
constexpr bool divide_after_summing(draft_graph& graph, int index) {
  const int quotient = graph[index].operand(0);
  const tensor_type& type = graph[quotient].type();
  const tensor_type& result = graph[index].type();
  if (!(graph[quotient].is("divide") || graph[quotient].is("softmax")) ||
      !graph.operand(quotient, 0).is("exp") || !graph[quotient].is_free() ||
      graph[index].is_scheduled)
    return false;
  const tensor_type& divisor = graph.operand(quotient, 1).type();
  const int last = type.rank() - 1;
  if (result.rank() != type.rank() || divisor.rank() != type.rank() || !divisor.broadcasts(last) ||
      graph.operand(quotient, 1).is_constant || graph.operand(index, 1).type().rank() < 2 ||
      graph.operand(quotient, 0).type().shape != type.shape || result.is_dyn(last) ||
      result[last] >= type[last])
    return false;
  const int sums = graph.add(graph.with_operand(index, 0, graph[quotient].operand(0)));
  graph.replace(index, graph.with_operand(quotient, 0, sums));
  return true;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
