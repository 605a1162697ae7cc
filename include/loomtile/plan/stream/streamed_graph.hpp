// The graph that a stream runs for each block. It comes before `simplify`, and all later passes
// take it like any other. Every node of the computation keeps its id.
#pragma once

#include <type_traits>
#include <utility>

#include "loomtile/expr/graph.hpp"
#include "loomtile/plan/stream/causal_forms.hpp"
#include "loomtile/plan/stream/causality.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Written, class Schedule,
          int Turns = Written::size / causality<1>::nodes_in_a_turn + 1>
inline constexpr auto causality_of = causality_of<Written, Schedule, Turns - 1>.after_turn();
template <class Written, class Schedule>
inline constexpr causality<Written::size> causality_of<Written, Schedule, 0>{
    Written::view, Schedule::entries, Schedule::size};

/// The nodes of a stream in their order, for `Size` of the computation's.
template <int Size>
struct stream_order {
  /// A history's operand is an `identity` of its own, which becomes a copy if the value cannot be
  /// written there in the first place.
  enum class role : std::uint8_t { written, feed, history };
  struct entry {
    role is = role::written;
    int origin = 0;   ///< the computation's node, or the first that reads this history
    int operand = 0;  ///< the place of its operand 0
    node_id id = 0;
  };

  constexpr stream_order(const graph_view& graph, const causal_edit* edits) {
    for (int index = 0; index < Size; ++index) {
      const graph_node& node = graph[index];
      int operand = places[node.operands[0]];
      if (edits[index].history > 0) {
        const node_id id =
            mix_all(graph[node.operands[0]].id, {static_cast<node_id>(edits[index].history),
                                                 padding_of(graph, node, edits[index].padding)});
        int history = 0;
        while (history < size && of[history].id != id) ++history;
        if (history == size) {
          of[size++] = {role::feed, index, operand, mix(id, 1)};
          of[history = size++] = {role::history, index, history, id};
        }
        operand = history;
      }
      of[places[index] = size++] = {role::written, index, operand, node.id};
    }
  }

  /// Tells apart what nodes pad with, so that those with the same can share a history.
  static constexpr node_id padding_of(const graph_view& graph, const graph_node& node, int place) {
    if (node.op->form == pattern::pooling) return node.id;
    return place > 0 ? graph[node.operands[place]].id : 0;
  }

  entry of[3 * Size]{};
  int places[Size]{};  ///< by node of the computation
  int size = 0;
};

constexpr bool knows_every_history(const stream_plan& plan, const graph_view& graph) {
  int unknown = 0;
  for (int index = 0; index < graph.size; ++index)
    unknown += graph[index].op->is("history") ? 1 : 0;
  for (const streamed_node& own : plan) unknown -= own.length > 0 ? 1 : 0;
  return unknown == 0;
}

/// Stands in for `graph_of` the computation.
template <class Written, class Schedule>
class streamed_graph : public Written {
  static constexpr const auto& found = causality_of<Written, Schedule>;
  static constexpr stream_order<Written::size> order{Written::view, found.edits};
  using role = typename stream_order<Written::size>::role;

  template <int Index>
  using written_node = typename Written::template node<Index>;

  static constexpr int operand_of(int origin) { return Written::view[origin].operands[0]; }

 public:  // clang 16 checks an alias's access where it is used
  template <class Op, class Type>
  struct new_node {
    using op = Op;
    using type = Type;
  };

  template <int Index, int Origin = order.of[Index].origin>
  static auto node_at() {
    if constexpr (order.of[Index].is == role::written && !found.edits[Origin].changes_operator) {
      return written_node<Origin>{};
    } else {
      constexpr int axis = found.of[operand_of(Origin)].axis;
      using operand_type = typename written_node<operand_of(Origin)>::type;
      if constexpr (order.of[Index].is == role::feed) {
        return new_node<identity, operand_type>{};
      } else if constexpr (order.of[Index].is == role::history) {
        return new_node<history_op<axis, found.edits[Origin].history,
                                   (found.edits[Origin].padding > 0 ? 2 : 1)>,
                        operand_type>{};
      } else {
        return new_node<
            typename causal_form<typename written_node<Origin>::op, axis,
                                 operand_type::value.rank(), found.edits[Origin].cropped>::type,
            typename written_node<Origin>::type>{};
      }
    }
  }

