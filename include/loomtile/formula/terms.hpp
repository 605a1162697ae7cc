// *Terms*: reads, coordinates and reductions over variables. Each is an expression of rank 0, so
// every element-wise operator takes it. `compute` turns a term into one formula, and no term is
// ever planned.
#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>

#include "loomtile/expr/subexpression.hpp"
#include "loomtile/formula/indices.hpp"
#include "loomtile/formula/text.hpp"
#include "loomtile/ops/elementwise/cast.hpp"
#include "loomtile/ops/elementwise/comparisons.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Holds a term's syntax: a formula whose last node is the term, with indices for its arguments.
template <node_kind Kind, index_t Number, class... Indices>
struct term_op : op_base {
  static constexpr op_kind kind = op_kind::term;
  static constexpr auto storage = [] {
    formula<(1 + ... + Indices::size)> syntax;
    syntax.add({Kind, Number, sizeof...(Indices), {Indices::write(syntax)...}});
    return syntax;
  }();
  static constexpr formula_view view = storage.view();

  static constexpr void describe(message& text) { text.add({", ", storage.hash()}); }
};

/// Its operands are the tensor, and then each index from data. In the syntax those are misfits.
/// `Dropped` counts the indices that were written and are not here.
template <int Arity, int Dropped, class... Indices>
struct read_op : term_op<node_kind::read, Dropped, Indices...> {
  static constexpr std::string_view name = "read";
  static constexpr int arity = Arity;
  static constexpr tensor_type shape(message& /*why*/, const tensor_type& x,
                                     const auto&... /*data*/) {
    return {x.element, {}};
  }
};

template <class E, class... Data, class... Indices>
constexpr auto read_with(operand_list<Data...> /*data*/, operand_list<Indices...> /*indices*/) {
  return apply<read_op<1 + sizeof...(Data), 0, decltype(as_index<Indices>())...>, E, Data...>();
}

/// A read with more indices than any tensor has. It keeps enough for `compute` to show it.
template <class E, class... Indices, std::size_t... Kept>
constexpr auto overlong_read(std::index_sequence<Kept...> /*kept*/) {
  using all = std::tuple<std::conditional_t<computed_value<Indices>, int, Indices>...>;
  return apply<read_op<1, int{sizeof...(Indices)} - max_rank,
                       decltype(as_index<std::tuple_element_t<Kept, all>>())...,
                       index_misfit<misfit::surplus>>,
               E>();
}

template <class E, class... Indices>
struct reading {
  static constexpr auto term() {
    if constexpr ((refused<Indices> || ...)) {
      return refused_expr{};
    } else if constexpr (sizeof...(Indices) > max_rank) {
      return overlong_read<E, Indices...>(std::make_index_sequence<max_rank - 1>{});
    } else {
      return read_with<E>(
          operands_in<std::conditional_t<computed_value<Indices>, Indices, int>...>{},
          operand_list<Indices...>{});
    }
  }
};

/// An index as a value of type `T`. It is `IsCast` unless the user forgot to ask for that. Its
/// operand is a stand-in, since only a leaf has none.
template <class Index, class T, bool IsCast>
struct coordinate_op : term_op<node_kind::coordinate, IsCast ? 0 : 1, Index> {
  static constexpr std::string_view name = "coordinate";
  static constexpr int arity = 1;
  static constexpr tensor_type shape(message& /*why*/, const tensor_type& /*stand_in*/) {
    return {dtype_of<T>, {}};
  }
};

template <class Index, class T = i32, bool IsCast = true>
using coordinate = applied<coordinate_op<Index, T, IsCast>, literal_expr<T, 0>>;

/// `cast<float>(i)` and `i | cast<float>()`.
template <class T, class Index>
struct cast_of_index {
  using type = applied<cast_op<T>, coordinate<Index>>;
};
template <index_expression Index, class Given>
constexpr auto operator|(Index /*index*/, pending_call<Given, operand_list<>> call) {
  return coordinate<Index>{} | call;
}

/// One side of a comparison with an index. It is made in i32, or in the type of a wider value.
template <class Side, class Other>
constexpr auto compared_side() {
  if constexpr (refused<Side> || refused<Other>) {
    return refused_expr{};
  } else if constexpr (computed_value<Side>) {
    using T = typename Side::value_type;
    return applied<cast_op<std::conditional_t<is_narrow_integer(dtype_of<T>), i32, T>>, Side>{};
  } else if constexpr (computed_value<Other>) {
    using T = typename decltype(compared_side<Other, Side>())::value_type;
    using converted = applied<cast_op<T>, coordinate<Side>>;
    return std::conditional_t<std::integral<T>, converted, coordinate<Side, T, false>>{};
  } else {
    return coordinate<decltype(as_index<Side>())>{};
  }
}

/// One side of arithmetic between a value and an index, which `compute` will refuse.
template <class Side, class Other>
constexpr auto uncast_side() {
  if constexpr (expression<Side>) {
    return Side{};
  } else {
    return coordinate<Side, typename Other::type::value_type, false>{};
  }
}

template <class A, class B>
concept index_and_value =
    (index_expression<A> && computed_value<B>) || (computed_value<A> && index_expression<B>);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator
