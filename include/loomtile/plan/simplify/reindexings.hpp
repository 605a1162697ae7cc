// Puts re-indexings into an order that takes fewer copies. The planner makes views of those at the
// start of a chain, and writes straight through those at its end (roles.hpp). So slices and splits
// of axes, which can only be views, should come before concatenations and merges, which cannot.
#pragma once

#include "loomtile/plan/simplify/draft.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

constexpr bool can_be_view(const draft_graph& graph, int index) {
  return graph[index].op().kind == op_kind::reindexing && graph[index].arity == 1 &&
         graph.access(index, 0).is_strided();
}

constexpr int concat_axis(const draft_graph& graph, int index) {
  const access_map map = graph.access(index, 0);
  int axis = 0;
  while (!map.is_tied_to(axis)) ++axis;
  return axis;
}

/// The axis of a concatenation whose parts may be viewed one by one; or -1. A kernel that writes a
/// part in place can do so through a reshape, but a slice would make it store the part first.
constexpr int joined_along(const draft_graph& graph, int index, bool by_reshape) {
  const draft_node& node = graph[index];
  if (node.recipe.kind == new_op::concat) return node.recipe.numbers[0];
  if (!node.is("concat") || node.type().dyn_axes > 1) return -1;
  bool has_leaf = false;
  bool has_only_views = true;
  for (int place = 0; place < node.arity; ++place) {
    const draft_node& part = graph.operand(index, place);
    if (part.type().dyn_axes != node.type().dyn_axes) return -1;
    has_leaf = has_leaf || part.op().is_leaf();
    has_only_views = has_only_views && can_be_view(graph, node.operand(place));
  }
  const int axis = concat_axis(graph, index);
  return (by_reshape || has_leaf || has_only_views) && !node.type().is_dyn(axis) ? axis : -1;
}

/// Makes a view of a concatenation into a concatenation of views. It looks through other views.
constexpr bool view_the_parts(draft_graph& graph, int index) {
  const int whole = graph[index].operand(0);
  if (!graph[whole].is_free() || (can_be_view(graph, whole) && !view_the_parts(graph, whole)))
    return false;
  const access_map map = graph.access(index, 0);
  // Formulas give the extents of the whole, and not of a part.
  if (graph[index].is("expand") || graph[index].is("slice_between")) return false;
  const int axis = joined_along(graph, whole, map.is_in_order);
  const tensor_type& type = graph[index].type();
  // A node that fixes a `dyn` extent checks the whole, and cannot be applied to parts.
  if (axis < 0 || !graph.has_room() || type.dyn_axes != graph[whole].type().dyn_axes) return false;
  if (static_count(type.shape) == 0 || static_count(map.operand) >= to_end ||
      (map.is_slice && (map.indivisible & type.dyn_axes) != 0) ||
      (map.is_in_order && !differ_only_in_static_axes(type, graph[whole].type())))
    return false;
  index_term outermost{.scale = 0};
  for (const index_term& term : map) {
    if (term.axis == axis && term.scale > outermost.scale &&
        (type[term.result_axis] > 1 || !map.is_in_order))
      outermost = term;
  }
  if (outermost.scale == 0) return false;

  // The result's indices that each part gives. Only an input or a param may go unread, and only if
  // a run need not check its extents against the others'.
  const bool cuts = map.is_slice && map.is_tied_to(axis);
  const int joined = outermost.result_axis;
  index_t starts[max_arity + 1]{};
  index_t firsts[max_arity + 1]{};
  for (int place = 0; place < graph[whole].arity; ++place) {
    const draft_node& part = graph.operand(whole, place);
    const index_t end = starts[place + 1] = starts[place] + part.type()[axis];
    firsts[place + 1] =
        min_of(ceil_div(max_of(end - map.offsets[axis], 0), outermost.scale), type[joined]);
    if ((!cuts && end % outermost.scale != 0) ||
        (firsts[place + 1] == firsts[place] && (!part.op().is_leaf() || type.dyn_axes != 0)))
      return false;
  }

  draft_node parts = draft_graph::make({new_op::concat}, type, {});
  for (int place = 0; place < graph[whole].arity; ++place) {
    const index_t count = firsts[place + 1] - firsts[place];
    if (count == 0) continue;
    const int part = graph[whole].operand(place);
    draft_node view = draft_graph::with_extent(graph.with_operand(index, 0, part), joined, count);
    if (map.is_in_order) view = reshaped(part, view.type());
    if (cuts) {
      const index_t step = outermost.scale;
      const index_t begin = map.offsets[axis] + firsts[place] * step - starts[place];
      view = draft_graph::make(op_recipe{new_op::slice}
                                   .with(axis)
                                   .with(begin)
                                   .with(begin + (count - 1) * step + 1)
                                   .with(step),
                               view.type(), {part});
    }
    view.written.id = 0;
    view.written.tag = {};
    if (count == type[joined]) return graph.replace(index, view), true;
    parts.written.operands[parts.arity++] = graph.add(view);
  }
  parts.recipe.with(joined).with(parts.arity);
  graph.replace(index, parts);
  return true;
}

