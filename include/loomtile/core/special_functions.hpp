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

/// 1 - erf(x), for x from 0 up. The polynomial is a least-squares fit to erfc(x) e^(x^2) / t for x
/// up to 10, where it is within 1e-7 of that.
template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V erf_tail(V x) {
  const V t = V(1) / (V(1) + V(0.4F) * x);
  return math::exp(-x * x) * t *
         polynomial(t, 0.225637779F, 0.226379082F, 0.202369958F, 0.191414252F, 0.0846038833F,
                    0.0806832537F, 0.0905584395F, -0.143588006F, 0.0419414379F);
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

/// Within 2 units in the last place.
LOOMTILE_CMATH_FUNCTION(log, log, log)
/// Vectors are slow on a lane above 8,192 in size.
LOOMTILE_CMATH_FUNCTION(sin, sin, template sin<0>)
LOOMTILE_CMATH_FUNCTION(cos, cos, template sin<1>)

/// Within 1 unit in the last place, with the special values of `std::pow`.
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

/// A quotient of polynomials, fitted from -9 to 9. By 10 it has passed 1.
template <detail::lane_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V tanh(V given) {
  const V x = detail::limited_to(given, V(-10), V(10));
  const V above = x * detail::polynomial(x * x, 1, 0.133839726F, 0.00349898706F, 2.0661113e-05F,
                                         1.34196201e-08F);
  const V below =
      detail::polynomial(x * x, 1, 0.467172951F, 0.0258901715F, 0.00032910236F, 7.80464575e-07F);
  return detail::limited_to(detail::quotient(above, below), V(-1), V(1));
}

/// Near zero it uses its Taylor series, since the general formula would lose digits there.
template <detail::lane_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V erf(V x) {
  const V size = abs(x);
  const V large = V(1) - detail::erf_tail(size);
  const V small =
      x * V(1.12837917F) *
      detail::polynomial(x * x, 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320);
  return select(size < V(0.5F), small, select(x < V(0), -large, large));
}

/// 1 / (1 + e^-x). This and the next three may give zero for a result below 1e-35 in size.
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
