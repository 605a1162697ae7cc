// Moves a divisor across a contraction, to where it costs less. In attention this leaves the
// scores, which are by far the largest tensor, with no division.
#pragma once

#include "loomtile/plan/simplify/draft.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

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
