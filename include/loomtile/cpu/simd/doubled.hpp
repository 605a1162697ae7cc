// A vector of floats that does the work of two of half its width.
#pragma once

#include <cstdint>
#include <utility>

#include "loomtile/cpu/simd/float_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Only real registers have one.
template <class Half>
struct doubled;

#if defined(LOOMTILE_USES_XSIMD)
template <int Lanes>
struct doubled<simd_vector<float, Lanes>> {
  using half = simd_vector<float, Lanes>;
  using vector = simd_vector<float, 2 * Lanes>;

  /// Two adjacent floats, in each pair of lanes.
  LOOMTILE_INLINE static vector broadcast_pair(const float* from) {
    std::uint64_t pair = 0;
    __builtin_memcpy(&pair, from, sizeof pair);
    return with_bits_of<vector>(typename compiler_vector<std::uint64_t, Lanes>::type{} + pair);
  }

  /// The sum of each pair of lanes, of `low` and then of `high`.
  LOOMTILE_INLINE static vector pair_sums(vector low, vector high) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) LOOMTILE_INLINE {
      return vector::of(__builtin_shufflevector(low.native, high.native, (2 * Lane)...)) +
             vector::of(__builtin_shufflevector(low.native, high.native, (2 * Lane + 1)...));
    }(std::make_integer_sequence<int, 2 * Lanes>{});
  }

  LOOMTILE_INLINE static vector joined(half low, half high) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) LOOMTILE_INLINE {
      return vector::of(__builtin_shufflevector(low.native, high.native, Lane...));
    }(std::make_integer_sequence<int, 2 * Lanes>{});
  }

  template <int Which>
  LOOMTILE_INLINE static half half_of(vector both) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) LOOMTILE_INLINE {
      return half::of(__builtin_shufflevector(both.native, both.native, (Which * Lanes + Lane)...));
    }(std::make_integer_sequence<int, Lanes>{});
  }
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
