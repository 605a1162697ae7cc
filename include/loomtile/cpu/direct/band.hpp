// A band is some rows of the input, in the form that a micro-kernel wants: with its padding in
// place, and with the elements of one vector adjacent. So no inner loop tests for a border or minds
// a stride.
#pragma once

#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/simd/copy_matrix.hpp"
#include "loomtile/plan/sweep.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The strides of a band, in terms. Columns are dealt out to `phases` sub-rows in turn, which makes
/// the inputs of neighbouring outputs adjacent, whatever the strides of window and pool.
struct band_format {
  index_t row = 0;
  index_t channel = 0;
  index_t column = 0;  ///< within a phase
  index_t phases = 1;
  index_t phase = 0;

  constexpr index_t column_offset(index_t place) const {
    return phases == 1 ? place * column : place % phases * phase + place / phases * column;
  }
};

constexpr band_format channels_last_band(index_t channels, const sweep& columns, index_t outputs) {
  return {.row = capped_product(columns.span(outputs), channels), .channel = 1, .column = channels};
}

/// Every phase holds at least one whole vector from each of its taps.
constexpr band_format planar_band(index_t channels, const sweep& columns, index_t outputs,
                                  index_t lanes) {
  const index_t phases = columns.pitch();
  const index_t length = max_of(outputs, lanes) + (columns.reach() - 1) / phases;
  // An odd number of cache lines spreads the channels, and the rows, over all the cache's sets.
  const index_t channel = (ceil_div(min_of(phases, columns.reach()) * length, 16) | 1) * 16;
  return {.row = capped_product(channel, channels) | 16,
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
  matrix_copy copy;  ///< for the band's terms
  index_t item;
  index_t first_row;
  index_t row_count;
  index_t first_column = 0;  ///< the format says how many
  index_t groups = 1;        ///< for bytes, whose packed terms never span two
};

/// An axis that ends with the last input of `outputs`. A reader takes what follows for padding, and
/// so never touches it.
constexpr sweep ending_with(sweep axis, interval outputs) {
  axis.window.extent = max_of(min_of(axis.window.extent, axis.inputs_for(outputs).end), 0);
  return axis;
}

/// Copies the rows that are asked for into a band.
using band_reader = void (*)(const band_request&, const band_format&, void* band);

/// Elements `begin` to `end` of a line come from the image, the first from its index `source`.
struct inside_part {
  index_t begin, end, source;
};

/// For a line of `length` elements that holds every `step`-th one from `first`.
constexpr inside_part part_inside(const placed_slide& axis, index_t first, index_t step,
                                  index_t length) {
  const index_t lead = axis.before - first;
  const index_t begin = min_of(length, ceil_div(max_of(lead, 0), step));
  const index_t end = min_of(length, ceil_div(max_of(lead + axis.extent, 0), step));
  return {begin, end, begin * step - lead};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
