// Joins the lowerings of formulas that reduce and then broadcast back.
#pragma once

#include "loomtile/plan/simplify/draft.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A lowered reduction keeps its axes and then squeezes them out. This takes the squeeze past the
/// element-wise operators that follow, and drops it where the value is broadcast back. So a softmax
/// or a norm that is written as several formulas has the nodes of the built-in one.
constexpr bool postpone_squeeze(draft_graph& graph, int index) {
  const auto under_squeeze = [&](int node) {
    return graph[node].maker != 0 && graph[node].is("squeeze") ? graph[node].operand(0) : -1;
  };
  draft_node kept = graph[index];
  int squeeze = -1;
  bool all_squeezed = !kept.is_scheduled;
  for (int place = 0; place < kept.arity; ++place) {
    const int operand = graph[index].operand(place);
    const int source = graph[operand].maker != 0 && graph[operand].is("unsqueeze")
                           ? under_squeeze(graph[operand].operand(0))
                           : -1;
    if (source >= 0 && graph[source].type().shape == graph[operand].type().shape &&
        graph[source].type().dyn_axes == graph[operand].type().dyn_axes)
      graph.replace(index, graph.with_operand(index, place, source));
    if (graph[operand].type().rank() == 0) continue;
    all_squeezed = all_squeezed && under_squeeze(operand) >= 0 &&
                   graph[operand].type().shape == kept.type().shape &&
                   (squeeze < 0 || graph[squeeze].op().hash == graph[operand].op().hash);
    if (all_squeezed) kept.written.operands[place] = under_squeeze(squeeze = operand);
  }
  if (!all_squeezed || squeeze < 0 || kept.op().vector_axis >= 0) return false;
  const dtype element = kept.type().element;
  kept.new_type = graph.operand(squeeze, 0).type();
  kept.new_type.element = element;
  kept.is_changed = true;
  kept.written.id = 0;
  kept.written.tag = {};
  graph.replace(index, graph.with_operand(squeeze, 0, graph.add(kept)));
  return true;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
