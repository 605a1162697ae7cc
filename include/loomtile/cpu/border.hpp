// Borders for the tuned cores. A core copies the inputs that meet its padding to a buffer anyway,
// and there a border only changes what the padding holds.
#pragma once

#include <cstddef>

#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/tile/copy_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Some indices of a padded axis whose elements lie evenly in the axis itself: from `source` on,
/// `step` apart.
struct border_run {
  /// The longest from `first` to at most `end`.
  LOOMTILE_NOINLINE border_run(border_kind border, index_t extent, index_t first, index_t end)
      : is_inside(first >= 0 && first < extent), source(first) {
    index_t length = first < 0 ? -first : is_inside ? extent - first : end - first;
    if (!is_inside) {
      source = border_source(border, first, extent);
      if (border != border_kind::wrap && length > 1)
        step = border_source(border, first + 1, extent) - source;
      if (step != 0) length = min_of(length, step > 0 ? extent - source : source + 1);
    }
    indices = {first, min_of(first + length, end)};
  }

  /// The part of the axis that it reads.
  interval sources() const {
    const index_t last = source + (indices.size() - 1) * step;
    return {min_of(source, last), max_of(source, last) + 1};
  }

  bool is_inside;
  index_t source;
  index_t step = 1;
  interval indices;
};

/// Some rows and columns of a padded image, counted from the image's own first.
struct padded_part {
  /// Calls `visit(run of rows, run of columns)` for all that lies outside the image.
  void for_each_outside(border_kind border, auto visit) const {
    for (index_t row = rows.begin; row < rows.end;) {
      const border_run down(border, height, row, rows.end);
      for (index_t column = columns.begin; column < columns.end;) {
        const border_run across(border, width, column, columns.end);
        if (!down.is_inside || !across.is_inside) visit(down, across);
        column = across.indices.end;
      }
      row = down.indices.end;
    }
  }

  index_t height;  ///< this and `width`: of the image
  index_t width;
  interval rows;
  interval columns;
};

/// A buffer that holds a `padded_part` of some items, and the image that it was copied from.
struct bordered_band {
  /// Writes one part of the border. `from` starts at the element that goes first.
  LOOMTILE_NOINLINE void write(const border_run& down, const border_run& across,
                               const image& from) const {
    const bool is_planar = band.c > band.w;
    const auto in_phase = [&](index_t count) { return phases == 1 ? count : count / phases; };
    for (index_t first = 0; first < min_of(phases, across.indices.size()); ++first) {
      const index_t place = across.indices.begin + first - part.columns.begin;
      const index_t phase = place - in_phase(place) * phases;
      if (phase >= kept_phases) continue;
      axes_copy axes;
      axes.add(lanes, 1, lane_stride);
      if (!is_planar) axes.add(channels, band.c, from.c);
      axes.add(1 + in_phase(across.indices.size() - first - 1), band.w,
               from.w * across.step * phases);
      axes.add(down.indices.size(), band.h, from.h * down.step);
      if (is_planar) axes.add(channels, band.c, from.c);
      axes.add(items, band.n, from.n);
      std::byte* const to =
          band.bytes_at(size, 0, down.indices.begin - part.rows.begin, in_phase(place));
      axes.run(copy, size, to + phase * phase_stride * size,
               from.bytes_at(size, 0, 0, first * across.step), false);
    }
  }

  padded_part part;
  image band;    ///< from the part's first element
  image source;  ///< from the first item
  index_t items;
  index_t channels;
  index_t size;  ///< of an element
  matrix_copy copy;
  index_t phases = 1;  ///< as in `band_format`; only the first `kept_phases` are in the band
  index_t kept_phases = 1;
  index_t phase_stride = 0;
  index_t lanes =
      1;  ///< adjacent elements of the band, which are `lane_stride` apart in the source
  index_t lane_stride = 0;
};

/// Writes a border that repeats the image into the padding of a band.
inline void write_border(border_kind border, const bordered_band& to) {
  to.part.for_each_outside(border, [&](const border_run& down, const border_run& across) {
    image from = to.source;
    from.data = from.bytes_at(to.size, 0, down.source, across.source);
    to.write(down, across, from);
  });
}

/// What a border of elements `T` holds, unless it repeats the image.
template <class T>
float border_constant_of(const step_call& call) {
  const int node = call.links->border_constant;
  return node < 0 ? 0.0F : static_cast<float>(*static_cast<const T*>(call.tensors[node].data));
}

using border_writer = void (*)(border_kind, const bordered_band&);

/// Null for a constant, so that a program has this code only if it needs it.
constexpr border_writer border_writer_for(border_kind border) {
  return border == border_kind::constant ? nullptr : &write_border;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
