// Pass 0: rewrites the graph into one with the same results and less work. It works on values, and
// the other passes see only what it gives. A node that is a result, or that a directive names,
// keeps its id and its value.
#pragma once

#include <type_traits>
#include <utility>

#include "loomtile/expr/graph.hpp"
#include "loomtile/plan/simplify/channels.hpp"
#include "loomtile/plan/simplify/divisors.hpp"
#include "loomtile/plan/simplify/epilogues.hpp"
#include "loomtile/plan/simplify/formulas.hpp"
#include "loomtile/plan/simplify/phases.hpp"
#include "loomtile/plan/simplify/products.hpp"
#include "loomtile/plan/simplify/reindexings.hpp"
#include "loomtile/plan/simplify/scales.hpp"
#include "loomtile/plan/simplify/squeezes.hpp"
#include "loomtile/plan/simplify/thin_layers.hpp"
#include "loomtile/plan/stream/streamed_graph.hpp"
#include "loomtile/schedule/directives.hpp"
#include "loomtile/schedule/schedule.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `x * sigmoid(x)`, as exporters spell it, is quicker as one operator.
constexpr bool spell_silu(draft_graph& graph, int index) {
  for (int place = 0; graph[index].arity == 2 && place < 2; ++place) {
    const draft_node& gate = graph.operand(index, place);
    const int x = graph[index].operand(1 - place);
    if (gate.arity != 1 || gate.operand(0) != x || !gate.is_free() || !gate.is("sigmoid") ||
        !graph[index].is("multiply"))
      continue;
    graph.replace(index, draft_graph::make({new_op::silu}, graph[index].type(), {x}));
    return true;
  }
  return false;
}

/// A choice between two literals is made in 64 bits. If it is then cast, they can be cast instead.
constexpr bool cast_the_choices(draft_graph& graph, int index) {
  const int choice = graph[index].operand(0);
  if (!graph[index].is("cast") || !graph[choice].is("where") || !graph[choice].is_free() ||
      graph.operand(choice, 1).op().kind != op_kind::literal ||
      graph.operand(choice, 2).op().kind != op_kind::literal)
    return false;
  draft_node narrow = graph[choice];
  for (const int place : {1, 2}) {
    draft_node cast = graph.with_operand(index, 0, narrow.operand(place));
    cast.new_type = {graph[index].type().element, graph.operand(choice, place).type().shape};
    cast.is_changed = true;
    cast.written.id = 0;
    cast.written.tag = {};
    narrow.written.operands[place] = graph.add(cast);
  }
  graph.replace(index, narrow);
  return true;
}

/// Applies the first rule that fits a node, after any respelling.
constexpr bool simplify_node(draft_graph& graph, int index) {
  const draft_node& node = graph[index];
  if (has_weights(node.op().form)) {
    graph.has_thin_layer = graph.has_thin_layer || is_thin_layer(graph, index);
    return move_into_reader(graph, index);
  }
  if (node.op().contracts) return divide_after_summing(graph, index);
  if (node.op().kind == op_kind::reducing) return contract_sum_of_products(graph, index);
  if (node.op().kind == op_kind::elementwise) {
    const bool is_respelled = spell_silu(graph, index);
    return fold_scale_and_shift(graph, index) || apply_in_layer(graph, index) ||
           (graph.has_thin_layer && multiply_thin_layer(graph, index)) ||
           cast_the_choices(graph, index) || is_respelled;
  }
  if (node.op().kind == op_kind::opaque)
    return move_into_producer(graph, index) || gather_phases(graph, index);
  if (node.is("concat")) return !node.is_scheduled && rejoin_slices(graph, index);
  // A directive for the loops of a copy needs it to stay one.
  return node.op().kind == op_kind::reindexing && node.arity == 1 &&
         (move_into_producer(graph, index) ||
          (!node.is_scheduled && compose_reindexings(graph, index)));
}

