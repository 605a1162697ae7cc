// Vectors of 16 bytes as two halves, whatever their lanes hold.
#pragma once

#include <cstdint>

#include "loomtile/core/half.hpp"
#include "loomtile/cpu/simd/instructions.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

#if defined(LOOMTILE_USES_XSIMD)
using two_halves [[gnu::vector_size(16)]] = std::uint64_t;
#else
using two_halves = std::uint64_t[2];
#endif

/// From eight bytes at each address.
template <class V>
LOOMTILE_INLINE inline V load_halves(const void* low, const void* high) {
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  __builtin_memcpy(&first, low, sizeof first);
  __builtin_memcpy(&second, high, sizeof second);
  const two_halves both{first, second};
  return with_bits_of<V>(both);
}

/// That half of `a`, and then the same half of `b`.
template <int Half, class V>
LOOMTILE_INLINE inline V join_halves(V a, V b) {
  two_halves first;
  two_halves second;
  __builtin_memcpy(&first, &a, sizeof first);
  __builtin_memcpy(&second, &b, sizeof second);
  const two_halves both{first[Half], second[Half]};
  return with_bits_of<V>(both);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
