// The `band_reader`s for floats.
#pragma once

#include "loomtile/cpu/direct/band.hpp"
#include "loomtile/cpu/simd/moves.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For vectors along the width: each row holds a sub-row for each channel and phase. `IsHalved`
/// says whether the band has two phases.
template <class V, bool IsHalved>
LOOMTILE_PLAIN_FUNCTION void read_planar(const band_request& request, const band_format& given,
                                         void* memory) {
  using move = vector_moves<V>;
  const band_format format = given;  // a local copy cannot alias the stores
  auto* band = static_cast<float*>(memory);
  const image source = request.source;
  const float padding = request.padding;
  const inside_part rows =
      part_inside(request.rows.window, request.first_row, 1, request.row_count);
  const index_t phases = min_of(format.phases, request.columns.reach());
  for (index_t phase = 0; phase < phases; ++phase) {
    const inside_part part = part_inside(request.columns.window, request.first_column + phase,
                                         format.phases, format.phase);
    const index_t count = part.end - part.begin;
    const bool has_inputs = rows.begin < rows.end && count > 0;
    // Planes with a small stride are the usual case, and often too small to be worth a call.
    const bool is_inline = source.w == 1 && (IsHalved || format.phases == 1);
    for (index_t channel = 0; channel < request.channels; ++channel) {
      float* const first = band + channel * format.channel + phase * format.phase;
      // Padding comes first, in whole vectors, since the inputs overwrite what it overruns.
      const auto pad = [&](index_t begin, index_t end, index_t column, index_t length) {
        if (begin < end)
          move::fill_lines(first + begin * format.row + column, format.row, end - begin, length,
                           padding);
      };
      pad(0, rows.begin, 0, format.phase);
      pad(rows.end, request.row_count, 0, format.phase);
      const index_t right = max_of(format.phase - part.end, V::lanes);
      if (part.begin > 0) pad(rows.begin, rows.end, 0, max_of(part.begin, V::lanes));
      if (part.end < format.phase) pad(rows.begin, rows.end, format.phase - right, right);
      if (!is_inline || !has_inputs) continue;
      const typename move::lines lines{first + rows.begin * format.row + part.begin, format.row,
                                       source.at(request.item, channel, rows.source, part.source),
                                       source.h, rows.end - rows.begin};
      if constexpr (IsHalved) {
        move::copy_every_second(lines, count);
      } else {
        move::copy(lines, count);
      }
    }
    for (index_t row = rows.begin; !is_inline && has_inputs && row < rows.end; ++row) {
      request.copy({band + row * format.row + phase * format.phase + part.begin, format.channel, 1},
                   {source.at(request.item, 0, rows.source + row - rows.begin, part.source),
                    source.c, source.w * format.phases, source.w == 1},
                   request.channels, count);
    }
  }
}

/// For vectors along the channels: each row holds whole pixels.
template <class V>
LOOMTILE_NOINLINE void read_channels_last(const band_request& request, const band_format& given,
                                          void* memory) {
  using move = vector_moves<V>;
  const band_format format = given;  // a local copy cannot alias the stores
  auto* band = static_cast<float*>(memory);
  const image source = request.source;
  const index_t channels = request.channels;
  const index_t length = format.row / channels;
  const inside_part part = part_inside(request.columns.window, request.first_column, 1, length);
  const index_t count = part.end - part.begin;
  const inside_part rows =
      part_inside(request.rows.window, request.first_row, 1, count > 0 ? request.row_count : 0);
  move::fill(band, rows.begin * format.row, request.padding);
  move::fill(band + rows.end * format.row, (request.row_count - rows.end) * format.row,
             request.padding);
  if (rows.begin == rows.end) return;
  const typename move::lines lines{band + rows.begin * format.row + part.begin * channels,
                                   format.row, source.at(request.item, 0, rows.source, part.source),
                                   source.h, rows.end - rows.begin};
  const bool is_dense = (source.c == 1 || channels == 1) && source.w == channels;
  lines.for_each([&](float* to, float* from) LOOMTILE_INLINE {
    move::fill(to - part.begin * channels, part.begin * channels, request.padding);
    move::fill(to + count * channels, (length - part.end) * channels, request.padding);
    if (is_dense) {
      move::copy({to, 0, from, 0, 1}, count * channels);
    } else if (count > 1) {
      request.copy({to, channels, 1}, {from, source.w, source.c}, count, channels);
    }
  });
  // A single column is transposed as a whole.
  if (!is_dense && count == 1)
    request.copy(strided_matrix{lines.to, format.row, 1},
                 strided_matrix{lines.from, source.h, source.c}, lines.count, channels);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
