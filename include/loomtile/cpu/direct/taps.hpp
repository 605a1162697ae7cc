// The lists of taps that tell a micro-kernel where a window's inputs lie in a band.
#pragma once

#include "loomtile/cpu/direct/layout.hpp"
#include "loomtile/cpu/tile/long_sums.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The terms that one tap stands for. With vectors along the channels those are a pixel's, or a
/// whole row of the window's if its pixels are adjacent. A sum in parts always takes the same runs,
/// since they decide its rounding.
constexpr index_t run_of(const direct_layout& layout, const band_format& format, bool in_parts) {
  if (layout.along_width() || layout.per_channel) return 1;
  if (in_parts) return run_in_parts(layout.group_terms);
  const slide& columns = layout.columns.window;
  const bool joins_pixels = columns.dilation == 1 && format.column == layout.group_terms;
  return layout.group_terms * (joins_pixels ? columns.size : 1);
}

/// The room for the lists, whatever the band's format.
constexpr index_t tap_bytes(const direct_layout& layout, bool in_parts) {
  const index_t pixels = index_t{layout.rows.window.size} * layout.columns.window.size;
  const index_t taps = layout.along_width() ? layout.terms
                       : in_parts           ? layout.terms / run_in_parts(layout.group_terms)
                                            : pixels;
  return round_up(taps * layout.columns.pool.size * index_t{sizeof(index_t)}, buffer_alignment);
}

/// Writes a list for each column of the pool's window, in bytes and in the order of the packed
/// weights. Returns the length of each.
LOOMTILE_PLAIN_FUNCTION inline index_t list_taps(const direct_layout& layout,
                                                 const band_format& format, index_t run,
                                                 index_t term_size, index_t* tap) {
  const slide rows = layout.rows.window;
  const slide columns = layout.columns.window;
  const bool along_width = layout.along_width();
  const index_t pixel_terms = along_width ? 1 : layout.group_terms;
  const index_t pixels_in_run = run > pixel_terms ? columns.size : 1;
  const index_t* first = tap;
  for (index_t member = 0; member < layout.columns.pool.size; ++member) {
    first = tap;
    for (index_t j = 0; j < columns.size; j += pixels_in_run) {
      const index_t column =
          format.column_offset(layout.columns.member(member) + j * columns.dilation);
      for (index_t term = 0; term < pixel_terms; term += run) *tap++ = (column + term) * term_size;
    }
    // Each further row repeats the one before it, and so does each further channel.
    const auto repeat = [&](index_t times, index_t stride) {
      LOOMTILE_PLAIN_LOOP
      for (index_t i = 0, count = (tap - first) * (times - 1); i < count; ++i)
        *tap++ = first[i] + stride * term_size;
    };
    repeat(rows.size, rows.dilation * format.row);
    if (along_width) repeat(layout.group_terms, format.channel);
  }
  return tap - first;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
