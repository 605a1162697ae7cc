// The expression type: an empty object whose type names the whole computation.
//
// g++ mangles the name of every function and variable with external linkage, used or not. So what
// is instantiated for each step of an expression is a type, a concept or `static` where it can be.
#pragma once

#include <initializer_list>
#include <type_traits>
#include <utility>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/core/known.hpp"
#include "loomtile/expr/binding.hpp"
#include "loomtile/expr/node_list.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The node `Root`, after the list named `Earlier`, which holds all that it depends on.
template <class Root, node_id Earlier = 0, class UserOps = user_ops<>>
struct expr;

/// The expression whose root is the last node of `List`.
template <class List>
using expression_of = expr<typename List::last, List::earlier::hash, typename List::earlier::users>;

template <class T>
struct is_expr : std::false_type {};
template <class Root, node_id Earlier, class UserOps>
struct is_expr<expr<Root, Earlier, UserOps>> : std::true_type {};

}  // namespace detail

/// A leaf, or the result of an operator. It is an empty object, whose type names the computation.
///
/// Expressions take `+ - * /`, comparisons, `&&`, `||` and `!`, element by element, and broadcast
/// as in NumPy. `x | f` is `f(x)`. `x = data` binds data to a leaf or a result, and in a formula
/// `x(i, j)` reads an element.
template <class T>
concept expression = detail::is_expr<std::remove_cvref_t<T>>::value;

namespace detail {

/// formula/terms.hpp has it.
template <class E, class... Indices>
struct reading;

// NOLINTBEGIN(misc-unconventional-assign-operator): `=` makes a binding
template <class Root, node_id Earlier, class UserOps>
struct expr {
  using root = Root;
  using type = typename Root::type;
  using value_type = typename Root::type::value_type;
  using list = node_list<Earlier, Root>;

  /// Binds data to this leaf or result.
  template <class Data>
  auto operator=(Data&& data) const {
    if constexpr (expression<Data>) {
      static_assert(!expression<Data>,
                    "loomtile: `=` binds data, and an expression cannot change. Give the new one "
                    "a new name: `constexpr auto h2 = h | relu();`");
      return already_refused{};
    } else {
      return bind<Root>(std::forward<Data>(data));
    }
  }

  auto operator=(std::initializer_list<value_type> values) const { return bind<Root>(values); }

  /// One element, in a formula: `a(i, k + 1_c)`.
  template <class... Indices>
  constexpr auto operator()(Indices... /*indices*/) const {
    return reading<expr, Indices...>::term();
  }
};

/// The result of an operator that was refused. Everything made from it is refused in silence.
template <>
struct expr<void> {
  using list = expr;
  using type = typed<float, 1, 1, 1, 1>;
  already_refused operator=(auto&& /*data*/) const { return {}; }
  constexpr expr operator()(auto... /*indices*/) const { return {}; }
};
// NOLINTEND(misc-unconventional-assign-operator)

using refused_expr = expr<void>;

template <class T>
struct is_refused : std::bool_constant<std::is_same<T, refused_expr>::value ||
                                       std::is_same<T, already_refused>::value> {};

template <class T>
concept refused = is_refused<std::remove_cvref_t<T>>::value;

template <class E>
static constexpr tensor_type type_of = E::type::value;

/// Gives a number, or a reference to `dyn`, so that an option can tell `dyn` from -1 and refuse it.
template <index_t Axis, class E>
static constexpr decltype(auto) static_extent() {
  constexpr int rank = type_of<E>.rank();
  constexpr auto axis = static_cast<int>(Axis < 0 ? Axis + rank : Axis);
  if constexpr (Axis < -rank || Axis >= rank) {
    refusal<message{"extent_v: the shape ", type_of<E>.shape, " has no axis ", Axis}>::report();
    return index_t{1};
  } else if constexpr (type_of<E>[axis] == dyn) {
    return dyn;
  } else {
    return type_of<E>[axis];
  }
}

}  // namespace detail

/// The number of axes of an expression.
template <expression E>
inline constexpr int rank_v = detail::type_of<std::remove_cvref_t<E>>.rank();

/// The extent of one axis, or `dyn`. A negative axis counts from the last.
template <detail::known Axis, expression E>
inline constexpr decltype(auto) extent_v =
    detail::static_extent<detail::value_for<"extent_v", Axis, -1>(), std::remove_cvref_t<E>>();

/// The element type of an expression.
template <expression E>
using element_t = detail::element_of<detail::type_of<std::remove_cvref_t<E>>.element>;

}  // namespace loomtile::inline LOOMTILE_ISA
