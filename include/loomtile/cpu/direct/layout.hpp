// The direct core's bookkeeping: channel blocks, packed weights, bands and tap lists. None of it
// depends on the epilogue, so all kernels share this code.
#pragma once

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/direct/reader.hpp"
#include "loomtile/cpu/micro_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether each output channel reads only the input channel of the same index.
constexpr bool keeps_channels(pattern form, index_t inputs, index_t outputs, index_t groups) {
  return form == pattern::pooling || (groups > 1 && groups == inputs && groups == outputs);
}

/// The cells of one pixel. A cell never spans two groups.
constexpr index_t cells_for(index_t channels, index_t groups, atom_kind atom) {
  return atom == atom_kind::floats ? channels
                                   : groups * ceil_div(channels / groups, channels_in(atom));
}

/// The output channels of one register tile. A block never spans two groups.
struct channel_block {
  index_t first = 0;
  index_t group_end = 0;
  index_t input_offset = 0;
  const float* weights = nullptr;
};

struct direct_layout {
  tile_shape tile;
  int lanes = 0;
  bool per_channel = false;
  index_t groups = 1;  ///< 1 where `per_channel`
  index_t input_channels = 0;
  index_t output_channels = 0;
  sweep rows;
  sweep columns;
  /// With an integer atom, `input_channels` counts cells of several, and a block's weights follow
  /// two rows of i32.
  atom_kind atom = atom_kind::floats;
  /// Cells are the input's own bytes, and a block's weights follow a row that its sums start from.
  bool has_byte_cells = false;

  constexpr bool along_width() const { return tile.axis == dim::w; }
  constexpr index_t block_channels() const { return tile.slots * (along_width() ? 1 : lanes); }
  constexpr index_t group_inputs() const { return per_channel ? 1 : input_channels / groups; }
  constexpr index_t group_outputs() const { return output_channels / groups; }
  constexpr index_t block_count() const {
    return groups * ceil_div(group_outputs(), block_channels());
  }
  /// The cells that one value of the core needs.
  constexpr index_t cells() const {
    return group_inputs() * rows.window.size * columns.window.size;
  }
  /// In floats.
  constexpr index_t block_weights() const {
    return atom == atom_kind::floats ? (cells() + (has_byte_cells ? 1 : 0)) * block_channels()
                                     : block_channels() * (8 + cells() * channels_in(atom)) / 4;
  }
  LOOMTILE_PLAIN_FUNCTION constexpr index_t packed_bytes() const {
    return block_count() * block_weights() * index_t{sizeof(float)};
  }
  constexpr index_t taps_per_member() const { return cells() / tile.run; }

  /// Whether a run of adjacent cells goes on from one pixel's channels into the next one's.
  constexpr bool runs_cross_pixels() const {
    return !along_width() && group_inputs() % tile.run != 0;
  }

  /// For `width` output columns. Only a band with channels last can be narrower than the output.
  LOOMTILE_PLAIN_FUNCTION constexpr band_format copied_format(index_t width) const {
    return along_width() ? planar_band(input_channels, columns, lanes)
                         : channels_last_band(input_channels, columns, width);
  }

  /// Whether, but for padding, the input is as the reader would make it, and no vector would
  /// overrun it. A band of rows has the kernel's scratch memory after it.
  constexpr bool can_read_in_place(const image& input, bool is_band) const {
    if (per_channel && output_channels % block_channels() != 0 && (along_width() || !is_band))
      return false;
    if (!along_width()) {
      return (input.c == 1 || input_channels == 1) &&
             (!runs_cross_pixels() || input.w == input_channels);
    }
    // Many channels a multiple of 1 kB apart would all fall into a few sets of the cache.
    const bool conflicts = group_inputs() > 4 && input.c % 256 == 0;
    return input.w == 1 && columns.pitch() == 1 && columns.outputs >= lanes && !conflicts;
  }

  /// Where a cell is used for little work, copying it shows. A wide image is then read in place but
  /// for its border, whose narrow sides cost more for each output.
  constexpr bool copies_only_border(index_t l1_bytes) const {
    const index_t width = columns.interior().size();
    return (rows.meets_padding({0, rows.outputs}) || width < columns.outputs) &&
           (per_channel ? width >= 24 : width >= 96 && packed_bytes() <= l1_bytes / 4);
  }

