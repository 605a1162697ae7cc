// Pass 1: finds the node that each directive is for, and conflicts between directives.
#pragma once

#include "loomtile/expr/access_of.hpp"
#include "loomtile/expr/graph.hpp"
#include "loomtile/schedule/record.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <int Size>
struct resolved_directives {
  settings of[Size];             ///< by node: from `at`, and must be obeyed
  settings everywhere;           ///< obeyed wherever they can be
  bool has_idle_record = false;  ///< a tuning record is for another processor
  message error;

  constexpr bool demands_storing(int index) const {
    if (of[index].has(setting::storage)) return true;
    return of[index].has(setting::placement)
               ? of[index].is(setting::placement, placement::materialize)
               : everywhere.is(setting::placement, placement::materialize);
  }

  constexpr bool demands_fusion(int index) const {
    return of[index].is(setting::placement, placement::fuse) ||
           everywhere.is(setting::placement, placement::fuse);
  }
};

/// The node that `nodes` selects, or -1 with the reason in `why`.
constexpr int find_selected(const graph_view& graph, const selector& nodes, message& why) {
  int found = -1;
  for (int index = 0; index < graph.size; ++index) {
    const graph_node& node = graph[index];
    if (!nodes.picks(node)) continue;
    if (found >= 0) {
      why.add({"the tag `", nodes.text, "` is on two instances, ", graph[found].op->name, " ",
               graph[found].type->shape, " and ", node.op->name, " ", node.type->shape,
               ". Give each a tag of its own"});
      return -1;
    }
    found = index;
  }
  if (found < 0 && nodes.means == selector::by::id) {
    why.add({"the schedule names a ", nodes.text, " that is not part of the expression. Pass `at` ",
             "the very instance that the expression uses, with its tag if it has one. A rewrite "
             "makes new instances of what it replaces and of all that follows: tag one, and use "
             "at<\"tag\">"});
  } else if (found < 0) {
    why.add({"the schedule names the tag `", nodes.text,
             "`, which no instance has. Add | tag<...> ", "to one, or correct the name"});
  }
  return found;
}

/// A directive for an axis of a formula, in terms of that axis's variable.
constexpr directive by_variable(const directive& order, const op_info& op) {
  const setting first = order.sets >= setting::parallel_n ? setting::parallel_n
                        : order.sets >= setting::tile_n   ? setting::tile_n
                                                          : setting::vector_axis;
  if (op.kind != op_kind::formula || !order.variable.empty() ||
      (first == setting::vector_axis && order.sets != first))
    return order;
  const index_t axis = first == setting::vector_axis
                           ? order.value
                           : static_cast<int>(order.sets) - static_cast<int>(first);
  return axis < op.formula->rank ? directive{first, order.value, op.formula->variables[axis].name}
                                 : order;
}

/// The reverse, for a directive on `nodes` in the graph as it was written.
constexpr directive by_axis(const directive& order, const graph_view& written,
                            const selector& nodes, message& fault) {
  int found = -1;
  for (int index = 0; nodes.means != selector::by::every && index < written.size; ++index) {
    if (nodes.picks(written[index]) && written[index].op->kind == op_kind::formula) found = index;
  }
  if (found < 0) {
    fault = {"only a formula has variables. Give `at` the compute<...>(...) itself"};
    return order;
  }
  const formula_view& formula = *written[found].op->formula;
  const int most =
      order.sets == setting::parallel_n ? static_cast<int>(min_of(formula.rank, 4)) : formula.rank;
  for (int axis = 0; axis < most; ++axis) {
    if (formula.variables[axis].name != order.variable) continue;
    if (order.sets == setting::vector_axis) return {order.sets, axis};
    return {static_cast<setting>(static_cast<int>(order.sets) + axis), order.value};
  }
  fault = {"it takes a variable of the result",
           most < formula.rank ? ", among the first four" : ""};
  for (int axis = 0; axis < most; ++axis)
    fault.add({axis == 0 ? ": " : ", ", formula.variables[axis].name});
  return order;
}

