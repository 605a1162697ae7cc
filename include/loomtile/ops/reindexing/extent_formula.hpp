// Extents that are worked out from other tensors' extents, such as `extent_of<2>(x) * lit<2>`.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "loomtile/ops/elementwise/arithmetic.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Special values of a formula: pending while one of its extents is `dyn`, and broken after an
/// overflow or a division by zero. `dyn` itself cannot serve, since a difference may be -1 along
/// the way.
inline constexpr index_t pending_extent = -4 * max_elements;
inline constexpr index_t broken_extent = pending_extent + 1;

/// An axis of an expression, as a user writes it. A call turns it into an `operand_extent`.
template <class E, int Axis>
struct tensor_extent {
  /// Binds a number to an `extent_input`, which is an input of that many rows and no columns.
  template <class Number>
    requires(std::is_arithmetic_v<Number> && Axis == 0 && E::root::op::kind == op_kind::input &&
             std::same_as<typename E::type, typed<u8, dyn, 0>>)
  auto operator=(Number extent) const {  // NOLINT(misc-unconventional-assign-operator)
    constexpr std::string_view name = E::root::op::name;
    if constexpr (std::floating_point<Number>) {
      refusal<message{"the extent `", name, "` must be bound to an integer"}>::report();
      return already_refused{};
    } else {
      const auto rows = static_cast<index_t>(extent);
      if (rows < 0 || rows > max_elements)
        fail({"the extent `", name, "` is bound to ", rows, ", and must be from 0 to 2^48"});
      return binding<typename E::root, data_form::shaped, false>{{nullptr, {rows, 0}, {0, 1}}};
    }
  }
};

template <index_t Value>
struct fixed_extent {
  LOOMTILE_HOST_DEVICE static constexpr index_t of(const auto&... /*operands*/) {
    return Value < -max_elements || Value > max_elements ? broken_extent : Value;
  }
  static constexpr void describe(message& text) { text.add({Value}); }
};

/// The extent of one axis of one operand. `of` gets the operands' `extents` in a shape rule, and
/// their `elements` in a definition.
template <int Place, int Axis>
struct operand_extent {
  template <class First>
  LOOMTILE_HOST_DEVICE static constexpr index_t of(const First& first, const auto&... rest) {
    if constexpr (Place > 0) {
      return operand_extent<Place - 1, Axis>::of(rest...);
    } else if constexpr (std::same_as<First, extents>) {
      return first[Axis] == dyn ? pending_extent : first[Axis];
    } else {
      return first.extent(Axis);
    }
  }
  static constexpr void describe(message& text) {
    text.add({"extent_of<", Axis, ">(operand ", Place, ")"});
  }
};

/// `sign` is one of `+ - * /`, or `<` for the minimum and `>` for the maximum.
LOOMTILE_HOST_DEVICE constexpr index_t combine_extents(char sign, index_t a, index_t b) {
  if (sign == '<' || min_of(a, b) <= broken_extent) return min_of(a, b);
  if (sign == '>') return max_of(a, b);
  if (sign == '/') return b == 0 ? broken_extent : a / b;
  if (sign == '*' && b != 0 && max_of(a, -a) > max_elements / max_of(b, -b)) return broken_extent;
  const index_t result = sign == '*' ? a * b : sign == '+' ? a + b : a - b;
  return max_of(result, -result) > max_elements ? broken_extent : result;
}

template <char Sign, class A, class B>
struct combined_extent {
  LOOMTILE_HOST_DEVICE static constexpr index_t of(const auto&... operands) {
    return combine_extents(Sign, A::of(operands...), B::of(operands...));
  }
  static constexpr void describe(message& text) {
    const char sign[] = {' ', Sign, ' '};
    constexpr std::string_view function = Sign == '<' ? "minimum" : Sign == '>' ? "maximum" : "";
    A::describe(text.add({function, "("}));
    B::describe(text.add({function.empty() ? std::string_view(sign, sizeof sign) : ", "}));
    text.add({")"});
  }
};