/// A reshape of one that merges axes, which may be a copy, is one reshape.
constexpr bool join_reshapes(draft_graph& graph, int index) {
  const int inner = graph[index].operand(0);
  if (!graph[inner].is_free() || graph[inner].arity != 1 ||
      !differ_only_in_static_axes(graph[index].type(), graph[inner].type()) ||
      !differ_only_in_static_axes(graph[index].type(), graph.operand(inner, 0).type()))
    return false;
  const access_map first = graph.access(inner, 0);
  if (!first.is_in_order || first.is_strided() || !graph.access(index, 0).is_in_order) return false;
  graph.replace(index, reshaped(graph[inner].operand(0), graph[index].type()));
  return true;
}

/// How many parts of a concatenation, from `first`, are the slices of one value in their order, and
/// make up all of it. Zero if they do not.
constexpr int slices_that_rejoin(const draft_graph& graph, int index, int axis, int first) {
  const int whole = graph.operand(index, first).operand(0);
  index_t covered = 0;
  for (int place = first; place < graph[index].arity; ++place) {
    const draft_node& part = graph.operand(index, place);
    if (!part.is("slice") || part.is_named || part.operand(0) != whole) break;
    const access_map map = graph.access(graph[index].operand(place), 0);
    if (!map.is_tied_to(axis) || graph[whole].type().is_dyn(axis) || map.offsets[axis] != covered ||
        map.terms[axis].scale != 1)
      break;
    covered += part.type()[axis];
    if (covered == map.operand[axis]) return place + 1 - first;
  }
  return 0;
}

/// A value that is split and then joined with others can be written in place, and its slices not.
constexpr bool rejoin_slices(draft_graph& graph, int index) {
  const int axis = concat_axis(graph, index);
  draft_node joined = draft_graph::make({new_op::concat}, graph[index].type(), {});
  for (int place = 0; place < graph[index].arity;) {
    const int slices = slices_that_rejoin(graph, index, axis, place);
    joined.written.operands[joined.arity++] =
        slices > 0 ? graph.operand(index, place).operand(0) : graph[index].operand(place);
    place += slices > 0 ? slices : 1;
  }
  if (joined.arity == graph[index].arity || joined.arity == 1) return false;
  joined.recipe.with(axis).with(joined.arity);
  graph.replace(index, joined);
  return true;
}

/// For a re-indexing of one operand.
constexpr bool compose_reindexings(draft_graph& graph, int index) {
  const draft_node& operand = graph.operand(index, 0);
  if (!operand.is_free() ||
      (operand.op().kind != op_kind::reindexing && operand.recipe.kind != new_op::concat))
    return false;
  const access_map map = graph.access(index, 0);
  return (map.is_strided() && !map.is_invertible() && view_the_parts(graph, index)) ||
         join_reshapes(graph, index);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
