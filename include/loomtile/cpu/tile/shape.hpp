// The register tile: the block of the output whose sums a micro-kernel holds in registers.
#pragma once

#include "loomtile/core/config.hpp"
#include "loomtile/schedule/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A schedule may ask for a tile that spills, up to this many vectors.
inline constexpr int max_tile_vectors = 64;

/// MR positions by NR vectors for each.
///
/// With vectors along `dim::c`, a position is one pixel, and its NR vectors hold consecutive
/// channels. Along `dim::w`, a position is a run of pixels in a row, with a vector for each of NR
/// channels.
struct tile_shape {
  dim axis = dim::c;
  int lanes = 0;
  int mr = 1;
  int nr = 1;

  constexpr int size() const { return mr * nr; }
  constexpr int columns_per_position() const { return axis == dim::w ? lanes : 1; }
  constexpr int channels_per_vector() const { return axis == dim::c ? lanes : 1; }
  constexpr int channels() const { return nr * channels_per_vector(); }
  constexpr index_t bytes() const { return index_t{size()} * lanes * index_t{sizeof(float)}; }
};

/// The same address, of which the compiler then knows nothing. It would otherwise work out each
/// offset of an unrolled loop ahead, and run out of registers for them.
template <class T>
LOOMTILE_INLINE inline T* address_barrier(T* address) {
  asm("" : "+r"(address));
  return address;
}

/// Makes the compiler read from memory again what it read before, and not hold it in a register.
LOOMTILE_INLINE inline void memory_barrier() { asm volatile("" ::: "memory"); }

/// Calls `visit(m, n)` for each vector of a tile, with the loops unrolled.
template <int MR, int NR>
LOOMTILE_INLINE inline void for_each_vector(auto visit) {
  LOOMTILE_UNROLLED
  for (int m = 0; m < MR; ++m) {
    LOOMTILE_UNROLLED
    for (int n = 0; n < NR; ++n) visit(m, n);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