/// These ask for a node as it is written. And in f16, scaled weights could overflow.
constexpr bool rules_out_simplifying(const directive& wish) {
  const auto is = [&](setting which, auto value) {
    return wish.sets == which && wish.value == static_cast<index_t>(value);
  };
  return is(setting::placement, placement::materialize) ||
         is(setting::algorithm, core_kind::generic) || is(setting::precision, arithmetic::f16) ||
         is(setting::storage, dtype::f16);
}

/// `Added` is how many nodes the lowerings of its formulas have.
template <int Size, int Added>
class simplification {
 public:
  static constexpr int capacity = 2 * (Size + Added) + 2 * draft_graph::room_for_a_rule;

  /// `expansions` ends with one for no node.
  constexpr simplification(const graph_view& written, const schedule_entry* entries, int count,
                           const formula_expansion* expansions) {
    draft_graph graph(written, nodes, capacity - Added);  // rules leave room for the lowerings
    bool applies_rules = !written.is_partitioned;
    for (int i = 0; i < count; ++i) {
      const selector& selected = entries[i].nodes;
      const directive& wish = entries[i].order;
      if (selected.means == selector::by::every) {
        applies_rules = applies_rules && !rules_out_simplifying(wish);
        continue;
      }
      for (int index = 0; index < Size; ++index) {
        if (!selected.picks(written.nodes[index])) continue;
        nodes[index].is_named = nodes[index].is_scheduled = true;
        nodes[index].stays_as_written |= rules_out_simplifying(wish);
      }
    }
    const auto simplify = [&](int index) {
      const draft_node& node = nodes[index];
      if (node.arity == 0 || node.is_constant || node.stays_as_written || !graph.has_room()) return;
      if (Added > 0 && node.op().kind == op_kind::elementwise && !written.is_partitioned &&
          postpone_squeeze(graph, index))
        return;
      if (applies_rules) simplify_node(graph, index);
    };
    for (int index = 0; index < Size; ++index) {
      if (expansions->node == index) {
        int indices[Added + 1]{};
        int added = graph.size();
        expand_formula(graph, *expansions++, indices);
        for (const int end = graph.size(); added < end; ++added) {
          if (nodes[added].uses > 0) simplify(added);
        }
      }
      simplify(index);
    }
    if (!graph.has_changed()) return;
    for (int index = 0; index < Size; ++index) {
      const draft_node& node = nodes[index];
      if (node.uses > 0 || node.is_named || node.op().is_leaf()) list(index);
    }
    live = listed;
    for (int index = 0; index < Size; ++index) list(index);
  }

  constexpr const draft_node& operator[](int index) const { return nodes[order[index]]; }
  /// Where a node of the draft comes in `order`.
  constexpr int index_of(int node) const { return places[node] - 1; }

  constexpr bool has_dyn_operand(int index) const {
    const draft_node& node = (*this)[index];
    bool has = false;
    for (int i = 0; i < node.arity; ++i) has = has || nodes[node.operand(i)].type().dyn_axes != 0;
    return has;
  }

  draft_node nodes[capacity]{};
  int order[capacity]{};   ///< the live nodes, each after its operands, and then those that were
                           ///< dropped
  int places[capacity]{};  ///< by node, counted from 1
  int live = 0;            ///< zero if nothing was simplified
  int listed = 0;

 private:
  constexpr void list(int index) {
    if (places[index] > 0) return;
    for (int i = 0; i < nodes[index].arity; ++i) list(nodes[index].operand(i));
    order[listed] = index;
    places[index] = ++listed;
  }
};

template <class Written, class Schedule, bool TakesBorders>
inline constexpr auto simplification_of = [] {
  using formulas = typename formula_expansions<Written, Schedule, TakesBorders>::template list<>;
  return simplification<Written::size, formulas::nodes>(Written::view, Schedule::entries,
                                                        Schedule::size, formulas::of);
}();

/// Stands in for `graph_of` the computation, once there is something to simplify.
template <class Written, class Schedule, bool TakesBorders>
class simplified_graph : public Written {
  static constexpr const auto& draft = simplification_of<Written, Schedule, TakesBorders>;