/// The start of a message about a directive on a node.
constexpr message about(const directive& order, const graph_node& node) {
  return {spelling_of(by_variable(order, *node.op)).view(), " on ", instance_label(node).view(),
          ": "};
}

/// A concatenation has no loops, so its parts take those of its directives that they lack. That
/// lets a tag still schedule an operator after a split.
constexpr void pass_to_parts(const graph_view& graph, settings* demanded) {
  for (int index = graph.size - 1; index >= 0; --index) {
    const graph_node& node = graph[index];
    if (demanded[index].given == 0 || !node.op->only_reindexes() ||
        !access_of(graph, index, 0).is_piece ||
        demanded[index].is(setting::placement, placement::materialize))
      continue;
    for (int i = 1; i < setting_count && demanded[index].given != 0; ++i) {
      const auto which = static_cast<setting>(i);
      bool passed = false;
      for (int place = 0; place < node.op->arity && demanded[index].has(which); ++place) {
        const int part = node.operands[place];
        if (graph[part].op->is_leaf() || graph.is_offloaded(part)) continue;
        if (!demanded[part].has(which)) demanded[part].set(demanded[index].as_directive(which));
        passed = true;
      }
      if (passed) demanded[index].clear(which);
    }
  }
}

/// `written` is the graph before it was simplified.
template <int Size>
constexpr resolved_directives<Size> resolve_directives(const graph_view& graph,
                                                       const graph_view& written,
                                                       const schedule_entry* entries, int count,
                                                       std::string_view processor) {
  resolved_directives<Size> result;
  message& why = result.error;
  for (int i = 0; i < count && why.empty(); ++i) {
    const selector& nodes = entries[i].nodes;
    if (nodes.means == selector::by::computation && nodes.id != id_of_results(graph))
      why.add(
          {"this tuning record is for another expression. Tune again, or leave the record out"});
    const bool holds = nodes.processor.empty() || nodes.processor == processor;
    result.has_idle_record = result.has_idle_record || !holds;
    if (!nodes.is_for_nodes() || !holds) continue;
    const bool every = entries[i].nodes.means == selector::by::every;
    const int index = every ? 0 : find_selected(graph, entries[i].nodes, why);
    if (index < 0) break;
    settings& chosen = every ? result.everywhere : result.of[index];

    message fault;
    const directive& given = entries[i].order;
    const directive order = given.variable.empty() ? given : by_axis(given, written, nodes, fault);
    if (!fault.empty()) {
      // It names no axis.
    } else if (!every && graph[index].op->is_leaf()) {
      fault = {"a leaf is not computed. Put the directive on an operator"};
    } else if (!every && graph.is_offloaded(index) &&
               !graph.regions[graph.region_of(index)].is_target) {
      fault = {"it runs on the back end `", graph.regions[graph.region_of(index)].back_end,
               "`, which takes no schedule. Drop the directive"};
    } else if (order.sets >= setting::pipeline_depth && order.value < 1) {
      fault = {order.sets == setting::thread_tile      ? "both sizes must be from 1 to 65535"
               : order.sets == setting::pipeline_depth ? "the depth must be at least 1"
                                                       : "a tile's size must be at least 1"};
    } else if (!chosen.allows(order.sets, order.value)) {
      fault = {"it conflicts with ",
               spelling_of(by_variable(chosen.as_directive(order.sets), *graph[index].op)).view(),
               ". Keep one of them"};
    }
    if (!fault.empty()) {
      why =
          every ? message{spelling_of(given).view(), " everywhere: "} : about(given, graph[index]);
      why.add({fault.view()});
    }
    if (every || !graph.is_offloaded(index)) chosen.set(order);  // else the region's plan has it
  }
  pass_to_parts(graph, result.of);
  return result;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
