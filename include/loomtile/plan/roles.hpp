// Pass 2: finds what depends on params alone, and which re-indexings need no copy.
#pragma once

#include <cstdint>

#include "loomtile/plan/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How a node's memory relates to that of the node `base`.
enum class alias_kind : std::uint8_t {
  none,
  view_of_operand,  ///< a re-indexing that is only other strides over its operand
  inside_consumer   ///< it is written straight into the re-indexing that consumes it
};

struct node_role {
  bool is_result = false;
  bool is_constant = false;  ///< known once the params are
  bool is_folded = false;    ///< a re-indexing that no step computes
  alias_kind alias = alias_kind::none;
  int base = -1;
  int uses = 0;
  branch needed_in;
};

template <int Size>
struct node_roles {
  node_role of[Size];
  message error;
};

/// Readers take any strides, so a permutation or a slice of something stored is free.
constexpr bool can_view_operand(const graph_node& node, const node_role& role) {
  const arrangement how = node.op->axes.how;
  return (how == arrangement::permutes || how == arrangement::slices) && !role.is_result &&
         role.alias == alias_kind::none;
}

constexpr int first_held(const graph_node& node) {
  return node.op->axes.how == arrangement::overlays ? 1 : 0;
}

/// Writers take any strides too, so a re-indexing needs no copy if its operands can be written
/// straight into its memory.
constexpr bool can_hold_operands(const graph_view& graph, const node_role* roles, int index) {
  const graph_node& node = graph[index];
  const node_role& role = roles[index];
  const arrangement how = node.op->axes.how;
  const bool is_dense = !role.is_result && role.alias == alias_kind::none;
  if (how == arrangement::slices || (how == arrangement::reshapes && !is_dense)) return false;
  for (int i = first_held(node); i < node.op->sources(); ++i) {
    const int operand = node.operands[i];
    const node_role& held = roles[operand];
    // Two branches share memory, so nothing that is needed outside them may lie there.
    const branch own = how == arrangement::overlays ? branch{index, i == 1} : role.needed_in;
    bool free = !graph[operand].op->is_leaf() && !graph.is_offloaded(operand) && !held.is_result &&
                held.alias == alias_kind::none && held.is_constant == role.is_constant &&
                held.needed_in == own && !(how == arrangement::overlays && held.is_constant);
    for (int earlier = 0; earlier < i; ++earlier) free = free && node.operands[earlier] != operand;
    if (!free) return false;
  }
  return true;
}

template <int Size>
constexpr void fold_reindexings(const graph_view& graph,
                                const resolved_directives<Size>& directives,
                                node_role (&roles)[Size]) {
  // Consumers go first, so that a kernel can write to a result through a chain of re-indexings.
  for (int index = Size - 1; index >= 0; --index) {
    const graph_node& node = graph[index];
    node_role& role = roles[index];
    if (node.op->axes.how == arrangement::unknown || graph.is_offloaded(index) ||
        directives.of[index].is(setting::placement, placement::materialize)) {
      continue;
    }
    if (can_view_operand(node, role)) {
      role.is_folded = true;
      role.alias = alias_kind::view_of_operand;
      role.base = node.operands[0];
    } else if (can_hold_operands(graph, roles, index)) {
      role.is_folded = true;
      for (int i = first_held(node); i < node.op->sources(); ++i) {
        roles[node.operands[i]].alias = alias_kind::inside_consumer;
        roles[node.operands[i]].base = index;
      }
    }
  }
}

template <int Size>
constexpr node_roles<Size> assign_roles(const graph_view& graph,
                                        const resolved_directives<Size>& directives, bool folds) {
  node_roles<Size> roles;
  set_defaults(roles.of);
  for (int place = 0; place < graph.result_count && roles.error.empty(); ++place) {
    const graph_node& node = graph[graph.results[place]];
    if (node.op->is_leaf() || roles.of[graph.results[place]].is_result) {
      roles.error.add({instance_label(node).view(),
                       node.op->is_leaf() ? " is a leaf" : " is a result twice",
                       ", so a binding for it would be ambiguous. Make a distinct result of it ",
                       "with | tag<...>"});
    }
    roles.of[graph.results[place]].is_result = true;
  }
  const branch_map<Size> branches(graph);
  for (int index = 0; index < Size; ++index) {
    for (int i = 0; i < graph[index].op->arity; ++i) ++roles.of[graph[index].operands[i]].uses;
    roles.of[index].is_constant =
        graph.folds(index, [&](int operand) { return roles.of[operand].is_constant; });
    roles.of[index].needed_in = branches.of[index];
  }
  if (folds) fold_reindexings(graph, directives, roles.of);
  return roles;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
