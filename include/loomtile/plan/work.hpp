// Estimates how much work an operator does. Partition rules, the sharing of a stage among threads
// and the benchmarks' counters all start from these counts.
#pragma once

#include "loomtile/expr/graph_view.hpp"
#include "loomtile/plan/image_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct node_work {
  index_t results = 0;  ///< the elements that it computes
  index_t inputs = 0;   ///< the elements of its first operand
  /// The elements of a core's second operand. That holds the weights of a convolution or `linear`,
  /// and is the best guess at those of any other core.
  index_t weights = 0;
  index_t products = 0;  ///< the weights that go into each result
  index_t window = 1;    ///< the inputs that go into each result of a pool or a stencil
  /// Whether it is a convolution or `linear`, so that `products` is exact.
  bool is_contraction = false;

  /// What `min_work` counts: the multiply-adds of a contraction, and the results of anything else.
  constexpr index_t multiply_adds_or_results() const {
    return is_contraction ? min_of(results, max_elements / products) * products : results;
  }

  /// What benchmarks count: two for each multiply-add, or else one for each input in a window.
  constexpr double operations() const {
    return static_cast<double>(results) *
           static_cast<double>(is_contraction ? 2 * products : window);
  }
};

/// `shape_of(node)` gives a node's extents, as declared or as they are in a run. `dyn` counts as 1.
constexpr node_work work_of(const graph_view& graph, int index, auto shape_of) {
  const graph_node& node = graph[index];
  const op_info& op = *node.op;
  const extents& shape = shape_of(index);
  node_work work{.results = static_count(shape),
                 .window = index_t{op.window.rows.size} * op.window.columns.size,
                 .is_contraction = has_weights(op.form)};
  if (op.arity > 0) work.inputs = static_count(shape_of(node.operands[0]));
  if (op.arity > 1 && op.kind != op_kind::elementwise)
    work.weights = static_count(shape_of(node.operands[1]));
  work.products = work.weights / max_of(image_axes_for(op.form, shape.rank()).pick(shape).c, 1);
  return work;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
