// Winograd's F(m, 3) along one axis: m outputs of a 3-tap filter from m + 2 multiplications.
// Applied to columns and then to rows, it gives F(m x m, 3 x 3).
#pragma once

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <int Patch>
struct winograd_transform;

/// Interpolates at 0, 1, -1 and infinity.
template <>
struct winograd_transform<2> {
  static constexpr double filter[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};

  template <class V>
  LOOMTILE_INLINE static void input(const V (&d)[4], auto put) {
    put(0, d[0] - d[2]);
    put(1, d[1] + d[2]);
    put(2, d[2] - d[1]);
    put(3, d[1] - d[3]);
  }

  template <class V>
  LOOMTILE_INLINE static void output(const V (&m)[4], auto put) {
    put(0, m[0] + m[1] + m[2]);
    put(1, m[1] - m[2] - m[3]);
  }
};

/// Interpolates at 0, 1, -1, 2, -2 and infinity.
template <>
struct winograd_transform<4> {
  static constexpr double filter[6][3] = {{1.0 / 4, 0, 0},
                                          {-1.0 / 6, -1.0 / 6, -1.0 / 6},
                                          {-1.0 / 6, 1.0 / 6, -1.0 / 6},
                                          {1.0 / 24, 1.0 / 12, 1.0 / 6},
                                          {1.0 / 24, -1.0 / 12, 1.0 / 6},
                                          {0, 0, 1}};

  template <class V>
  LOOMTILE_INLINE static void input(const V (&d)[6], auto put) {
    const V even_far = d[4] - d[2];
    const V odd_far = d[3] - d[1];
    const V even_near = multiply_add(V(-4.0F), d[2], d[4]);
    const V odd_near = multiply_add(V(-4.0F), d[1], d[3]);
    put(0, multiply_add(V(-4.0F), d[2] - d[0], even_far));
    put(1, even_near + odd_near);
    put(2, even_near - odd_near);
    put(3, multiply_add(V(2.0F), odd_far, even_far));
    put(4, multiply_add(V(-2.0F), odd_far, even_far));
    put(5, multiply_add(V(-4.0F), odd_far, d[5] - d[3]));
  }

  template <class V>
  LOOMTILE_INLINE static void output(const V (&m)[6], auto put) {
    const V even_near = m[1] + m[2];
    const V odd_near = m[1] - m[2];
    const V even_far = m[3] + m[4];
    const V odd_far = m[3] - m[4];
    put(0, m[0] + even_near + even_far);
    put(1, multiply_add(V(2.0F), odd_far, odd_near));
    put(2, multiply_add(V(4.0F), even_far, even_near));
    put(3, multiply_add(V(8.0F), odd_far, odd_near) + m[5]);
  }
};

/// Applies `transform(values, put)` down the `In` columns and along the `Out` rows that this gives.
template <class V, int In, int Out>
LOOMTILE_INLINE inline void transform_both_axes(auto transform, auto get, auto put) {
  V half_done[Out][In];
  LOOMTILE_UNROLLED
  for (int column = 0; column < In; ++column) {
    V values[In];
    LOOMTILE_UNROLLED
    for (int row = 0; row < In; ++row) values[row] = get(row, column);
    transform(values, [&](int row, V value) LOOMTILE_INLINE { half_done[row][column] = value; });
  }
  LOOMTILE_UNROLLED
  for (int row = 0; row < Out; ++row) {
    transform(half_done[row],
              [&](int column, V value) LOOMTILE_INLINE { put(row, column, value); });
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
