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
      const bool wants_generic =
          wish.sets == setting::algorithm && wish.value == static_cast<index_t>(core_kind::generic);
      may_be_generic = may_be_generic || wants_generic;
      if (!entries[i].nodes.picks(node)) continue;
      const bool is_own = entries[i].nodes.means != selector::by::every;
      is_named = is_named || is_own;
      is_generic = is_generic || wants_generic;
      has_loops = has_loops || (!wish.variable.empty() && wish.sets < setting::parallel_n);
      has_threads = has_threads || (is_own && wish.sets >= setting::parallel_n);
      needs_loops = needs_loops || (is_own && wish.sets >= setting::vector_axis);
    }
  }

  /// Whether the directives have loops to act on in a lowering, and `parallel` means the same axes.
  constexpr bool suit(const graph_view& lowered) const {
    const graph_node& root = lowered[lowered.size - 1];
    bool suits = !root.op->only_reindexes();
    for (int index = 0; has_threads && index < lowered.size; ++index)
      suits =
          suits && (lowered[index].op->form != pattern::matrix_product || root.type->rank() == 2);
    return suits;
  }

  bool is_named = false;
  bool is_generic = false;
  bool may_be_generic = false;  ///< by a directive on another node of its step
  bool has_loops = false;       ///< it says how the formula's own variables are tiled or vectorised
  bool needs_loops = false;     ///< it could not be obeyed by a view
  bool has_threads = false;
};

template <class Written, class Schedule, bool TakesBorders>
struct formula_expansions {
  static constexpr node_wishes wishes_for(int index) {
    return {Written::view[index], Schedule::entries, Schedule::size};
  }

  /// The `place`-th formula that is lowered, or with none the count of those.
  static constexpr int nth_formula(int place) {
    int found = 0;
    for (int index = 0; index < Written::size; ++index) {
      if (Written::view[index].op->kind == op_kind::formula && !Written::view.is_offloaded(index) &&
          !wishes_for(index).is_generic && found++ == place)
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
  template <int Formula, int Place, int Index = Written::view[Formula].operands[Place]>
  static auto operand() {
    constexpr graph_node own = Written::view[Index];
    constexpr int last = own.op->arity > 1 ? own.operands[1] : Index;
    using op = typename node<Index>::op;
    constexpr bool is_pad = border_of<op>::for_rank(0).is_given && !constants::marks.of[Index] &&
                            !wishes_for(Index).is_named &&
                            Written::view.region_of(Index) == Written::view.region_of(Formula);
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
    using found = lowered_formula<lowering_rules{UsesBuiltIns,
                                                 TakesBorders && !wishes_for(Index).may_be_generic},
                                  typename node<Index>::op, decltype(operand<Index, Place>())...>;
    static_assert(std::is_same_v<typename found::type, typename node<Index>::type>);
    if constexpr (UsesBuiltIns && wishes_for(Index).needs_loops &&
                  !wishes_for(Index).suit(graph_of<found>::view)) {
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

/// The operand of a formula that equals a node of its lowering, as a pad does that was not taken
/// in; or -1.
constexpr int equal_operand(const draft_graph& graph, int formula, const draft_node& node) {
  for (int place = 0; place < graph[formula].arity; ++place) {
    const draft_node& given = graph.operand(formula, place);
    bool is_equal = node.op().kind == op_kind::opaque && given.op().hash == node.op().hash &&
                    given.operand(0) == node.operand(0);
    if (is_equal && node.arity > 1)
      is_equal = graph[given.operand(1)].written.id == graph[node.operand(1)].written.id;
    if (is_equal) return graph[formula].operand(place);
  }
  return -1;
}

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
                    .placed_as = expansion.node,
                    .is_changed = true,
                    .new_type = *from.type};
    if (from.op->kind != op_kind::literal) node.written.id = 0;
    for (int i = 0; i < node.arity; ++i) node.written.operands[i] = indices[from.operands[i]];
    if (own == expansion.graph.size - 1) return graph.replace(expansion.node, node);
    indices[own] = equal_operand(graph, expansion.node, node);
    if (indices[own] < 0) indices[own] = graph.add(node);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
