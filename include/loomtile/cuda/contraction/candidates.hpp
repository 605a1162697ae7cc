// The contraction class as the planner sees it.
#pragma once

#include "loomtile/cuda/choice.hpp"
#include "loomtile/cuda/factors.hpp"
#include "loomtile/plan/contraction_axes.hpp"
#include "loomtile/plan/links.hpp"
#include "loomtile/reference/generic_candidates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The extent that the planner assumes for a `dyn` side of a matrix.
inline constexpr index_t usual_matrix_side = 256;

/// Whether a node is `where(x != x, 0, x)`. Exporters put that after attention's softmax, to give
/// zeros to a query that sees no key.
constexpr bool is_nan_guard(const graph_view& graph, const graph_node& node) {
  if (!node.op->is("where") || !is_literal_of(graph[node.operands[1]], "0")) return false;
  const graph_node& test = graph[node.operands[0]];
  return test.op->is("not_equal") && test.operands[0] == node.operands[2] &&
         test.operands[1] == node.operands[2];
}

constexpr product_problem product_problem_of(const graph_view& graph, int core) {
  const contraction_axes axes(access_of(graph, core, 0), access_of(graph, core, 1));
  const extents& result = axes.result;
  product_problem product{axes.rows, axes.columns, 1};
  product.terms = axes.terms;
  product.follows_nan_guard = is_nan_guard(graph, graph[graph[core].operands[0]]);
  for (int axis = 0; axis < result.rank(); ++axis) {
    product.last_extent = result[axis];
    if (axis == axes.rows) {
      product.rows = result[axis];
    } else if (axis == axes.columns) {
      product.columns = result[axis];
    } else {
      product.matrices *= result[axis] == dyn ? 8 : max_of(result[axis], 1);
    }
  }
  return product;
}

constexpr bool has_long_sums(const product_problem& product) {
  return product.terms == dyn || product.terms > most_plain_products;
}

/// The largest side that wastes little at the edges, and still gives every multiprocessor a block.
/// It is zero where tiles would be mostly empty, or a few blocks would have very long sums.
constexpr int side_for(const product_problem& product) {
  const index_t rows = product.rows == dyn ? usual_matrix_side : product.rows;
  const index_t columns = product.columns == dyn ? usual_matrix_side : product.columns;
  const auto blocks = [&](int side) {
    return product.matrices * ceil_div(rows, side) * ceil_div(columns, side);
  };
  if (min_of(rows, 32) * min_of(columns, 32) <= 32 || (blocks(32) <= 4 && has_long_sums(product)))
    return 0;
  for (const int side : {128, 64}) {
    const bool wastes_little = 2 * blocks(side) * side * side <= 3 * blocks(32) * 32 * 32;
    if (blocks(side) >= multiprocessors * 9 / 10 && wastes_little) return side;
  }
  return 32;
}

/// Under `everywhere(precision::f16)`, tensors of f32 are rounded to tf32. That is as accurate, and
/// cannot overflow on scores, which are often large.
constexpr arithmetic precision_for(const gpu_problem& problem) {
  if (!problem.demanded.has(setting::precision)) return problem.usual_precision;
  const auto asked = static_cast<arithmetic>(problem.demanded[setting::precision]);
  const bool keeps_range = problem.precision_is_wished && asked == arithmetic::f16 &&
                           problem.usual_precision != arithmetic::f16;
  return keeps_range ? arithmetic::tf32 : asked;
}

/// Products that suit no tile, and those of integers, are summed by the reduction class.
constexpr gpu_candidate_list contraction_candidates(gpu_problem problem) {
  const product_problem& product = problem.product;
  const bool can_tile =
      problem.input_type == dtype::f32 && product.row_axis >= 0 && product.column_axis >= 0;
  const bool is_asked = problem.demanded.has(setting::precision) && !problem.precision_is_wished;
  const arithmetic precision = precision_for(problem);
  if (can_tile) problem.demanded.clear(setting::precision);
  gpu_candidate_list candidates = generic_candidates<gpu_choice>(problem, "on a GPU this operator");
  if (candidates.count == 0) return candidates;

  const auto if_short = [](index_t extent) {
    return extent > 0 && extent <= product_tile::most_features ? static_cast<int>(extent) : 0;
  };
  int side = can_tile ? side_for(product) : 0;
  if (side == 0 && is_asked && precision != arithmetic::f32) side = 32;
  const bool is_long = has_long_sums(product);
  gpu_choice& choice = candidates.list[0].choice;
  choice.kind = side == 0 ? kernel_class::rows : kernel_class::contraction;
  choice.lanes = 4;
  // Long sums take a second register each, for which the largest tile has no room.
  choice.product = {precision,
                    is_long && side > 64 ? 64 : side,
                    product.row_axis,
                    product.column_axis,
                    is_long,
                    if_short(product.terms),
                    if_short(product.last_extent),
                    product.follows_nan_guard};
  return candidates;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