  /// Bands are as tall as the cache allows. Each reads all the weights, so large weights get taller
  /// ones.
  constexpr index_t band_budget(index_t l2_bytes) const {
    return max_of(l2_bytes / 4, min_of(packed_bytes() / 2, 4 * l2_bytes)) / index_t{sizeof(float)};
  }

  /// The cells of a band. `fixed_rows` is a schedule's tile, or zero.
  LOOMTILE_PLAIN_FUNCTION constexpr index_t band_capacity(index_t fixed_rows,
                                                          index_t l2_bytes) const {
    const index_t row = copied_format(columns.outputs).row;
    const auto cells_of = [&](index_t outputs) { return capped_product(rows.span(outputs), row); };
    const index_t wanted = fixed_rows > 0 ? cells_of(min_of(fixed_rows, rows.outputs))
                                          : max_of(band_budget(l2_bytes), cells_of(1));
    return min_of(wanted, cells_of(rows.outputs));
  }

  /// The output rows of a band, where `total` are wanted and an input row is `row_size` floats.
  constexpr index_t band_rows(index_t total, index_t row_size, index_t fixed_rows,
                              index_t l2_bytes) const {
    if (fixed_rows > 0) return min_of(fixed_rows, total);
    if (rows.span(total) * row_size <= l2_bytes / 4 / index_t{sizeof(float)}) return total;
    const index_t input_rows = band_capacity(0, l2_bytes) / row_size;
    const index_t most = (input_rows - rows.reach()) / rows.pitch() + 1;
    return ceil_div(total, ceil_div(total, most));
  }

  /// The cells after a band that the slots of a last, partial block may read.
  constexpr index_t band_slack() const {
    return per_channel ? block_channels() * copied_format(columns.outputs).channel : 0;
  }

  LOOMTILE_PLAIN_FUNCTION constexpr index_t tap_bytes() const {
    return round_up(taps_per_member() * columns.pool.size * index_t{sizeof(index_t)},
                    buffer_alignment);
  }
};

/// Writes a list of taps for each column of the pool's window, in the order of the packed weights.
LOOMTILE_PLAIN_FUNCTION inline void list_taps(const direct_layout& layout,
                                              const band_format& format, index_t* tap) {
  const slide rows = layout.rows.window;
  const slide columns = layout.columns.window;
  const index_t channels = layout.group_inputs();
  const int run = layout.tile.run;
  for (index_t member = 0; member < layout.columns.pool.size; ++member) {
    const auto cell = [&](index_t i, index_t j) {
      return i * rows.dilation * format.row +
             format.column_offset(layout.columns.member(member) + j * columns.dilation);
    };
    const index_t* const first = tap;
    if (layout.along_width()) {
      for (index_t i = 0; i < rows.size; ++i) {
        for (index_t j = 0; j < columns.size; j += run) *tap++ = cell(i, j);
      }
      for (index_t i = 0, count = (tap - first) * (channels - 1); i < count; ++i)
        *tap++ = first[i] + format.channel;
      continue;
    }
    const index_t pixels = layout.runs_cross_pixels() ? columns.size : 1;
    for (index_t i = 0; i < rows.size; ++i) {
      for (index_t j = 0; j < columns.size; j += pixels) {
        for (index_t k = 0; k < pixels * channels; k += run) *tap++ = cell(i, j) + k;
      }
    }
  }
}

/// Lays O, C, H, W weights out by block, cell and channel, with zeros for a block's spare channels.
LOOMTILE_COMPACT inline void pack_weights(const direct_layout& layout, const image& weights,
                                          float* to) {
  const index_t height = layout.rows.window.size;
  const index_t width = layout.columns.window.size;
  const index_t channels = layout.group_inputs();
  const index_t block = layout.block_channels();
  for (index_t group = 0; group < layout.groups; ++group) {
    const index_t end = (group + 1) * layout.group_outputs();
    for (index_t first = group * layout.group_outputs(); first < end; first += block) {
      for (index_t cell = 0; cell < layout.cells(); ++cell) {
        const index_t channel = layout.along_width() ? cell / (height * width) : cell % channels;
        const index_t pixel = layout.along_width() ? cell % (height * width) : cell / channels;
        const float* from = weights.at(first, channel, pixel / width, pixel % width);
        for (index_t i = 0; i < block; ++i) *to++ = first + i < end ? from[i * weights.n] : 0.0F;
      }
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
