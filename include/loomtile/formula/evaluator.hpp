// Evaluates a formula as nested loops, for one element or for a tile of vectors. A `Machine` has:
//
//   count                     the members of its tile
//   source()                  which applies operators, as in expr/typed_op.hpp
//   moved(at, member)         where one member lies
//   extent<Variable>(), unrolls<Variable>, coordinate<Index, T>(at)
//   read<Node>(at, values...) a `loaded<T>`. Only an index from data has a value.
//   reducer<Node>             a type with `add(member, value, index)`, `end_turn()`,
//                             `result(member)`, and for floats `add_product(member, a, b)`
//
// Each value is computed in the innermost loop that it depends on. There the nodes go by height, so
// a loop runs once all that it needs is at hand, and serves every reduction that shares it.
#pragma once

#include <type_traits>
#include <utility>

#include "loomtile/expr/node_list.hpp"
#include "loomtile/expr/typed_op.hpp"
#include "loomtile/formula/index_ranges.hpp"
#include "loomtile/ops/window/cells.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A node as plain constants, which device code may use. `Formula` has a `view`.
template <class Formula, int Node>
struct node_of {
  static constexpr node_kind kind = Formula::view[Node].kind;
  static constexpr index_t number = Formula::view[Node].number;
  static constexpr reduces_by how = Formula::view[Node].how;
  static constexpr node_id maker = Formula::view[Node].maker;
  static constexpr bool is_index = Formula::view[Node].is_index();
  using type = element_of<Formula::view[Node].type>;

  template <int... Place>
  static auto list(std::integer_sequence<int, Place...> /*places*/) {
    return std::integer_sequence<int, Formula::view[Node].arguments[Place]...>{};
  }
  using arguments = decltype(list(std::make_integer_sequence<int, Formula::view[Node].arity>{}));
  static constexpr int first = Formula::view[Node].arguments[0];
  static constexpr int second = Formula::view[Node].arguments[1];
};

/// Whether a reduction is a sum of products of floats, which are then not rounded first.
constexpr bool sums_float_products(const formula_view& formula, int node) {
  return formula[node].how == reduces_by::sum && formula[node].type == dtype::f32 &&
         applies(formula.argument(node, 0), "multiply");
}

/// Calls `visit(i)` for each `i` below `Count`. Compilers unroll a loop too late to keep a tile's
/// structures in registers, and then fail to see which loads its members share.
LOOMTILE_CALLS_EITHER
template <int... I>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline void for_each_in(
    std::integer_sequence<int, I...> /*numbers*/, [[maybe_unused]] auto&& visit) {
  (visit(I), ...);
}
LOOMTILE_CALLS_EITHER
template <int Count>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline void for_each_below(auto&& visit) {
  for_each_in(std::make_integer_sequence<int, Count>{}, visit);
}

/// A value for each variable.
template <int Count>
struct variable_values {
  index_t of[Count + 1];
};

/// The power of two that a divisor is, or -1.
template <index_t Divisor, auto Bits = static_cast<std::uint64_t>(Divisor)>
inline constexpr int shift_for = std::has_single_bit(Bits) ? std::countr_zero(Bits) : -1;

template <class Formula, int Index, class Variables>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline index_t index_at(const Variables& at) {
  using node = node_of<Formula, Index>;
  if constexpr (node::kind == node_kind::variable) {
    return at.of[node::number];
  } else if constexpr (node::kind == node_kind::constant) {
    return node::number;
  } else {
    const index_t a = index_at<Formula, node::first>(at);
    const index_t b = index_at<Formula, node::second>(at);
    if constexpr (node::kind == node_kind::add) return a + b;
    if constexpr (node::kind == node_kind::subtract) return a - b;
    if constexpr (node::kind == node_kind::multiply) return a * b;
    if constexpr (node::kind == node_kind::divide) {
      constexpr int shift = shift_for<node_of<Formula, node::second>::number>;
      return shift >= 0 ? a >> max_of(shift, 0) : floor_div(a, b);
    }
    if constexpr (node::kind == node_kind::remainder) return floor_mod(a, b);
  }
}

/// The order in which a formula is evaluated.
template <class Formula>
struct loop_order {
  static constexpr formula_view formula = Formula::view;

  template <class Test>
  struct passing {
    constexpr passing() {
      for (int node = 0; node < formula.size; ++node) {
        if (Test{}(node)) nodes[count++] = node;
      }
    }
    int nodes[formula.size]{};
    int count = 0;
  };
  template <class Test>
  static constexpr passing<Test> found{};
  template <class Test, int... Place>
  static std::integer_sequence<int, found<Test>.nodes[Place]...> listed(
      std::integer_sequence<int, Place...>);
  template <class Test>
  using nodes_where = decltype(listed<Test>(std::make_integer_sequence<int, found<Test>.count>{}));

