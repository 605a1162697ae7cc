// Logarithms, powers, waves and activations, for scalars and vectors alike. Unless it says
// otherwise, each differs from the exact result by at most a millionth of that.
#pragma once

#include "loomtile/core/math.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// `first + x * (second + x * ...)`.
template <class V, class... Rest>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V polynomial([[maybe_unused]] V x, auto first,
                                                         Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return converted<V>(first);
  } else if constexpr (float_vector<V>) {
    return multiply_add(x, polynomial(x, rest...), converted<V>(first));
  } else {
    return converted<V>(first) + x * polynomial(x, rest...);
  }
}

/// `x`, limited to a range. NaN stays.
template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V limited_to(V x, V low, V high) {
  if constexpr (float_vector<V>) {
    return at_most(at_least(x, low), high);
  } else {
    return x < low ? low : x > high ? high : x;
  }
}

template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V capped_at(V x, V high) {
  if constexpr (float_vector<V>) {
    return at_most(x, high);
  } else {
    return x > high ? high : x;
  }
}

/// 2^x within 2e-7 of itself, for x from -126 to 0. Near -127 it is zero.
template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V small_power_of_two(V x) {
  if constexpr (register_vector<V>) {
    return V::functions::small_power_of_two(x);
  } else {
    return math::each_lane(x, [](float lane) {
      return lane < -126.5F ? 0.0F : as_written(std::exp2(as_written(lane)));
    });
  }
}

/// x times the chance that a normal variable is below x. The polynomial is the logarithm of the
/// chance that it is above |x|, and reaches -127 at the cap. Below -2 the result is only within
/// 2e-7 of the exact one.
template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V exact_gelu(V x) {
  const V size = capped_at(math::abs(x), V(11.81F));
  const V tail = small_power_of_two(polynomial(size, -1, -1.15111549F, -0.459113403F, -0.052787447F,
                                               0.00748116883F, -0.000451806038F, -5.83292892e-05F,
                                               1.30758049e-05F, -6.97446647e-07F));
  return at_least(x, V(0)) - size * tail;
}

/// e^(Sign x) + addend, for an addend near 1 in size. The power is within 5e-7 of itself, but may
/// be infinite from e^88 up, and is never below 1e-38.
template <int Sign, class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V rough_exp_plus(V x, V addend) {
  if constexpr (register_vector<V>) {
    return V::functions::template rough_exp_plus<Sign>(x, addend);
  } else {
    return math::exp(Sign > 0 ? x : -x) + addend;
  }
}

template <std::floating_point T>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline T scalar_pow(T x, T y) {
  return as_written(std::pow(as_written(x), as_written(y)));
}

}  // namespace detail

namespace math {

/// The natural logarithm, within 2 units in the last place.
LOOMTILE_CMATH_FUNCTION(log, log, log)
/// The sine. Vectors are slow on a lane above 8,192 in size.
LOOMTILE_CMATH_FUNCTION(sin, sin, template sin<0>)
/// The cosine. Vectors are slow on a lane above 8,192 in size.
LOOMTILE_CMATH_FUNCTION(cos, cos, template sin<1>)

/// `base` to the power of `exponent`, within 1 unit in the last place, or 4 on a GPU. It has the
/// special values of `std::pow`.
template <detail::lane_value A, detail::lane_value B>
  requires detail::float_value<detail::common_value<A, B>>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline auto pow(A base, B exponent) {
  using V = detail::common_value<A, B>;
  const V x = detail::converted<V>(base);
  const V y = detail::converted<V>(exponent);
  if constexpr (detail::register_vector<V>) {
    return V::functions::pow(x, y);
  } else if constexpr (detail::float_vector<V>) {
    float exponents[V::lanes];
    y.store(exponents);
    const float* next = exponents;
    return each_lane(x, [&](float lane) { return detail::scalar_pow(lane, *next++); });
  } else {
    return detail::scalar_pow(x, y);
  }
}

/// The hyperbolic tangent. It is a quotient of polynomials, fitted from -9 to 9. By 10 it has
/// passed 1.
template <detail::lane_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V tanh(V given) {
  const V x = detail::limited_to(given, V(-10), V(10));
  const V above = x * detail::polynomial(x * x, 1, 0.133839726F, 0.00349898706F, 2.0661113e-05F,
                                         1.34196201e-08F);
  const V below =
      detail::polynomial(x * x, 1, 0.467172951F, 0.0258901715F, 0.00032910236F, 7.80464575e-07F);
  return detail::limited_to(detail::quotient(above, below), V(-1), V(1));
}

/// The error function. It is a quotient of polynomials, fitted from -3.6 to 3.6. Past there it goes
/// on as a line, and soon reaches 1. It is within 6e-7 of the result, which leaves room for a
/// rounding of `x`.
template <detail::lane_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V erf(V x) {
  const V square = detail::capped_at(x * x, V(12.96F));
  const V above = x * detail::polynomial(square, 1.12837905F, 0.256339957F, 0.058950629F,
                                         0.00602743579F, 0.000229181447F);
  const V below = detail::polynomial(square, 1, 0.560505334F, 0.139096376F, 0.0194301855F,
                                     0.00152436474F, 1.43595393e-05F);
  return detail::limited_to(detail::quotient(above, below), V(-1), V(1));
}

/// 1 / (1 + e^-x). This, `silu`, `softplus` and `mish` may give zero for a result below 1e-35 in
/// size.
template <detail::float_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V sigmoid(V x) {
  return detail::quotient(V(1), detail::rough_exp_plus<-1>(x, V(1)));
}

/// x sigmoid(x).
template <detail::float_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V silu(V x) {
  return detail::quotient(x, detail::rough_exp_plus<-1>(x, V(1)));
}

/// ln(1 + e^x), which is max(x, 0) + ln(1 + t) for t = e^-|x|. The polynomial fits t up to 1.
template <detail::float_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V softplus(V x) {
  const V t = math::exp(-math::abs(x));
  return select(x > V(0), x, V(0)) +
         t * detail::polynomial(t, 1, -0.499996483F, 0.33321324F, -0.248571634F, 0.191536531F,
                                -0.137537986F, 0.0792044997F, -0.0300657693F, 0.0053648185F);
}

/// x tanh(softplus(x)), where that tanh is n / (n + 2) for n = e^x (e^x + 2).
template <detail::float_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V mish(V x) {
  const V power = math::exp(select(x > V(20), V(20), x));
  const V n = power * (power + V(2));
  return x * detail::quotient(n, n + V(2));
}

/// x where that is positive, and `alpha` (e^x - 1) elsewhere.
template <detail::float_value V, detail::lane_value Alpha = float>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V elu(V x, Alpha alpha = 1) {
  const V small =
      x * detail::polynomial(x, 1, 0.5F, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
  const V below = select(x > V(-0.5F), small, detail::rough_exp_plus<1>(x, V(-1)));
  return select(x < V(0), detail::converted<V>(alpha) * below, x);
}

}  // namespace math
}  // namespace loomtile::inline LOOMTILE_ISA
