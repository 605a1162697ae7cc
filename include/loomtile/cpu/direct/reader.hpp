// The reader puts a band of input rows into the form that a core wants: with its padding in place,
// and with the cells of one vector adjacent. So no inner loop tests for a border or minds a stride.
#pragma once

#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/plan/sweep.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Where the cells of a band lie. Columns are dealt out to `phases` sub-rows in turn, which makes
/// the cells that neighbouring outputs need adjacent, whatever the strides of window and pool.
struct band_format {
  index_t row = 0;
  index_t channel = 0;
  index_t column = 0;  ///< within a phase
  index_t phases = 1;
  index_t phase = 0;

  constexpr index_t column_offset(index_t cell) const {
    return phases == 1 ? cell * column : cell % phases * phase + cell / phases * column;
  }
};

constexpr band_format channels_last_band(index_t channels, const sweep& columns, index_t outputs) {
  return {.row = capped_product(columns.span(outputs), channels), .channel = 1, .column = channels};
}

/// Every phase holds at least one whole vector from each of its taps.
constexpr band_format planar_band(index_t channels, const sweep& columns, index_t lanes) {
  const index_t phases = columns.pitch();
  const index_t length = max_of(columns.outputs, lanes) + (columns.reach() - 1) / phases;
  // An odd number of cache lines spreads the channels over all the cache's sets.
  const index_t channel = (ceil_div(min_of(phases, columns.reach()) * length, 16) | 1) * 16;
  return {.row = capped_product(channel, channels),
          .channel = channel,
          .column = 1,
          .phases = phases,
          .phase = length};
}

/// What to read: rows of one item of the batch, counted from the start of the padding.
struct band_request {
  const image& source;
  const sweep& rows;
  const sweep& columns;
  index_t channels;
  float padding;
  index_t item;
  index_t first_row;
  index_t row_count;
  index_t first_column = 0;  ///< for channels last; the format says how many
};

/// Moves of a few vectors, where a call to memcpy would cost more than the work.
template <class V>
struct cell_mover {
  /// The last vector overlaps the one before it.
  LOOMTILE_INLINE static void by_vectors(index_t count, auto move) {
    LOOMTILE_PLAIN_LOOP
    for (index_t i = 0; i < count - V::lanes; i += V::lanes) move(i);
    move(count - V::lanes);
  }

  /// For at least one vector.
  LOOMTILE_INLINE static void fill_long(float* to, index_t count, float value) {
    by_vectors(count, [&](index_t i) LOOMTILE_INLINE { V(value).store(to + i); });
  }

  LOOMTILE_INLINE static void fill(float* to, index_t count, float value) {
    if (count >= V::lanes) {
      fill_long(to, count, value);
    } else if (count > 0) {
      V(value).store_first(to, static_cast<int>(count));
    }
  }

  /// `count` lines, each some way after the one before, on both sides of a move.
  struct lines {
    float* to;
    index_t to_step;
    const float* from;
    index_t from_step;
    index_t count;

    LOOMTILE_INLINE void for_each(auto move) const {
      for (index_t i = 0; i < count; ++i) move(to + i * to_step, from + i * from_step);
    }
  };

  /// Makes `count` elements of each line adjacent. `owns_gaps` says that the elements between them
  /// belong to the tensor too.
  LOOMTILE_INLINE static void gather(lines all, index_t stride, index_t count,
                                     bool owns_gaps = false) {
    if (count >= V::lanes && stride == 1) {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        by_vectors(count, [&](index_t i) LOOMTILE_INLINE { V::load(from + i).store(to + i); });
      });
    } else if (count >= V::lanes && stride == 2 && owns_gaps) {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        by_vectors(count, [&](index_t i) LOOMTILE_INLINE {
          V::load_every_second(from + 2 * i).store(to + i);
        });
      });
    } else if (V::has_masks && (stride == 1 || (stride == 2 && owns_gaps))) {
      const auto lanes = static_cast<int>(count);
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        (stride == 1 ? V::load_first(from, lanes) : V::load_every_second(from, lanes))
            .store_first(to, lanes);
      });
    } else {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        LOOMTILE_PLAIN_LOOP
        for (index_t i = 0; i < count; ++i) to[i] = from[i * stride];
      });
    }
  }

  /// From `rows` rows of `columns` to the reverse, both at least four, in overlapping squares.
  LOOMTILE_INLINE static void transpose(float* to, index_t to_stride, const float* from,
                                        index_t from_stride, index_t rows, index_t columns) {
    for (index_t i = 0; i < rows; i += 4) {
      const index_t row = min_of(i, rows - 4);
      LOOMTILE_PLAIN_LOOP
      for (index_t j = 0; j < columns; j += 4) {
        const index_t column = min_of(j, columns - 4);
        V::transpose_square(from + row * from_stride + column, from_stride,
                            to + column * to_stride + row, to_stride);
      }
    }
  }
};

