// The window core's loop: register tiles along flat rows, with an element-wise program inline.
#pragma once

#include "loomtile/cpu/window/row_operands.hpp"
#include "loomtile/cpu/window/store_result.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Stores `Epilogue` of `Tile`'s values as elements of type `T`. `Source` is its `row_operands`,
/// perhaps `with_companion`. The last tile of a row, and the last row of tiles, overlap those
/// before them.
template <class Tile, class T, class Epilogue, class Source>
[[gnu::flatten]] LOOMTILE_KERNEL void row_loop(const row_block& block) {
  using vector = typename Tile::vector;
  constexpr index_t step = index_t{Tile::period} * vector::lanes;
  Tile tile(block);
  Source operands(block);
  const index_t rows = block.rows;
  const index_t last = block.length - step;
  for (index_t row = 0; row < rows; row += Tile::rows) {
    const index_t top = min_of(row, rows - Tile::rows);
    tile.start_row(top);
    operands.start_row(top);
    std::byte* const output = block.output.row(top);
    LOOMTILE_PLAIN_LOOP
    for (index_t at = 0;; at += step) {
      if (__builtin_expect(at > last, 0)) {
        if (at == last + step) break;
        at = last;
      }
      LOOMTILE_PLAIN_LOOP
      for (int phase = 0; phase < Tile::period; ++phase) {
        const index_t element = at + index_t{phase} * vector::lanes;
        vector values[Tile::rows];
        tile.compute(values, element, phase);
        operands.start_tile(tile, element, phase);
        std::byte* to = output + element * index_t{sizeof(T)};
        LOOMTILE_UNROLLED
        for (int i = 0; i < Tile::rows; ++i) {
          if (i > 0) operands.move_down(), to = address_barrier(to + block.output.stride);
          store_result(Epilogue{}, operands, reinterpret_cast<T*>(to), values[i]);
        }
      }
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