  static constexpr int size = order.size;
  template <int Index>
  using node = decltype(node_at<Index>());

 private:
  template <int Index, int Origin = order.of[Index].origin>
  static constexpr graph_node value_at() {
    graph_node made;
    if constexpr (order.of[Index].is == role::written) made = Written::view[Origin];
    if constexpr (order.of[Index].is != role::written || found.edits[Origin].changes_operator) {
      made.op = &info_of<typename node<Index>::op>;
      made.type = &node<Index>::type::value;
      made.shape = shape_rule_of<typename node<Index>::op>;
    }
    if (order.of[Index].is == role::history)
      made.operands[1] = Written::view[Origin].operands[found.edits[Origin].padding];
    made.id = order.of[Index].id;
    for (int place = 0; place < made.op->arity; ++place)
      made.operands[place] =
          place == 0 ? order.of[Index].operand : order.places[made.operands[place]];
    return made;
  }

  template <int Index, int Origin = order.of[Index].origin>
  static constexpr streamed_node facts_at() {
    if constexpr (order.of[Index].is == role::history) {
      using op = typename written_node<Origin>::op;
      const timeline& fed = found.of[operand_of(Origin)];
      streamed_node history{Index, fed.axis, 1, fed.lead + found.edits[Origin].history,
                            found.edits[Origin].history};
      if constexpr (op::form == pattern::pooling)
        history.padding = &op::template init<typename node<Index>::type::value_type>;
      return history;
    } else if constexpr (order.of[Index].is == role::written) {
      return {.node = Index,
              .axis = found.of[Origin].axis,
              .multiple = found.multiples[Origin],
              .is_scan = found.is_scan(Origin)};
    } else {
      return {};
    }
  }

  template <int... Index>
  static constexpr auto assemble(std::integer_sequence<int, Index...> /*nodes*/) {
    graph<size, Written::view.result_count> result{{value_at<Index>()...}, {}, {}, {}};
    for (int index = 0; index < size; ++index) result.indices.insert(result.nodes[index].id, index);
    for (int place = 0; place < Written::view.result_count; ++place)
      result.results[place] = order.places[Written::view.results[place]];
    return result;
  }

  struct fact_list {
    streamed_node of[size];
    int count = 0;
  };

  template <int... Index>
  static constexpr fact_list facts_in(const auto& planned, int live,
                                      std::integer_sequence<int, Index...> /*nodes*/) {
    const streamed_node all[] = {facts_at<Index>()...};
    fact_list list{};
    for (const streamed_node& each : all) {
      if (each.axis < 0) continue;
      const int node = planned.indices.find(storage.nodes[each.node].id);
      list.of[list.count] = node < live ? each : streamed_node{.axis = each.axis};
      list.of[list.count++].node = node;
    }
    return list;
  }

  template <class Planned>
  static constexpr fact_list facts =
      facts_in(Planned::storage, Planned::size, std::make_integer_sequence<int, size>{});

 public:
  static constexpr auto storage = assemble(std::make_integer_sequence<int, size>{});
  static constexpr graph_view view = storage.view();

  /// `Planned` is this graph after `simplify`.
  template <class Planned>
  static constexpr stream_plan stream = [] {
    constexpr stream_plan plan{facts<Planned>.of, facts<Planned>.count};
    static_assert(knows_every_history(plan, Planned::view),
                  "a rule of `simplify` has made one anew");
    return plan;
  }();
};

/// Why a computation cannot be streamed, or flush its subnormals; empty if it can.
template <class Written, class Target, class Schedule>
inline constexpr message stream_error = [] {
  if constexpr (Target::has_device && (Schedule::streams || Schedule::flushes)) {
    return message{Schedule::streams ? "streaming" : "flush_subnormals",
                   " is for the CPU, and target::cuda does not have it. Compile for target::cpu"};
  } else if constexpr (Schedule::streams && Written::view.is_partitioned) {
    return message{"streaming: a partition cannot be streamed. Compile the expression itself"};
  } else if constexpr (Schedule::streams) {
    return causality_of<Written, Schedule>.error;
  } else {
    return message{};
  }
}();

template <class Written, class Target, class Schedule>
auto graph_for_blocks() {
  if constexpr (!Schedule::streams) {
    return Written{};
  } else if constexpr (!stream_error<Written, Target, Schedule>.empty()) {
    return Written{};
  } else {
    return streamed_graph<Written, Schedule>{};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
