// Estimates how much work an operator does. Partition rules, the sharing of a stage among threads
// and the benchmarks' counters all start from these counts.
#pragma once

#include "loomtile/expr/access_of.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct node_work {
  index_t results = 0;  ///< the elements that it computes
  index_t inputs = 0;   ///< the elements of its first operand
  /// The elements of a core's second operand. That holds the weights of a convolution or `linear`,
  /// and is the best guess at those of any other core.
  index_t weights = 0;
  index_t terms = 1;  ///< those of its first operand, or a formula's most read, for each result
  bool is_contraction = false;  ///< it is a convolution, a matrix product, or a scan with some
  bool is_layer = false;        ///< it is a convolution or `linear`

  /// What `min_work` counts: the multiply-adds of a layer, and the results of anything else.
  constexpr index_t multiply_adds_or_results() const {
    return is_layer ? min_of(results, max_elements / terms) * terms : results;
  }

  /// What benchmarks count: two for each multiply-add, or else one for each input of a result.
  constexpr double operations() const {
    return static_cast<double>(results) * static_cast<double>(is_contraction ? 2 * terms : terms);
  }
};

/// `shape_of(node)` gives a node's extents, as declared or as they are in a run. `dyn` counts as 1.
constexpr node_work work_of(const graph_view& graph, int index, auto shape_of) {
  const graph_node& node = graph[index];
  const op_info& op = *node.op;
  const extents& shape = shape_of(index);
  node_work work{.results = static_count(shape),
                 .is_contraction = has_weights(op.form) || op.contracts,
                 .is_layer = has_weights(op.form)};
  if (op.arity > 0) work.inputs = static_count(shape_of(node.operands[0]));
  if (op.arity == 0 || op.kind == op_kind::elementwise) return work;
  if (op.arity > 1) work.weights = static_count(shape_of(node.operands[1]));
  if (op.is("scan")) {
    for (int place = 0; place < op.arity; ++place)
      work.terms += access_of(graph, index, place, shape_of).reduction_size() - 1;
    work.is_contraction = work.terms > 1;
    return work;
  }
  const int counted = op.kind == op_kind::formula ? op.arity : 1;
  for (int place = 0; place < counted; ++place) {
    const index_t terms = access_of(graph, index, place, shape_of).reduction_size();
    work.terms = place == 0 ? terms : max_of(work.terms, terms);
  }
  return work;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