  template <int Loop, int Height>
  struct is_computed {
    constexpr bool operator()(int node) const {
      return !formula[node].is_index() && formula[node].kind != node_kind::reduce &&
             formula[node].height == Height && formula.loop_of(node) == Loop;
    }
  };
  template <int Loop>
  struct reduces_over {
    constexpr bool operator()(int node) const {
      return formula[node].kind == node_kind::reduce && formula[node].number == Loop;
    }
  };
  /// The first reduction of a loop stands for it.
  template <int Loop, int Height>
  struct opens_loop {
    constexpr bool operator()(int node) const {
      bool opens = formula[node].kind == node_kind::reduce && formula[node].height == Height &&
                   formula.loop_of(node) == Loop;
      for (int before = 0; opens && before < node; ++before)
        opens = formula[before].kind != node_kind::reduce ||
                formula[before].number != formula[node].number;
      return opens;
    }
  };

  template <int Loop, int Height>
  using values = nodes_where<is_computed<Loop, Height>>;
  template <int Loop, int Height>
  using inner_loops = nodes_where<opens_loop<Loop, Height>>;
  template <int Loop>
  using reductions = nodes_where<reduces_over<Loop>>;

  template <int Loop>
  static constexpr int height =
      Loop == no_loop ? formula[formula.root()].height
                      : formula[found<reduces_over<Loop>>.nodes[0]].height - 1;
  template <int Loop>
  static constexpr int end = Loop + std::popcount(formula.variables_of_loop(Loop));
  template <int Variable>
  static constexpr index_t static_extent = formula.variables[Variable].extent;
  template <int Node>
  static constexpr bool takes_factors = sums_float_products(formula, Node);
};

template <int Node, class T>
struct node_slot {
#if defined(__CUDACC__)  // which would warn that an implicit one may call the host's
  LOOMTILE_CALLS_EITHER
  LOOMTILE_HOST_DEVICE node_slot() {}
#endif
  T value;
};
template <int Node, class T>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline T& slot_of(node_slot<Node, T>& slots) {
  return slots.value;
}

/// The reducer for `reduces_by::cells`, on any machine.
template <class Cells, int Count>
class cells_reducer {
 public:
  LOOMTILE_CALLS_EITHER
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void add(int member, const auto& value, index_t /*index*/) {
    cells_[member][turns_] = value;
  }
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void end_turn() { ++turns_; }
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE const Cells& result(int member) const {
    return cells_[member];
  }

 private:
  Cells cells_[Count];
  int turns_ = 0;
};

template <class Formula, class Machine>
class formula_evaluator {
 public:
  using variables = variable_values<Formula::view.variable_count>;
  static constexpr int root = Formula::view.root();

  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE explicit formula_evaluator(const Machine& machine)
      : machine_(machine) {}

  /// Calls `take(member, value)` for each member of the tile at `at`.
  LOOMTILE_CALLS_EITHER
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void evaluate(variables at, auto&& take) {
    run_body<no_loop>(at, take);
  }

 private:
  using order = loop_order<Formula>;
  template <int... Node>
  using nodes = std::integer_sequence<int, Node...>;
  template <int Node>
  using node = node_of<Formula, Node>;
  using source = decltype(std::declval<const Machine&>().source());
  template <int Node>
  using op_of = typename list_named<node<Node>::maker>::last::op;
  template <int Node, int... Argument>
  using call_of = operator_call<
      with_types<op_of<Node>, typename node<Node>::type, typename node<Argument>::type...>>;

  template <int Node, node_kind = node<Node>::kind, class = typename node<Node>::arguments>
  struct held {
    using type =
        std::conditional_t<node<Node>::is_index, absent,
                           decltype(std::declval<source>().broadcast(typename node<Node>::type{}))>;
  };
  template <int Node, node_kind Kind, class Arguments>
    requires(Kind == node_kind::read || Kind == node_kind::coordinate)
  struct held<Node, Kind, Arguments> {
    using type = typename Machine::template loaded<typename node<Node>::type>;
  };
  template <int Node, int... Argument>
  struct held<Node, node_kind::apply, nodes<Argument...>> {
    using type = decltype(call_of<Node, Argument...>::on(
        std::declval<source>(), std::declval<typename held<Argument>::type>()...));
  };

  template <int Node, int Cell>
    requires(node<Node>::how == reduces_by::cells)
  struct held<Node, node_kind::reduce, nodes<Cell>> {
    using type =
        window_cells<typename held<Cell>::type, order::template static_extent<node<Node>::number>,
                     order::template static_extent<node<Node>::number + 1>>;
  };

  template <class = std::make_integer_sequence<int, root + 1>>
  struct frame;
  template <int... Node>
  struct frame<nodes<Node...>> : node_slot<Node, typename held<Node>::type>... {};

  template <int Node>
  using reducer = std::conditional_t<node<Node>::how == reduces_by::cells,
                                     cells_reducer<typename held<Node>::type, Machine::count>,
                                     typename Machine::template reducer<Node>>;
  template <int... Node>
  struct reducers : node_slot<Node, reducer<Node>>... {};

