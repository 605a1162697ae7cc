// What the window core's search, driver and loops agree on.
//
// The core sees a row as one flat run of elements: the columns of one channel, or the columns of an
// interleaved image with all their channels. The taps of a window are then a fixed distance apart,
// and every vector is a plain load.
#pragma once

#include <cstddef>
#include <cstdint>

#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The loop over a larger window's columns stays a loop.
inline constexpr int most_unrolled_taps = 25;

/// A window without its padding, which is the driver's business, and the vectors that slide it.
struct window_shape {
  slide rows;
  slide columns;
  int channels = 1;  ///< that are interleaved in a row
  int lanes = 0;
  int tile_rows = 1;   ///< a register tile is one vector of each of these
  int byte_terms = 0;  ///< the lanes that a row's taps take in byte_tile.hpp, if that may be used

  /// After this many vectors, each lane holds the same channel again.
  constexpr int period() const { return lanes % channels == 0 ? 1 : channels; }
  /// The columns in those vectors, which are the fewest that a loop can compute.
  constexpr index_t tile_columns() const { return index_t{lanes} * period() / channels; }
  constexpr int taps() const { return rows.size * columns.size; }
  constexpr bool is_unrolled() const { return taps() <= most_unrolled_taps; }
  /// The input rows of a tile.
  constexpr int lines() const { return (tile_rows - 1) * rows.stride + rows.size; }
  /// The elements from a window's first column to its last, without dilation.
  constexpr int halo() const { return (columns.size - 1) * channels; }
  constexpr int halo_vectors() const { return (halo() + lanes - 1) / lanes; }
  /// With those terms for its columns.
  constexpr window_shape in_byte_terms() const {
    return {rows, {byte_terms}, channels, lanes, tile_rows};
  }
};

/// Flat rows.
struct row_cursor {
  std::byte* first;
  index_t stride;  ///< in bytes

  LOOMTILE_INLINE std::byte* row(index_t index) const { return first + index * stride; }
};

/// A rectangle of outputs, at least as large as a register tile, as a loop is given it.
struct row_block {
  index_t rows;
  index_t length;             ///< of a row, in elements
  row_cursor input;           ///< from the first tap of the first window, with any padding in place
  const row_cursor* sources;  ///< the same, or the operands of a prologue that the tile computes
  index_t phase_stride;       ///< in elements, where the window has a stride along the rows
  const float* weights;
  std::uint32_t used_taps;
  const float* row_counts;  ///< a mean's divisor is the product of these two
  const float* column_counts;
  index_t count_mask;  ///< for their indices: zero where all windows are whole, and else all ones
  row_cursor output;
  row_cursor operands[max_epilogue_operands];
  const row_block* companions[max_window_companions];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
