// The end of pass 2: finds the pads that need no copy, because the windows that read them can take
// them for their own padding.
#pragma once

#include "loomtile/plan/steps.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether a node is a window with no padding of its own, which a tuned core can run. Products of
/// bytes are left out, since their cores convert the input as they read it.
constexpr bool can_take_border(const graph_view& graph, const graph_node& node) {
  const op_info& op = *node.op;
  const bool is_plain =
      op.form == pattern::pooling ||
      (op.form == pattern::convolution && graph[node.operands[0]].type->element == dtype::f32);
  return is_plain && !op.kernels.on_cpu && runs_in_lanes(graph, node) && !op.window.has_padding();
}

/// Whether a schedule could leave some window to the generic core, which needs the copy. It may ask
/// for that, or for a fusion with something that has no vector form.
template <int Size>
constexpr bool may_force_generic(const graph_view& graph,
                                 const resolved_directives<Size>& directives) {
  bool may = directives.everywhere.is(setting::algorithm, core_kind::generic);
  for (int index = 0; index < Size; ++index) {
    const graph_node& node = graph[index];
    may = may || directives.of[index].is(setting::algorithm, core_kind::generic) ||
          (node.op->form == pattern::pooling && directives.demands_fusion(node.operands[0]) &&
           !runs_in_lanes(graph, node));
  }
  return may;
}

/// Whether a schedule could have some convolution round its input as it reads it. Such a core takes
/// only a constant border.
template <int Size>
constexpr bool may_round(const resolved_directives<Size>& directives) {
  bool may = directives.everywhere.is(setting::precision, arithmetic::bf16);
  for (const settings& own : directives.of)
    may = may || own.is(setting::precision, arithmetic::bf16);
  return may;
}

/// A pad that a schedule speaks of keeps its step, so that the directive has something to act on.
template <int Size>
constexpr void fold_borders(const graph_view& graph, const resolved_directives<Size>& directives,
                            node_role (&roles)[Size]) {
  bool has_any = false;
  for (int index = 0; index < Size; ++index) has_any = has_any || graph[index].op->border.is_given;
  if (!has_any || graph.is_partitioned || may_force_generic(graph, directives)) return;

  const bool rounds = may_round(directives);
  for (int index = 0; index < Size; ++index) {
    const graph_node& node = graph[index];
    node_role& role = roles[index];
    role.is_border = node.op->border.is_given && !role.is_result && !role.is_constant &&
                     directives.of[index].given == 0 && !directives.demands_storing(index) &&
                     !directives.demands_fusion(node.operands[0]);
    for (int i = 0; i < node.op->arity; ++i) {
      bool& is_border = roles[node.operands[i]].is_border;
      is_border =
          is_border && i == 0 && can_take_border(graph, node) &&
          !(rounds && graph[node.operands[0]].op->border.kind != border_kind::constant &&
            node.op->form == pattern::convolution && (*graph[node.operands[1]].type)[1] > 1);
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