  LOOMTILE_CALLS_EITHER
  template <int Node, int... Argument>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE auto value_of([[maybe_unused]] frame<>& values,
                                                     [[maybe_unused]] const auto& at,
                                                     nodes<Argument...> /*arguments*/) const {
    if constexpr (node<Node>::kind == node_kind::literal) {
      return inline_literal<op_of<Node>>::get(machine_.source());
    } else if constexpr (node<Node>::kind == node_kind::coordinate) {
      return machine_.template coordinate<Argument..., typename node<Node>::type>(at);
    } else if constexpr (node<Node>::kind == node_kind::read) {
      return machine_.template read<Node>(at, slot_of<Argument>(values)...);
    } else {
      return call_of<Node, Argument...>::on(machine_.source(), slot_of<Argument>(values)...);
    }
  }

  template <int... Node>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void compute([[maybe_unused]] frame<>& values,
                                                    [[maybe_unused]] const auto& at,
                                                    nodes<Node...> /*nodes*/) const {
    // A fold would pass clang's limit of 256 terms.
    [[maybe_unused]] const int in_turn[] = {
        0, (slot_of<Node>(values) = value_of<Node>(values, at, typename node<Node>::arguments{}),
            0)...};
  }

  /// One member's values are finished before the next one's begin, to need few registers.
  LOOMTILE_CALLS_EITHER
  template <int Loop, int Height = 0>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void run_body(variables& at, auto& sink) {
    constexpr bool is_last = Height == order::template height<Loop>;
    run_loops(at, typename order::template inner_loops<Loop, Height>{});
    for_each_below<Machine::count>(
        [&](int member) LOOMTILE_INLINE { run_member<Loop, Height, is_last>(member, at, sink); });
    if constexpr (!is_last) run_body<Loop, Height + 1>(at, sink);
  }

  LOOMTILE_CALLS_EITHER
  template <int Loop, int Height, bool IsLast>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void run_member(int member, variables& at,
                                                       [[maybe_unused]] auto& sink) {
    frame<>& values = frames_[member];
    compute(values, machine_.moved(at, member), typename order::template values<Loop, Height>{});
    if constexpr (IsLast && Loop == no_loop) sink(member, slot_of<root>(values));
    if constexpr (IsLast && Loop != no_loop) add_terms(sink, member, at);
  }

  template <int... Node>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void add_terms(reducers<Node...>& totals, int member,
                                                      const variables& at) {
    (add_term<Node>(slot_of<Node>(totals), member, at.of[node<Node>::number]), ...);
  }

  LOOMTILE_CALLS_EITHER
  template <int Node>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void add_term(auto& total, int member, index_t index) {
    using term = node<node<Node>::first>;
    frame<>& values = frames_[member];
    if constexpr (order::template takes_factors<Node>) {
      total.add_product(member, slot_of<term::first>(values), slot_of<term::second>(values));
    } else {
      total.add(member, slot_of<node<Node>::first>(values), index);
    }
  }

  template <int... First>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void run_loops([[maybe_unused]] variables& at,
                                                      nodes<First...> /*loops*/) {
    (run_loop<node<First>::number>(at, typename order::template reductions<node<First>::number>{}),
     ...);
  }

  LOOMTILE_CALLS_EITHER
  template <int Loop, int... Node>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void run_loop(variables& at, nodes<Node...> /*reductions*/) {
    reducers<Node...> totals;
    count<Loop, Loop>(at, totals);
    for_each_below<Machine::count>([&](int member) LOOMTILE_INLINE {
      (take_result<Node>(slot_of<Node>(totals), member), ...);
    });
  }

  LOOMTILE_CALLS_EITHER
  template <int Node>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void take_result(const auto& total, int member) {
    slot_of<Node>(frames_[member]) = total.result(member);
  }

  LOOMTILE_CALLS_EITHER
  template <int Loop, int Variable, int... Node>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE void count(variables& at, reducers<Node...>& totals) {
    if constexpr (Variable == order::template end<Loop>) {
      run_body<Loop>(at, totals);
      (slot_of<Node>(totals).end_turn(), ...);
    } else if constexpr (Machine::template unrolls<Variable>) {
      constexpr int extent{order::template static_extent<Variable>};
      for_each_below<extent>([&](int value) LOOMTILE_INLINE {
        at.of[Variable] = value;
        count<Loop, Variable + 1>(at, totals);
      });
    } else {
      const index_t extent = machine_.template extent<Variable>();
      LOOMTILE_PLAIN_LOOP
      for (index_t value = 0; value < extent; ++value) {
        at.of[Variable] = value;
        count<Loop, Variable + 1>(at, totals);
      }
    }
  }

  const Machine& machine_;
  frame<> frames_[Machine::count];

 public:
  using result_type = typename held<root>::type;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