/// A bit for each axis of the first operand that a formula measures.
template <class Formula>
inline constexpr unsigned axes_of_input = 0;
template <int Axis>
inline constexpr unsigned axes_of_input<operand_extent<0, Axis>> = 1U << Axis;
template <char Sign, class A, class B>
inline constexpr unsigned axes_of_input<combined_extent<Sign, A, B>> =
    axes_of_input<A> | axes_of_input<B>;

/// For a shape rule: what `Formula` gives for an axis of the result, or `dyn`.
template <class Formula>
constexpr index_t checked_extent(message& why, const auto&... operands) {
  const index_t extent = Formula::of(operands.shape...);
  if (extent >= 0) return extent;
  if (extent != pending_extent && why.empty()) {
    Formula::describe(why.add({"the extent "}));
    why.add({" is negative, too large, or divided by zero"});
  }
  return dyn;
}

template <class T>
inline constexpr bool is_formula = false;
template <class E, int Axis>
inline constexpr bool is_formula<tensor_extent<E, Axis>> = true;
template <char Sign, class A, class B>
inline constexpr bool is_formula<combined_extent<Sign, A, B>> = true;

template <class T>
concept written_extent =
    is_formula<T> || (is_literal<T> && std::same_as<typename T::value_type, i64>);

template <class A, class B>
concept extent_operands = (is_formula<A> && (written_extent<B> || refused<B>)) ||
                          (is_formula<B> && (written_extent<A> || refused<A>));

template <char Sign, class A, class B>
using formula_of =
    std::conditional_t<refused<A> || refused<B>, refused_expr, combined_extent<Sign, A, B>>;

template <class A, class B>
  requires extent_operands<A, B>
static constexpr formula_of<'+', A, B> operator+(A /*a*/, B /*b*/) {
  return {};
}
template <class A, class B>
  requires extent_operands<A, B>
static constexpr formula_of<'-', A, B> operator-(A /*a*/, B /*b*/) {
  return {};
}
template <class A, class B>
  requires extent_operands<A, B>
static constexpr formula_of<'*', A, B> operator*(A /*a*/, B /*b*/) {
  return {};
}
template <class A, class B>
  requires extent_operands<A, B>
static constexpr formula_of<'/', A, B> operator/(A /*a*/, B /*b*/) {
  return {};
}

}  // namespace detail

/// The extent of an axis of `e` in each run, for `reshape_to`, `expand` and the like. It
/// takes `+ - * /` with others and with `lit<N>`. A negative axis counts from the last.
template <detail::known Axis, expression E>
constexpr auto extent_of(E /*e*/) {
  constexpr int rank = rank_v<E>;
  constexpr index_t given = detail::value_for<"extent_of", Axis, -1>();
  if constexpr (detail::refused<E>) {
    return detail::refused_expr{};
  } else if constexpr (given < -rank || given >= rank) {
    detail::refusal<detail::message{"extent_of: the shape ", detail::type_of<E>.shape,
                                    " has no axis ", given}>::report();
    return detail::refused_expr{};
  } else {
    return detail::tensor_extent<E, static_cast<int>(given < 0 ? given + rank : given)>{};
  }
}

/// `extent_input<"height">`
/// An extent that is given at each run, as `height = 240`. It goes wherever `extent_of` does.
template <name Name>
inline constexpr auto extent_input = extent_of<0>(input<Name, u8, dyn, 0>);

/// The smaller of two extents, of which one may be `lit<N>`.
template <class A, class B>
  requires detail::extent_operands<A, B>
constexpr detail::formula_of<'<', A, B> minimum(A /*a*/, B /*b*/) {
  return {};
}

/// The larger of two extents, of which one may be `lit<N>`.
template <class A, class B>
  requires detail::extent_operands<A, B>
constexpr detail::formula_of<'>', A, B> maximum(A /*a*/, B /*b*/) {
  return {};
}

}  // namespace loomtile::inline LOOMTILE_ISA
