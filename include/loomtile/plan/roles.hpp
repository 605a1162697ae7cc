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
  bool is_border =
      false;  ///< a pad that no step computes, as its readers take it for their padding
  bool is_history = false;  ///< a stream keeps its memory from run to run
  alias_kind alias = alias_kind::none;
  int base = -1;
  int owner = -1;  ///< the node whose memory it lies in, which may be itself
  /// Its axis with stride 1 if the owner is planar, and if the owner has its channels last.
  int fastest_axis[2]{};
  bool stays_planar = false;     ///< a reshape relies on the order of its elements
  dtype stored_as = dtype::f32;  ///< its own element type, unless half_storage.hpp finds another
  int uses = 0;
  branch needed_in;
};

template <int Size>
struct node_roles {
  node_role of[Size];
  message error;
};

/// Whether a node's elements lie in order, with no gaps, as long as its owner is planar.
constexpr bool is_dense(const graph_view& graph, const node_role* roles, int index) {
  for (; roles[index].alias != alias_kind::none; index = roles[index].base) {
    if (!access_of(graph, roles[index].base, 0).is_in_order) return false;
  }
  return !roles[index].is_result;
}

/// The operands that give a re-indexing its elements. Others are a condition, or only measured.
constexpr interval sources_of(const graph_node& node, const access_map& first) {
  return {node.op->kind == op_kind::choice ? 1 : 0, first.is_in_order ? 1 : node.op->arity};
}

/// Whether each source can be written straight into the node's memory.
constexpr bool can_hold(const graph_view& graph, const node_role* roles, int index,
                        interval sources) {
  const graph_node& node = graph[index];
  const node_role& role = roles[index];
  const bool chooses = node.op->kind == op_kind::choice;
  for (index_t i = sources.begin; i < sources.end; ++i) {
    const int operand = node.operands[i];
    const node_role& held = roles[operand];
    // Two branches share memory, so nothing that is needed outside them may lie there.
    const branch own = chooses ? branch{index, i == 1} : role.needed_in;
    bool free = !graph[operand].op->is_leaf() && !graph.is_offloaded(operand) && !held.is_result &&
                held.alias == alias_kind::none && !held.is_history &&
                held.is_constant == role.is_constant && held.needed_in == own &&
                !(chooses && held.is_constant);
    for (int earlier = 0; earlier < i; ++earlier) free = free && node.operands[earlier] != operand;
    if (!free) return false;
  }
  return true;
}

/// Readers take any strides, so a re-indexing needs no copy if it is other strides over its
/// operand. Writers do too, so it needs none if its operands are other strides over it.
constexpr void fold_reindexing(const graph_view& graph, node_role* roles, int index,
                               bool is_scheduled) {
  const graph_node& node = graph[index];
  node_role& role = roles[index];
  const access_map map = access_of(graph, index, 0);
  if (map.is_in_order && is_scheduled) return;  // a reshape's copy has loops to schedule
  if (node.op->kind != op_kind::choice && map.is_strided() && !role.is_result &&
      role.alias == alias_kind::none) {
    role.is_folded = true;
    role.alias = alias_kind::view_of_operand;
    role.base = node.operands[0];
    return;
  }
  const interval sources = sources_of(node, map);
  const bool relies_on_order = !map.is_invertible();
  if ((relies_on_order && !(map.is_in_order && is_dense(graph, roles, index))) ||
      !can_hold(graph, roles, index, sources))
    return;
  role.is_folded = true;
  roles[role.owner].stays_planar = roles[role.owner].stays_planar || relies_on_order;
  for (index_t i = sources.begin; i < sources.end; ++i) {
    node_role& held = roles[node.operands[i]];
    held.alias = alias_kind::inside_consumer;
    held.base = index;
    held.owner = role.owner;
    for (int layout = 0; layout < 2; ++layout) {
      const int axis = node.op->kind == op_kind::choice
                           ? role.fastest_axis[layout]
                           : map.axis_moving_with(role.fastest_axis[layout]);
      held.fastest_axis[layout] = axis < 0 || relies_on_order ? map.operand.rank() - 1 : axis;
    }
  }
}

/// A history holds its operand on every target, since no kernel could compute it.
constexpr void hold_in_history(const graph_view& graph, node_role* roles, int index) {
  roles[index].is_history = roles[index].is_folded = true;
  node_role& held = roles[graph[index].operands[0]];
  held.alias = alias_kind::inside_consumer;
  held.base = held.owner = index;
}

/// Tells each view whose memory it lies in, and along which axis.
constexpr void follow_views(const graph_view& graph, node_role* roles) {
  for (int index = 0; index < graph.size; ++index) {
    node_role& view = roles[index];
    if (view.alias != alias_kind::view_of_operand) continue;
    const access_map map = access_of(graph, index, 0);
    view.owner = roles[view.base].owner;
    for (int layout = 0; layout < 2; ++layout) {
      const int axis = map.result_axis_moving(roles[view.base].fastest_axis[layout]);
      view.fastest_axis[layout] = axis < 0 ? map.result.rank() - 1 : axis;
    }
  }
}

template <int Size>
constexpr void fold_reindexings(const graph_view& graph,
                                const resolved_directives<Size>& directives,
                                node_role (&roles)[Size]) {
  // Consumers go first, so that a kernel can write to a result through a chain of re-indexings.
  for (int index = Size - 1; index >= 0; --index) {
    const settings& demanded = directives.of[index];
    if (graph[index].op->only_reindexes() && !graph.is_offloaded(index) &&
        !demanded.is(setting::placement, placement::materialize))
      fold_reindexing(graph, roles, index, demanded.given != 0);
  }
  follow_views(graph, roles);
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
    if (graph[index].op->kind == op_kind::term && roles.error.empty())
      roles.error.add(
          {"a term such as a(i, j) is used outside a formula, so its variables are free. ",
           "Put it in compute<i, j>(...), or for one number in compute<>(...)"});
    for (int i = 0; i < graph[index].op->arity; ++i) ++roles.of[graph[index].operands[i]].uses;
    roles.of[index].is_constant =
        graph.folds(index, [&](int operand) { return roles.of[operand].is_constant; });
    roles.of[index].needed_in = branches.of[index];
    roles.of[index].owner = index;
    roles.of[index].stored_as = graph[index].type->element;
    const int rank = graph[index].type->rank();
    roles.of[index].fastest_axis[0] = rank - 1;
    roles.of[index].fastest_axis[1] = rank == 4 ? 1 : rank - 1;
    if (graph[index].op->is("history")) hold_in_history(graph, roles.of, index);
  }
  if (folds) fold_reindexings(graph, directives, roles.of);
  return roles;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
