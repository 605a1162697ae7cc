// Comparisons and logic, which give `bool`, and `maximum` and `minimum`.
#pragma once

#include "loomtile/ops/elementwise/arithmetic.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Only a test of equality takes `bool`.
template <bool TakesTruths>
struct comparison_op : binary_op {
  static constexpr bool is_cheap = true;
  static constexpr bool only_selects = true;

  static constexpr tensor_type shape(message& why, const tensor_type& a, const tensor_type& b) {
    const bool are_truths = TakesTruths && a.element == dtype::boolean && b.element == a.element;
    tensor_type result = are_truths ? broadcast_shapes(why, a, b) : binary_op::shape(why, a, b);
    result.element = dtype::boolean;
    return result;
  }
};

constexpr bool check_truths(message& why, const tensor_type& x) {
  if (x.element == dtype::boolean) return true;
  why.add(
      {"an operand is ", x.element, x.shape, ". Compare it with something, or add cast<bool>()"});
  return false;
}

struct logic_op : comparison_op<true> {
  static constexpr tensor_type shape(message& why, const tensor_type& a, const tensor_type& b) {
    return check_truths(why, a) && check_truths(why, b) ? broadcast_shapes(why, a, b)
                                                        : tensor_type{};
  }
};

/// `x | abs() < y` groups as `x | (abs() < y)`, which is never what was meant.
template <is_pipeable Call>
constexpr refused_expr refuse_call_in_comparison() {
  static_assert(!is_pipeable<Call>,
                "loomtile: a comparison binds more tightly than `|`. Put the pipe in parentheses: "
                "(x | relu()) < y");
  return {};
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators
#define LOOMTILE_COMPARISON(title, symbol, base)                                 \
  struct title##_op : base {                                                     \
    static constexpr std::string_view name = #title;                             \
    template <class V>                                                           \
    LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto apply(V a, V b) {           \
      return a symbol b;                                                         \
    }                                                                            \
  };                                                                             \
  template <class A, class B>                                                    \
    requires arithmetic_operands<A, B>                                           \
  static constexpr auto operator symbol(A /*a*/, B /*b*/) {                      \
    return combine<title##_op, A, B>();                                          \
  }                                                                              \
  template <is_pipeable Call>                                                    \
  constexpr auto operator symbol(Call /*call*/, written_as_operand auto /*x*/) { \
    return refuse_call_in_comparison<Call>();                                    \
  }
LOOMTILE_COMPARISON(less, <, comparison_op<false>)
LOOMTILE_COMPARISON(less_or_equal, <=, comparison_op<false>)
LOOMTILE_COMPARISON(greater, >, comparison_op<false>)
LOOMTILE_COMPARISON(greater_or_equal, >=, comparison_op<false>)
LOOMTILE_COMPARISON(equal, ==, comparison_op<true>)
LOOMTILE_COMPARISON(not_equal, !=, comparison_op<true>)
#undef LOOMTILE_COMPARISON
// NOLINTEND(bugprone-macro-parentheses)

struct logical_and_op : logic_op {
  static constexpr std::string_view name = "logical_and";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto apply(V a, V b) {
    return a != V(0) && b != V(0);
  }
};

struct logical_or_op : logic_op {
  static constexpr std::string_view name = "logical_or";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto apply(V a, V b) {
    return a != V(0) || b != V(0);
  }
};

struct logical_not_op : logic_op {
  static constexpr std::string_view name = "logical_not";
  static constexpr int arity = 1;
  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    return check_truths(why, x) ? x : tensor_type{};
  }
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto apply(V x) {
    return x == V(0);
  }
};

template <expression A, expression B>
static constexpr auto operator&&(A /*a*/, B /*b*/) {
  return combine<logical_and_op, A, B>();
}
template <expression A, expression B>
static constexpr auto operator||(A /*a*/, B /*b*/) {
  return combine<logical_or_op, A, B>();
}
template <expression X>
static constexpr auto operator!(X /*x*/) {
  return apply<logical_not_op, X>();
}

struct maximum_op : binary_op {
  static constexpr std::string_view name = "maximum";
  static constexpr std::string_view usage = "maximum(a, b)";
  static constexpr bool only_selects = true;
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V a, V b) {
    return maximum(a, b);
  }
};

struct minimum_op : maximum_op {
  static constexpr std::string_view name = "minimum";
  static constexpr std::string_view usage = "minimum(a, b)";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V a, V b) {
    return minimum(a, b);
  }
};

}  // namespace detail

/// `a | maximum(b)`
/// The larger of each pair of elements, or NaN if either is. The operands broadcast.
constexpr auto maximum(detail::expression_or_index auto... operands) {
  return detail::operator_function<detail::binary_signature<detail::maximum_op>>{}(operands...);
}
template <class A, class B>
  requires detail::expression_and_number<A, B>
constexpr auto maximum(A /*a*/, B /*b*/) {
  return detail::combine<detail::maximum_op, A, B>();
}

/// `a | minimum(b)`
/// The smaller of each pair of elements, or NaN if either is. The operands broadcast.
constexpr auto minimum(detail::expression_or_index auto... operands) {
  return detail::operator_function<detail::binary_signature<detail::minimum_op>>{}(operands...);
}
template <class A, class B>
  requires detail::expression_and_number<A, B>
constexpr auto minimum(A /*a*/, B /*b*/) {
  return detail::combine<detail::minimum_op, A, B>();
}

}  // namespace loomtile::inline LOOMTILE_ISA
