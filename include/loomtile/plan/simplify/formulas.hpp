// Puts each formula's lowering in its place. The lowering is an expression of its own, on stand-ins
// for the operands, so it costs the same in a network of any size.
#pragma once

#include <type_traits>
#include <utility>

#include "loomtile/expr/graph.hpp"
#include "loomtile/expr/tag.hpp"
#include "loomtile/formula/lowering/lower.hpp"
#include "loomtile/plan/simplify/draft.hpp"
#include "loomtile/schedule/schedule.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A stand-in's name ends in the place of its operand, counted from one of these. The second is for
/// what lies under an operand that is a pad. The place must not come first: an input and a param
/// have one id if their names differ only in the lowest bit of the first letter.
inline constexpr char first_operand_name = 'a';
inline constexpr char first_unpadded_name = 'A';

struct formula_expansion {
  int node = -1;
  graph_view graph{};
  const node_id* lists = nullptr;  ///< by node of `graph`, as in `graph::lists`
};

/// What a schedule says of one node.
struct node_wishes {
  constexpr node_wishes(const graph_node& node, const schedule_entry* entries, int count) {
    for (int i = 0; i < count; ++i) {
      const directive& wish = entries[i].order;
      if (!entries[i].nodes.picks(node)) continue;
      is_named = is_named || entries[i].nodes.means != selector::by::every;
      is_generic = is_generic || (wish.sets == setting::algorithm &&
                                  wish.value == static_cast<index_t>(core_kind::generic));
      if (!wish.variable.empty())
        (wish.sets >= setting::parallel_n ? has_threads : has_loops) = true;
    }
  }

  bool is_named = false;
  bool is_generic = false;
  bool has_loops = false;  ///< this and the next: by a directive that names a variable
  bool has_threads = false;
};

/// Whether `parallel` means the same axes in a lowering as in its formula.
constexpr bool keeps_parallel_axes(const graph_view& lowered) {
  const graph_node& root = lowered[lowered.size - 1];
  bool keeps = !root.op->only_reindexes();
  for (int index = 0; index < lowered.size; ++index)
    keeps = keeps && (lowered[index].op->form != pattern::matrix_product || root.type->rank() == 2);
  return keeps;
}

template <class Written, class Schedule, bool TakesBorders>
struct formula_expansions {
  static constexpr node_wishes wishes_for(int index) {
    return {Written::view[index], Schedule::entries, Schedule::size};
  }

  /// The `place`-th formula that is lowered, or with none the count of those.
  static constexpr int nth_formula(int place) {
    int found = 0;
    for (int index = 0; index < Written::size; ++index) {
      if (Written::view[index].op->kind == op_kind::formula && !wishes_for(index).is_generic &&
          found++ == place)
        return index;
    }
    return found;
  }
  static constexpr int count = nth_formula(-1);

  template <int Index>
  using node = typename Written::template node<Index>;
  struct constants {
    static constexpr constant_marks<Written::size> marks{Written::view};
  };

  template <int Index, char Name>
  using stand_in = leaf_expr<leaf<constants::marks.of[Index] ? op_kind::param : op_kind::input,
                                  name<3>({'_', Name, '\0'})>,
                             typename node<Index>::type>;

  /// A pad stays in sight, so that the lowering can take it in.
  template <int Index, int Place>
  static auto operand() {
    constexpr graph_node own = Written::view[Index];
    constexpr int last = own.op->arity > 1 ? own.operands[1] : Index;
    using op = typename node<Index>::op;
    constexpr bool is_pad = border_of<op>::for_rank(0).is_given && !constants::marks.of[Index] &&
                            !wishes_for(Index).is_named;
    if constexpr (is_pad && op::arity == 1) {
      return apply<op, stand_in<own.operands[0], first_unpadded_name + Place>>();
    } else if constexpr (is_pad && Written::view[last].op->kind == op_kind::literal) {
      return apply<op, stand_in<own.operands[0], first_unpadded_name + Place>, expr<node<last>>>();
    } else {
      return stand_in<Index, first_operand_name + Place>{};
    }
  }

  template <int Index, bool UsesBuiltIns = !wishes_for(Index).has_loops, int... Place>
  static auto lowered(std::integer_sequence<int, Place...> places) {
    using found =
        lowered_formula<lowering_rules{UsesBuiltIns, TakesBorders}, typename node<Index>::op,
                        decltype(operand<Written::view[Index].operands[Place], Place>())...>;
    static_assert(std::is_same_v<typename found::type, typename node<Index>::type>);
    if constexpr (UsesBuiltIns && wishes_for(Index).has_threads &&
                  !keeps_parallel_axes(graph_of<found>::view)) {
      return lowered<Index, false>(places);
    } else if constexpr (found::root::info.op->is_leaf() ||
                         border_of<typename found::root::op>::for_rank(0).is_given) {
      return apply<identity, found>();
    } else {
      return found{};
    }
  }

  template <int Index>
  using graph_at =
      graph_of<decltype(lowered<Index>(std::make_integer_sequence<int, node<Index>::op::arity>{}))>;

  template <class = std::make_integer_sequence<int, count>>
  struct list;
  template <int... Place>
  struct list<std::integer_sequence<int, Place...>> {
    static constexpr formula_expansion of[] = {
        {nth_formula(Place), graph_at<nth_formula(Place)>::view,
         graph_at<nth_formula(Place)>::storage.lists}...,
        {}};
    static constexpr int nodes = (0 + ... + graph_at<nth_formula(Place)>::size);
  };
};

/// The formula keeps its id and its readers. Only literals among the new nodes have ids.
constexpr void expand_formula(draft_graph& graph, const formula_expansion& expansion,
                              int* indices) {
  for (int own = 0; own < expansion.graph.size; ++own) {
    const graph_node& from = expansion.graph[own];
    if (from.op->kind <= op_kind::param) {
      const char name = from.op->name[1];
      indices[own] = name >= first_operand_name
                         ? graph[expansion.node].operand(name - first_operand_name)
                         : graph.operand(expansion.node, name - first_unpadded_name).operand(0);
      continue;
    }
    draft_node node{.written = from,
                    .arity = from.op->arity,
                    .maker = expansion.lists[own],
                    .is_changed = true,
                    .new_type = *from.type};
    if (from.op->kind != op_kind::literal) node.written.id = 0;
    for (int i = 0; i < node.arity; ++i) node.written.operands[i] = indices[from.operands[i]];
    if (own == expansion.graph.size - 1) return graph.replace(expansion.node, node);
    // A pad that was not taken in is the one that is there already.
    indices[own] = -1;
    for (int place = 0; node.arity > 0 && place < graph[expansion.node].arity; ++place) {
      const draft_node& given = graph.operand(expansion.node, place);
      const graph_node& under = expansion.graph[from.operands[0]];
      if (under.op->kind <= op_kind::param && under.op->name[1] == first_unpadded_name + place &&
          given.op().hash == from.op->hash)
        indices[own] = graph[expansion.node].operand(place);
    }
    if (indices[own] < 0) indices[own] = graph.add(node);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