#define LOOMTILE_INDEX_COMPARISON(symbol)                      \
  template <class A, class B>                                  \
    requires index_operands<A, B> || index_and_value<A, B>     \
  constexpr auto operator symbol(A /*a*/, B /*b*/) {           \
    return compared_side<A, B>() symbol compared_side<B, A>(); \
  }
LOOMTILE_INDEX_COMPARISON(<)
LOOMTILE_INDEX_COMPARISON(<=)
LOOMTILE_INDEX_COMPARISON(>)
LOOMTILE_INDEX_COMPARISON(>=)
LOOMTILE_INDEX_COMPARISON(==)
LOOMTILE_INDEX_COMPARISON(!=)
#undef LOOMTILE_INDEX_COMPARISON

#define LOOMTILE_UNCAST_OPERATOR(symbol)                   \
  template <class A, class B>                              \
    requires index_and_value<A, B>                         \
  constexpr auto operator symbol(A /*a*/, B /*b*/) {       \
    return uncast_side<A, B>() symbol uncast_side<B, A>(); \
  }
LOOMTILE_UNCAST_OPERATOR(+)
LOOMTILE_UNCAST_OPERATOR(-)
LOOMTILE_UNCAST_OPERATOR(*)
LOOMTILE_UNCAST_OPERATOR(/)
#undef LOOMTILE_UNCAST_OPERATOR
// NOLINTEND(bugprone-macro-parentheses)

/// Only an index has a remainder. This gives `compute` one to refuse.
template <class A, class B>
  requires index_and_value<A, B>
constexpr auto operator%(A /*a*/, B /*b*/) {
  return operate<node_kind::remainder>(as_index<A>(), as_index<B>());
}

template <class E>
concept has_terms = E::list::entry.has_terms;

template <class E>
concept byte_valued = is_byte(type_of<E>.element);

/// In a formula, u8 may be multiplied by i8. The product is an i32.
template <byte_valued A, byte_valued B>
  requires has_terms<A> && (type_of<A>.element != type_of<B>.element)
struct lowering<multiply_op, A, B> {
  using type = applied<multiply_op, applied<cast_op<i32>, A>, applied<cast_op<i32>, B>>;
};

/// Bytes as i32, with their products formed in that type.
template <class E>
constexpr auto widened() {
  if constexpr (!byte_valued<E>) {
    return E{};
  } else if constexpr (std::same_as<typename E::root::op, multiply_op>) {
    return widened<operand_of<E, 0>>() * widened<operand_of<E, 1>>();
  } else {
    return apply<cast_op<i32>, E>();
  }
}

template <reduces_by How, class... Variables>
struct over_op : term_op<node_kind::reduce, static_cast<index_t>(How), Variables...> {
  static constexpr std::string_view name = reduction_spellings[static_cast<int>(How)];
  static constexpr int arity = 1;
  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (!check_numeric(why, x)) return {};
    return {How >= reduces_by::argmax ? dtype::i64 : x.element, {}};
  }
};

/// What `compute` and the reductions take.
template <class T>
concept term_like = expression<T> || index_expression<T>;

template <term_like T>
constexpr auto as_term() {
  if constexpr (expression<T>) {
    return T{};
  } else {
    return coordinate<T>{};
  }
}

template <reduces_by How, class Term, class... Variables>
constexpr auto reduced_over() {
  constexpr std::string_view name = reduction_spellings[static_cast<int>(How)];
  constexpr std::size_t most = How >= reduces_by::argmax ? 1 : max_rank;
  if constexpr (sizeof...(Variables) == 0 || sizeof...(Variables) > most ||
                !(is_variable<Variables> && ...)) {
    refusal<message{name,
                    most == 1 ? " takes one variable, an" : " takes one to six variables, each an",
                    " index_var: ", name, "<k>(a(i, k))"}>::report();
    return refused_expr{};
  } else if constexpr (How == reduces_by::sum) {
    return apply<over_op<How, Variables...>, decltype(widened<Term>())>();
  } else {
    return apply<over_op<How, Variables...>, Term>();
  }
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define LOOMTILE_REDUCTION(how)                                                             \
  template <auto... Variables, detail::term_like Term>                                      \
  constexpr auto how##_over(Term /*term*/) {                                                \
    return detail::reduced_over<detail::reduces_by::how, decltype(detail::as_term<Term>()), \
                                std::remove_cvref_t<decltype(Variables)>...>();             \
  }
/// `sum_over<k>(a(i, k) * b(k, j))`
/// The sum of a term over all values of up to six variables. Bytes and their products are summed in
/// i32.
LOOMTILE_REDUCTION(sum)
/// `max_over<k>(a(i, k))`
/// The largest value of a term over some variables, or NaN if any is.
LOOMTILE_REDUCTION(max)
/// `min_over<k>(a(i, k))`
/// The smallest value of a term over some variables, or NaN if any is.
LOOMTILE_REDUCTION(min)
/// `argmax_over<k>(a(i, k))`
/// The first value of one variable that gives the largest term, as an `i64`.
LOOMTILE_REDUCTION(argmax)
/// `argmin_over<k>(a(i, k))`
/// The first value of one variable that gives the smallest term, as an `i64`.
LOOMTILE_REDUCTION(argmin)
#undef LOOMTILE_REDUCTION
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace loomtile::inline LOOMTILE_ISA
