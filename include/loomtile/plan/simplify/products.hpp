// Finds a contraction that was spelled as a product and a sum.
#pragma once

#include "loomtile/plan/simplify/draft.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// It pays where each factor has axes that the other lacks, so that register tiles use each element
/// many times.
constexpr bool contract_sum_of_products(draft_graph& graph, int index) {
  const int product = graph[index].operand(0);
  const tensor_type& type = graph[product].type();
  if (!graph[index].is("reduce_sum") || graph[index].is_scheduled || !graph[product].is_free() ||
      !graph[product].is("multiply") || type.element != dtype::f32)
    return false;
  int summed = -1;
  for (const index_term& term : graph.access(index, 0)) {
    if (term.kind != term_kind::reduced) continue;
    if (summed >= 0) return false;
    summed = term.axis;
  }

  constexpr index_t least_side = 8;
  const access_map factors[] = {graph.access(product, 0), graph.access(product, 1)};
  for (int place = 0; place < 2; ++place) {
    bool has_side = false;
    for (const index_term& term : factors[place]) {
      const int axis = term.result_axis;
      has_side = has_side || (factors[1 - place].axis_moving_with(axis) < 0 &&
                              (type.is_dyn(axis) || type[axis] >= least_side));
    }
    if (!has_side || summed < 0 || factors[place].axis_moving_with(summed) < 0) return false;
  }
  const bool keeps_dims = graph[index].type().rank() == type.rank();
  graph.replace(index,
                draft_graph::make(
                    op_recipe{new_op::summed_product}.with(summed).with(keeps_dims ? 1 : 0),
                    graph[index].type(), {graph[product].operand(0), graph[product].operand(1)}));
  return true;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
