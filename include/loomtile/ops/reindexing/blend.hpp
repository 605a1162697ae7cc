// The arithmetic of a linear resize, as the definition and the kernels share it.
#pragma once

#include "loomtile/core/math.hpp"
#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The value at `fraction` of the way from `below` to `above`.
template <bool OfIntegers>
struct blend_op {
  static constexpr op_kind kind = op_kind::elementwise;

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V below, V above, V fraction) {
    if constexpr (OfIntegers) {
      return of_finite(below, above, fraction);
    } else {
      // An output that lies on an input is that input, even if it is infinite.
      return math::select(fraction == V(0), below, of_finite(below, above, fraction));
    }
  }

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V of_finite(V below, V above, V fraction) {
    if constexpr (OfIntegers) {
      // Every target rounds these operations alike, and so gives the same integers.
      return below + exact_product(value_barrier(above - below), fraction);
    } else {
      return multiply_add(above, fraction, below * (V(1) - fraction));
    }
  }
};

/// The nearest whole number, with ties to even, for a float of at most 22 bits.
struct to_nearest_op {
  static constexpr op_kind kind = op_kind::elementwise;

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V value) {
    constexpr float rounder = 0x1.8p23F;
    return value_barrier(value_barrier(value) + V(rounder)) - V(rounder);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
