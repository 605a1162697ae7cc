// Element-wise operators that apply a function of `lt::math`.
//
// Their public names are functions and not objects. So under `using namespace` they overload those
// of <cmath>, and give way to a program's own function of the same name.
#pragma once

#include "loomtile/core/special_functions.hpp"
#include "loomtile/ops/elementwise/arithmetic.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct float_function_op : op_base {
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 1;

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    return check_float(why, "input", x) ? x : tensor_type{};
  }
};

struct abs_op : float_function_op {
  static constexpr std::string_view name = "abs";
  static constexpr std::string_view usage = "x | abs()";

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    return check_numeric(why, x) ? x : tensor_type{};
  }
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    if constexpr (float_value<V>) {
      return math::abs(x);
    } else {
      return pick(x > V(0), x, subtract_op::apply(V(0), x));
    }
  }
};

struct pow_op : binary_op {
  static constexpr std::string_view name = "pow";
  static constexpr std::string_view usage = "pow(base, exponent)";
  static constexpr bool takes_single_integers = true;

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V base, V exponent) {
    if constexpr (float_value<V>) {
      return math::pow(base, exponent);
    } else {
      // A negative power is cut to 0, but for 1 and -1. Theirs follow the exponent's last bit.
      if (i64{exponent} < 0 && i64{base} != 1 && i64{base} != -1) return 0;
      std::uint64_t result = 1;
      for (auto square = wrapping(base), bits = wrapping(exponent); bits != 0;
           bits >>= 1U, square *= square)
        result *= (bits & 1U) != 0 ? square : 1;
      return static_cast<V>(result);
    }
  }
};

/// A power with a small whole exponent is products.
template <class X, class Exponent>
  requires is_literal<Exponent> && fits<pow_op, X, Exponent> &&
           (Exponent::root::op::written.exponent == 0 &&
            Exponent::root::op::written.mantissa >= 1 && Exponent::root::op::written.mantissa <= 8)
struct lowering<pow_op, X, Exponent> {
  template <i64 Count>
  static constexpr auto power() {
    if constexpr (Count == 1) {
      return X{};
    } else {
      using factor = decltype(power < Count % 2 == 0 ? Count / 2 : Count - 1 > ());
      return applied<multiply_op, factor, std::conditional_t<Count % 2 == 0, factor, X>>{};
    }
  }
  using type = decltype(power<Exponent::root::op::written.mantissa>());
};

template <bool MayBePositive>
struct exponential : float_function_op {
  static constexpr std::string_view name = "exp";

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    if constexpr (register_vector<V>) {
      return V::functions::template exp<MayBePositive>(x);
    } else {
      return math::exp(x);
    }
  }
};

struct exp_op : exponential<true> {
  static constexpr std::string_view usage = "x | exp()";
  using if_never_positive = exponential<false>;
};

struct erf_op : float_function_op {
  static constexpr std::string_view name = "erf";
  static constexpr std::string_view usage = "x | erf()";
  static constexpr bool forgives_rounding = true;
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return math::erf(x);
  }
};

}  // namespace detail

/// `x | exp()`
/// e to the power of each element.
constexpr auto exp(detail::expression_or_index auto... x) {
  return detail::plain_function<detail::exp_op>{}(x...);
}
/// `x | erf()`
/// The error function of each element.
constexpr auto erf(detail::expression_or_index auto... x) {
  return detail::plain_function<detail::erf_op>{}(x...);
}

/// `x | abs()`
/// The absolute value, of floats or integers. The lowest signed integer wraps around to itself.
constexpr auto abs(detail::expression_or_index auto... x) {
  return detail::plain_function<detail::abs_op>{}(x...);
}

/// `base | pow(exponent)`
/// Raises each element to a power. The base and the exponent have one element type, and broadcast.
constexpr auto pow(detail::expression_or_index auto... operands) {
  return detail::operator_function<detail::binary_signature<detail::pow_op>>{}(operands...);
}
template <class A, class B>
  requires detail::expression_and_number<A, B>
constexpr auto pow(A /*a*/, B /*b*/) {
  return detail::combine<detail::pow_op, A, B>();
}

#define LOOMTILE_FLOAT_OPERATOR(function)                            \
  namespace detail {                                                 \
  struct function##_op : float_function_op {                         \
    static constexpr std::string_view name = #function;              \
    static constexpr std::string_view usage = "x | " #function "()"; \
    template <class V>                                               \
    LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {       \
      return math::function(x);                                      \
    }                                                                \
  };                                                                 \
  }                                                                  \
  constexpr auto function(detail::expression_or_index auto... x) {   \
    return detail::plain_function<detail::function##_op>{}(x...);    \
  }
/// `x | log()`
/// The natural logarithm of each element.
LOOMTILE_FLOAT_OPERATOR(log)
/// `x | sqrt()`
/// The square root of each element.
LOOMTILE_FLOAT_OPERATOR(sqrt)
/// `x | reciprocal()`
/// 1 over each element.
LOOMTILE_FLOAT_OPERATOR(reciprocal)
/// `x | sin()`
/// The sine of each element, in radians.
LOOMTILE_FLOAT_OPERATOR(sin)
/// `x | cos()`
/// The cosine of each element, in radians.
LOOMTILE_FLOAT_OPERATOR(cos)
/// `x | tanh()`
/// The hyperbolic tangent of each element.
LOOMTILE_FLOAT_OPERATOR(tanh)
/// `x | floor()`
/// Rounds each element down to a whole number.
LOOMTILE_FLOAT_OPERATOR(floor)
/// `x | ceil()`
/// Rounds each element up to a whole number.
LOOMTILE_FLOAT_OPERATOR(ceil)
/// `x | round()`
/// Rounds each element to the nearest whole number, with ties to the even one.
LOOMTILE_FLOAT_OPERATOR(round)
/// `x | softplus()`
/// ln(1 + e^x).
LOOMTILE_FLOAT_OPERATOR(softplus)
/// `x | mish()`
/// x tanh(softplus(x)).
LOOMTILE_FLOAT_OPERATOR(mish)
/// `x | silu()`
/// x sigmoid(x), which is also called swish.
LOOMTILE_FLOAT_OPERATOR(silu)
#undef LOOMTILE_FLOAT_OPERATOR

}  // namespace loomtile::inline LOOMTILE_ISA
