// The register tile: the block of the output whose sums a micro-kernel holds in registers.
#pragma once

#include "loomtile/core/config.hpp"
#include "loomtile/schedule/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A schedule may ask for a tile that spills, up to this many vectors.
inline constexpr int max_tile_vectors = 64;

/// The most rows of a window that depthwise_rows.hpp takes at once.
inline constexpr int most_pass_depth = 3;

/// More spare channels than any tile can have.
inline constexpr int any_spare = 1 << 16;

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

/// Whether the bytes of a position's channels are whole registers.
constexpr bool fills_byte_vectors(const tile_shape& tile) {
  return tile.axis == dim::c && tile.nr % 4 == 0;
}

/// Calls `visit(m, n)` for each vector of a tile, with the loops unrolled.
template <int Mr, int Nr>
LOOMTILE_INLINE inline void for_each_vector(auto visit) {
  LOOMTILE_UNROLLED
  for (int m = 0; m < Mr; ++m) {
    LOOMTILE_UNROLLED
    for (int n = 0; n < Nr; ++n) visit(m, n);
  }
}

/// The same, but along the width a channel at a time, so that what is broadcast for one channel
/// holds a register only briefly.
template <tile_shape Tile>
LOOMTILE_INLINE inline void for_each_vector(auto visit) {
  if constexpr (Tile.axis == dim::w) {
    for_each_vector<Tile.nr, Tile.mr>([&](int n, int m) LOOMTILE_INLINE { visit(m, n); });
  } else {
    for_each_vector<Tile.mr, Tile.nr>(visit);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
