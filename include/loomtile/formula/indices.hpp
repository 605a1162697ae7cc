// Index variables, and the indices that are made of them. An index is only syntax: `compute` checks
// it, since an error can then show the whole formula.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/expr/leaves.hpp"
#include "loomtile/formula/index_ranges.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// An index has `size` nodes, and `write(formula)` adds them and returns the place of the last.
struct index_base {
  using formula_index_tag = void;
};

template <class T>
concept index_expression = std::is_base_of_v<index_base, T>;

template <name Name, index_t Extent>
struct index_variable : index_base {
  static constexpr int size = 1;
  static constexpr formula_variable value{Name.view(), Extent, Extent != dyn};

  static constexpr int write(auto& to) {
    int number = 0;
    while (number < to.variable_count &&
           (to.variables[number].name != value.name || to.variables[number].extent != Extent))
      ++number;
    if (number == to.variable_count) to.variables[to.variable_count++] = value;
    return to.add({node_kind::variable, number});
  }
};

/// nvcc would match no partial specialisation on the `name`.
template <class T>
concept is_variable = index_expression<T> && requires { T::value.name; };

template <index_t Value>
struct index_constant : index_base {
  static constexpr int size = 1;
  static constexpr index_t value = Value;
  static constexpr int write(auto& to) { return to.add({node_kind::constant, Value}); }
};

template <misfit What>
struct index_misfit : index_base {
  static constexpr int size = 1;
  static constexpr int write(auto& to) {
    return to.add({node_kind::misfit, static_cast<index_t>(What)});
  }
};

template <node_kind Kind, class A, class B>
struct index_operation : index_base {
  static constexpr int size = A::size + B::size + 1;
  static constexpr int write(auto& to) {
    const int a = A::write(to);
    return to.add({Kind, 0, 2, {a, B::write(to)}});
  }
};

template <class T>
concept integer_literal = expression<T> && T::root::op::kind == op_kind::literal &&
                          std::same_as<typename T::value_type, i64>;

/// An integer `lit` is a constant too, which lets a named number be one.
template <class T>
constexpr auto as_index() {
  if constexpr (index_expression<T>) {
    return T{};
  } else if constexpr (integer_literal<T>) {
    return index_constant<T::root::op::value>{};
  } else if constexpr (expression<T>) {
    return index_misfit<misfit::value>{};
  } else {
    return index_misfit<(std::floating_point<T> ? misfit::fraction : misfit::plain_number)>{};
  }
}

/// Constants are folded, so that they can be factors and divisors.
template <node_kind Kind, class A, class B>
constexpr auto operate(A /*a*/, B /*b*/) {
  return index_operation<Kind, A, B>{};
}
template <node_kind Kind, index_t A, index_t B>
  requires((Kind < node_kind::divide) || (B > 0))
constexpr auto operate(index_constant<A> /*a*/, index_constant<B> /*b*/) {
  constexpr index_t quotient = floor_div(A, max_of(B, 1));
  constexpr index_t values[] = {A + B, A - B, A * B, quotient, A - quotient * B};
  return index_constant<values[static_cast<int>(Kind) - static_cast<int>(node_kind::add)]>{};
}

/// A value that is computed from tensors, as opposed to an index or a number.
template <class T>
concept computed_value = expression<T> && !integer_literal<T>;

template <class T>
concept in_an_index = index_expression<T> || integer_literal<T> || std::is_arithmetic_v<T>;

template <class A, class B>
concept index_operands =
    (index_expression<A> || index_expression<B>)&&in_an_index<A> && in_an_index<B>;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator
#define LOOMTILE_INDEX_OPERATOR(symbol, kind)                      \
  template <class A, class B>                                      \
    requires index_operands<A, B>                                  \
  constexpr auto operator symbol(A /*a*/, B /*b*/) {               \
    return operate<node_kind::kind>(as_index<A>(), as_index<B>()); \
  }
LOOMTILE_INDEX_OPERATOR(+, add)
LOOMTILE_INDEX_OPERATOR(-, subtract)
LOOMTILE_INDEX_OPERATOR(*, multiply)
LOOMTILE_INDEX_OPERATOR(/, divide)
LOOMTILE_INDEX_OPERATOR(%, remainder)
#undef LOOMTILE_INDEX_OPERATOR
// NOLINTEND(bugprone-macro-parentheses)

template <index_expression Index>
constexpr auto operator-(Index index) {
  return index_constant<0>{} - index;
}

/// Decimal digits, perhaps with separators; -1 for anything else, or for a number past 2^31 - 1.
constexpr index_t value_of_digits(std::initializer_list<char> digits) {
  index_t value = 0;
  for (const char digit : digits) {
    if (digit == '\'') continue;
    value = 10 * value + (digit - '0');
    if (digit < '0' || digit > '9' || value >= index_t{1} << 31) return -1;
  }
  return digits.size() > 1 && *digits.begin() == '0' ? -1 : value;
}

template <name Name, index_t Extent>
constexpr auto make_variable() {
  constexpr bool is_valid = Extent >= dyn && Extent < index_t{1} << 31;
  if constexpr (!is_valid)
    refusal<message{
        "index_var<\"", Name.view(), "\", ", Extent,
        ">: an extent is from 0 to 2^31 - 1. Leave it out to have it inferred"}>::report();
  return index_variable<Name, (is_valid ? Extent : 1)>{};
}

}  // namespace detail

/// `index_var<"i">`
/// `index_var<"r", 3>`
/// A variable of a formula. It goes from 0 up to its extent, which is inferred unless it is given.
/// An index is made of variables and constants by `+` and `-`, and by `*`, `/` and `%` with a
/// constant.
template <name Name, index_t Extent = dyn>
inline constexpr auto index_var = detail::make_variable<Name, Extent>();

/// The suffix of constant indices, for `using namespace loomtile::literals`.
inline namespace literals {

/// A constant in an index: `image(2_c * i + 1_c, j)`.
template <char... Digits>
constexpr auto operator""_c() {
  constexpr index_t value = detail::value_of_digits({Digits...});
  static_assert(value >= 0,
                "loomtile: _c takes a decimal integer below 2^31. For a float, write lit<0.5f>");
  return detail::index_constant<value>{};
}

}  // namespace literals
}  // namespace loomtile::inline LOOMTILE_ISA
