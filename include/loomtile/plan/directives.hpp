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

/// The start of a message about a directive on a node.
constexpr message about(const directive& order, const graph_node& node) {
  return {spelling_of(order).view(), " on ", instance_label(node).view(), ": "};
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

template <int Size>
constexpr resolved_directives<Size> resolve_directives(const graph_view& graph,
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
    if (nodes.means == selector::by::computation || !holds) continue;
    const directive& order = entries[i].order;
    const bool every = entries[i].nodes.means == selector::by::every;
    const int index = every ? 0 : find_selected(graph, entries[i].nodes, why);
    if (index < 0) break;
    settings& chosen = every ? result.everywhere : result.of[index];

    message fault;
    if (!every && graph[index].op->is_leaf()) {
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
      fault = {"it conflicts with ", spelling_of(chosen.as_directive(order.sets)).view(),
               ". Keep one of them"};
    }
    if (!fault.empty()) {
      why =
          every ? message{spelling_of(order).view(), " everywhere: "} : about(order, graph[index]);
      why.add({fault.view()});
    }
    if (every || !graph.is_offloaded(index)) chosen.set(order);  // else the region's plan has it
  }
  pass_to_parts(graph, result.of);
  return result;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
