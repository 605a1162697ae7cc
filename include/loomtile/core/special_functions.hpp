// tanh and the error function, from `math::exp`, for scalars and vectors alike.
#pragma once

#include "loomtile/core/math.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// `first + x * (second + x * ...)`.
template <class V, class... Rest>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V polynomial([[maybe_unused]] V x, float first,
                                                         Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return V(first);
  } else {
    return V(first) + x * polynomial(x, rest...);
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

}  // namespace detail

namespace math {

/// `tanh` and `erf` are each within 1e-6 of the exact result. Near zero they use their Taylor
/// series, since the general formula would lose digits to cancellation.
template <detail::lane_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V tanh(V x) {
  const V size = abs(x);
  const V large = V(1) - detail::quotient(V(2), exp(size + size) + V(1));
  const V small = x * detail::polynomial(x * x, 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315,
                                         62.0F / 2835, -1382.0F / 155925);
  return select(size < V(0.35F), small, select(x < V(0), -large, large));
}

template <detail::lane_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V erf(V x) {
  const V size = abs(x);
  const V large = V(1) - detail::erf_tail(size);
  const V small =
      x * V(1.12837917F) *
      detail::polynomial(x * x, 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320);
  return select(size < V(0.5F), small, select(x < V(0), -large, large));
}

}  // namespace math
}  // namespace loomtile::inline LOOMTILE_ISA