/// Cells `[begin, end)` of a line come from the image, the first from its cell `source`.
struct inside_part {
  index_t begin, end, source;
};

/// For the line of `length` cells that holds every `step`-th one from `first`.
constexpr inside_part part_inside(const placed_slide& axis, index_t first, index_t step,
                                  index_t length) {
  const index_t lead = axis.before - first;
  const index_t begin = min_of(length, ceil_div(max_of(lead, 0), step));
  const index_t end = min_of(length, ceil_div(max_of(lead + axis.extent, 0), step));
  return {begin, end, begin * step - lead};
}

template <class V>
LOOMTILE_PLAIN_FUNCTION void read_planar(const band_request& request, const band_format format,
                                         float* band) {
  using move = cell_mover<V>;
  const image source = request.source;
  const inside_part rows =
      part_inside(request.rows.window, request.first_row, 1, request.row_count);
  const index_t phases = min_of(format.phases, request.columns.reach());
  for (index_t phase = 0; phase < phases; ++phase) {
    const inside_part part =
        part_inside(request.columns.window, phase, format.phases, format.phase);
    const bool is_padded =
        part.end - part.begin < format.phase || rows.end - rows.begin < request.row_count;
    for (index_t channel = 0; channel < request.channels; ++channel) {
      float* const first = band + channel * format.channel + phase * format.phase;
      // A sub-row is at least a vector long. What these fills overrun is overwritten next.
      for (index_t row = 0; is_padded && row < request.row_count; ++row) {
        const index_t left =
            row < rows.begin || row >= rows.end ? format.phase : max_of(part.begin, V::lanes);
        const index_t right = max_of(format.phase - part.end, V::lanes);
        move::fill_long(first + row * format.row, left, request.padding);
        move::fill_long(first + row * format.row + format.phase - right, right, request.padding);
      }
      if (rows.begin == rows.end || part.begin == part.end) continue;
      move::gather({first + rows.begin * format.row + part.begin, format.row,
                    source.at(request.item, channel, rows.source, part.source), source.h,
                    rows.end - rows.begin},
                   source.w * format.phases, part.end - part.begin, source.w == 1);
    }
  }
}

template <class V>
LOOMTILE_NOINLINE void read_channels_last(const band_request& request, const band_format format,
                                          float* band) {
  using move = cell_mover<V>;
  const image source = request.source;
  const index_t channels = request.channels;
  const index_t length = format.row / channels;
  const inside_part part = part_inside(request.columns.window, request.first_column, 1, length);
  const index_t count = part.end - part.begin;
  index_t row = request.first_row - request.rows.window.before;
  for (index_t left = request.row_count; left > 0; --left, ++row, band += format.row) {
    if (!request.rows.window.inside(row) || count == 0) {
      move::fill(band, format.row, request.padding);
      continue;
    }
    move::fill(band, part.begin * channels, request.padding);
    move::fill(band + part.end * channels, (length - part.end) * channels, request.padding);
    float* to = band + part.begin * channels;
    const float* from = source.at(request.item, 0, row, part.source);
    if ((source.c == 1 || channels == 1) && source.w == channels) {
      move::gather({to, 0, from, 0, 1}, 1, count * channels);
    } else if (source.c == 1 || count == 1) {
      move::gather({to, channels, from, source.w, count}, source.c, channels);
    } else if (source.w == 1 && channels >= 4 && count >= 4) {
      move::transpose(to, channels, from, source.c, channels, count);
    } else if (source.w == 1 && channels == 3 && count >= V::lanes) {
      move::by_vectors(count, [&](index_t x) LOOMTILE_INLINE {
        V::interleave_three(from + x, source.c, to + 3 * x);
      });
    } else {
      for (index_t channel = 0; channel < channels; ++channel) {
        LOOMTILE_PLAIN_LOOP
        for (index_t x = 0; x < count; ++x)
          to[x * channels + channel] = from[x * source.w + channel * source.c];
      }
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
