// Pass 2: finds what depends on params alone, and which re-indexings need no copy.
#pragma once

#include <cstdint>

#include "loomtile/plan/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How a node's memory relates to that of the node `host`.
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
  int host = -1;
  int uses = 0;
};

template <int Size>
struct node_roles {
  node_role of[Size];
  message error;
};

/// Readers take any strides, so a permutation of something stored is free.
constexpr bool can_view_operand(const graph_node& node, const node_role& role) {
  return node.op->axes.permutes && !role.is_result && role.alias == alias_kind::none;
}

/// Writers take any strides too, so a re-indexing is free if it decides where its operand lies.
constexpr bool can_hold_operand(const graph_node& operand, const node_role& operand_role,
                                const node_role& role) {
  return !operand.op->is_leaf() && !operand_role.is_result &&
         operand_role.alias == alias_kind::none && operand_role.is_constant == role.is_constant;
}

template <int Size>
constexpr void fold_reindexings(const graph_view& graph,
                                const resolved_directives<Size>& directives,
                                node_role (&roles)[Size]) {
  const auto may_fold = [&](int index) {
    return graph[index].op->kind == op_kind::reindexing && !roles[index].is_folded &&
           !directives.of[index].is(setting::placement, placement::materialize);
  };
  const auto view_operand = [&](int index) {
    roles[index].is_folded = true;
    roles[index].alias = alias_kind::view_of_operand;
    roles[index].host = graph[index].operands[0];
  };

  // Consumers first, so that a result's memory reaches back through a chain of re-indexings.
  for (int index = Size - 1; index >= 0; --index) {
    if (!may_fold(index)) continue;
    const int operand = graph[index].operands[0];
    if (can_view_operand(graph[index], roles[index])) {
      view_operand(index);
    } else if (can_hold_operand(graph[operand], roles[operand], roles[index])) {
      roles[index].is_folded = true;
      roles[operand].alias = alias_kind::inside_consumer;
      roles[operand].host = index;
    }
  }
}

template <int Size>
constexpr node_roles<Size> assign_roles(const graph_view& graph,
                                        const resolved_directives<Size>& directives, bool folds) {
  node_roles<Size> roles;
  for (int place = 0; place < graph.result_count && roles.error.empty(); ++place) {
    const graph_node& node = graph[graph.results[place]];
    if (node.op->is_leaf() || roles.of[graph.results[place]].is_result) {
      roles.error.add({label_of(node).view(), " ", node.type->shape,
                       node.op->is_leaf() ? " is a leaf" : " is a result twice",
                       ", so a binding for it would be ambiguous. Make a distinct result of it ",
                       "with | tag<...>"});
    }
    roles.of[graph.results[place]].is_result = true;
  }
  for (int index = 0; index < Size; ++index) {
    const graph_node& node = graph[index];
    bool constant = node.op->kind != op_kind::input && !roles.of[index].is_result;
    for (int i = 0; i < node.op->arity; ++i) {
      node_role& operand = roles.of[node.operands[i]];
      constant = constant && operand.is_constant;
      ++operand.uses;
    }
    roles.of[index].is_constant = constant;
  }
  if (folds) fold_reindexings(graph, directives, roles.of);
  return roles;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