  template <int Index, int... Place>
  static auto op_at(std::integer_sequence<int, Place...> /*numbers*/) {
    if constexpr (draft[Index].origin >= 0) {
      return typename Written::template node<draft[Index].origin>::op{};
    } else if constexpr (draft[Index].maker != 0) {
      return typename list_named<draft[Index].maker>::last::op{};
    } else {
      return op_made_from<draft[Index].recipe.kind, draft[Index].recipe.numbers[Place]...>();
    }
  }

  /// The nodes that have a new operator or type.
  struct changed_list {
    int of[draft.listed]{};
    int count = 0;
  };
  static constexpr changed_list changed = [] {
    changed_list list;
    for (int index = 0; index < draft.listed; ++index) {
      if (draft[index].is_changed) list.of[list.count++] = index;
    }
    return list;
  }();

  struct type_list {
    tensor_type of[changed.count];
  };
  static constexpr type_list types = [] {
    type_list list{};
    for (int i = 0; i < changed.count; ++i) list.of[i] = draft[changed.of[i]].type();
    return list;
  }();

 public:
  template <int Index>
  struct node {
    using op = decltype(op_at<Index>(std::make_integer_sequence<int, draft[Index].recipe.count>{}));
  };

 private:
  /// Only a node with a `dyn` operand has a shape rule, so that static graphs have no code for any.
  template <int Index>
  static constexpr shape_rule rule_at() {
    if constexpr (draft.has_dyn_operand(Index)) {
      return shape_rule_of<typename node<Index>::op>;
    } else {
      return nullptr;
    }
  }

  template <int... Place>
  static constexpr auto assemble(std::integer_sequence<int, Place...> /*changed*/) {
    const op_info* const ops[] = {&info_of<typename node<changed.of[Place]>::op>...};
    const shape_rule rules[] = {rule_at<changed.of[Place]>()...};
    graph<draft.listed, Written::view.result_count> result;
    for (int index = 0; index < draft.listed; ++index) {
      graph_node& to = result.nodes[index] = draft[index].written;
      for (int i = 0; i < draft[index].arity; ++i) to.operands[i] = draft.index_of(to.operands[i]);
      if (draft.order[index] < Written::size) result.indices.insert(to.id, index);
    }
    for (int i = 0; i < changed.count; ++i) {
      graph_node& to = result.nodes[changed.of[i]];
      to.op = ops[i];
      to.type = &types.of[i];
      to.shape = rules[i];
    }
    for (int place = 0; place < Written::view.result_count; ++place)
      result.results[place] = draft.index_of(Written::view.results[place]);
    return result;
  }

 public:
  static constexpr int size = draft.live;
  static constexpr auto storage = assemble(std::make_integer_sequence<int, changed.count>{});
  struct place_list {
    node_place of[Written::view.is_partitioned ? draft.listed : 1];
  };
  static constexpr place_list places = [] {
    place_list list{};
    for (int index = 0; Written::view.is_partitioned && index < draft.listed; ++index)
      list.of[index] =
          Written::view.places[draft.order[index] < Written::size ? draft.order[index]
                                                                  : draft[index].placed_as];
    return list;
  }();
  static constexpr graph_view view{.nodes = storage.nodes,
                                   .size = size,
                                   .results = storage.results,
                                   .result_count = Written::view.result_count,
                                   .region_count = Written::view.region_count,
                                   .regions = Written::view.regions,
                                   .places = places.of,
                                   .is_partitioned = Written::view.is_partitioned,
                                   .dropped = draft.listed - size};
};

/// In the host's part of a partition, only formulas are lowered. A region's function is simplified
/// on its own.
template <class Written, class Target, class Schedule>
auto graph_for_planning() {
  if constexpr (!Target::fuses) {
    return Written{};
  } else if constexpr (simplification_of<Written, Schedule, Target::takes_borders>.live == 0) {
    return Written{};
  } else {
    return simplified_graph<Written, Schedule, Target::takes_borders>{};
  }
}

/// The nodes that are planned and run.
template <class Computation, class Target, class Schedule>
struct planned_nodes
    : decltype(graph_for_planning<
               decltype(graph_for_blocks<graph_of<Computation>, Target, Schedule>()), Target,
               Schedule>()) {};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
