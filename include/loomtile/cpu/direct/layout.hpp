// The sizes of what the direct core works with: channel blocks, packed weights and bands. The
// planner and the driver both use them.
//
// A *term* is what one multiply-add takes of a pixel: one channel, or for bytes and bf16 a packed
// group of the atom's `depth` channels, which is as wide as a float. So bands and taps are alike
// for all types.
#pragma once

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/atoms/atom.hpp"
#include "loomtile/cpu/direct/band.hpp"
#include "loomtile/cpu/tile/shape.hpp"
#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether each output channel reads only the input channel of the same index.
constexpr bool keeps_channels(pattern form, index_t inputs, index_t outputs, index_t groups) {
  return form == pattern::pooling || (groups > 1 && groups == inputs && groups == outputs);
}

/// Whether rows fill so little of a vector that its lanes are better given to pieces.
constexpr bool is_narrow_row(index_t width, index_t lanes) { return 3 * width <= 2 * lanes; }

/// What a step's layout follows from, beside its extents.
struct direct_shape {
  tile_shape tile;
  window_spec window;
  window_spec pool;
  bool per_channel = false;
  index_t groups = 1;     ///< 1 where `per_channel`
  int depth = 1;          ///< the channels in a term
  int term_size = 4;      ///< the bytes of a term in a band; 1 where bytes are read as they are
  int weight_size = 4;    ///< the bytes of packed weights for one term and one output channel
  int terms_at_once = 1;  ///< that the inner loop takes, and that are adjacent in packed weights
  /// Of terms in a window: fewer than its rows, where a depthwise filter stacks those.
  int term_rows = 1;
  /// If it is not zero, terms run on from pixel to pixel, and a row of the window has so many. The
  /// band then has no terms, but single elements.
  int joined_terms = 0;
  /// A last block that would have more spare channels than this starts earlier instead, and so
  /// computes some channels again. That needs one group and more than one block.
  int most_spare = any_spare;

  /// Whether a term holds rows of the window, as a depthwise filter of bytes has no channels to
  /// sum.
  constexpr bool stacks_rows(const atom_info& atom) const {
    return per_channel && atom.takes_bytes;
  }

  /// From a shape whose terms are single elements, that with the terms of an atom.
  constexpr direct_shape with_terms_of(const atom_info& atom) const {
    direct_shape shape = *this;
    shape.term_rows =
        static_cast<int>(ceil_div(window.rows.size, stacks_rows(atom) ? atom.depth : 1));
    if (!stacks_rows(atom) && joined_terms == 0) shape.depth = atom.depth;
    shape.term_size *= shape.depth;
    shape.weight_size = atom.weight_size(tile.axis == dim::w || stacks_rows(atom));
    return shape;
  }
};

/// Out of line, so that a program has it once for both axes.
LOOMTILE_NOINLINE constexpr placed_slide placed(const window_spec& window, const slide& axis,
                                                index_t extent) {
  return window.place(axis, extent);
}

struct direct_layout {
  constexpr direct_layout(const direct_shape& shape, const image_extents& in,
                          const image_extents& out)
      : tile(shape.tile),
        per_channel(shape.per_channel),
        terms_at_once(shape.terms_at_once),
        joined_terms(shape.joined_terms),
        items(out.n),
        groups(shape.groups),
        group_terms(per_channel                       ? 1
                    : groups == 1 && shape.depth == 1 ? in.c
                                                      : ceil_div(in.c / groups, shape.depth)),
        pixel_terms(per_channel ? in.c : groups * group_terms),
        group_outputs(groups == 1 ? out.c : out.c / groups),
        group_blocks(ceil_div(group_outputs, tile.channels())),
        rows{placed(shape.window, shape.window.rows, in.h), shape.pool.rows, out.h},
        columns{placed(shape.window, shape.window.columns, in.w), shape.pool.columns, out.w},
        terms(shape.term_rows *
              (joined_terms > 0 ? joined_terms : group_terms * columns.window.size)),
        block_bytes(terms * tile.channels() * shape.weight_size),
        overlap(group_blocks * tile.channels() - group_outputs) {
    if (overlap <= shape.most_spare || groups > 1 || group_blocks < 2) overlap = 0;
  }

  tile_shape tile;
  bool per_channel;
  int terms_at_once;
  int joined_terms;
  index_t items;
  index_t groups;
  index_t group_terms;  ///< that an output reads of one pixel. A term never spans two groups.
  index_t pixel_terms;
  index_t group_outputs;
  index_t group_blocks;
  sweep rows;
  sweep columns;
  index_t terms;        ///< in one sum
  index_t block_bytes;  ///< of packed weights
  index_t overlap;      ///< the channels that the last block shares with the one before it

  constexpr bool along_width() const { return tile.axis == dim::w; }
  constexpr index_t block_count() const { return groups * group_blocks; }
  /// The output channels, with each group's last block filled up.
  constexpr index_t padded_outputs() const { return block_count() * tile.channels(); }
  constexpr index_t spare_channels() const {
    return group_blocks * tile.channels() - group_outputs - overlap;
  }
  /// The first output channel of a block.
  constexpr index_t first_of(index_t block) const {
    return block / group_blocks * group_outputs + block % group_blocks * tile.channels() -
           (block + 1 == group_blocks ? overlap : 0);
  }
  /// Blocks that overlap stay together, so that no two threads write the same element.
  constexpr interval blocks_in(share part) const {
    const index_t count = block_count();
    const index_t seam = overlap > 0 ? count - 1 : -1;
    const interval own = part.of(count);
    return {own.begin - (own.begin == seam ? 1 : 0), own.end - (own.end == seam ? 1 : 0)};
  }
  /// The room for one number for each of those, such as the value that its sum starts from.
  constexpr index_t starts_bytes() const {
    return round_up(padded_outputs() * index_t{sizeof(float)}, buffer_alignment);
  }
  constexpr index_t weight_bytes() const { return block_count() * block_bytes; }

  /// The terms of a pixel that a band has room for. Spare channels of a last block are read too.
  constexpr index_t band_terms() const {
    return per_channel && along_width() ? round_up(pixel_terms, tile.channels()) : pixel_terms;
  }

  /// For `width` output columns.
  LOOMTILE_PLAIN_FUNCTION constexpr band_format copied_format(index_t width) const {
    return along_width() ? planar_band(band_terms(), columns, width, tile.lanes)
                         : channels_last_band(pixel_terms, columns, width);
  }

  /// Whether, but for padding, the input is as the reader would make it, and no vector would
  /// overrun it. A vector may overrun a rolling buffer, which has scratch memory after it.
  constexpr bool can_read_in_place(const image& input, index_t width,
                                   bool is_rolling_buffer) const {
    if (per_channel && spare_channels() > 0 && (along_width() || !is_rolling_buffer)) return false;
    if (!along_width()) return input.c == 1 || pixel_terms == 1;
    // Many channels a multiple of 1 kB apart would all fall into a few sets of the cache.
    const bool conflicts = group_terms > 4 && input.c % 256 == 0;
    return input.w == 1 && columns.pitch() == 1 && width >= tile.lanes && !conflicts;
  }

  /// When each input is used only a few times, copying the image just to pad it is a large part of
  /// the time. So a wide image is read in place, and only its border is copied.
  constexpr bool copies_only_border(index_t l1_bytes) const {
    if (columns.outputs < 24) return false;
    const index_t width = columns.interior().size();
    return (rows.meets_padding({0, rows.outputs}) || width < columns.outputs) &&
           (per_channel ? width >= 24 : width >= 96 && weight_bytes() <= l1_bytes / 4);
  }

  /// A strip of columns is never limited to fewer than these: two tiles, and as many as its halo.
  constexpr index_t narrowest_strip() const {
    return max_of(2 * index_t{tile.mr} * tile.columns_per_position(),
                  columns.reach() / columns.pitch());
  }

  /// The terms that a band has room for. `fixed_rows` is a schedule's tile, or zero.
  LOOMTILE_PLAIN_FUNCTION constexpr index_t band_capacity(index_t most_items, index_t fixed_rows,
                                                          index_t l2_bytes) const {
    // Bands are as large as the cache allows. Each reads all the weights, so large weights get
    // larger ones.
    const index_t budget =
        max_of(l2_bytes / 4, min_of(weight_bytes() / 2, 4 * l2_bytes)) / index_t{sizeof(float)};
    const auto terms_of = [&](index_t height, index_t width) {
      return capped_product(rows.span(min_of(height, rows.outputs)), copied_format(width).row);
    };
    const index_t all = capped_product(
        most_items, terms_of(fixed_rows > 0 ? fixed_rows : rows.outputs, columns.outputs));
    if (all <= budget) return all;
    return min_of(max_of(budget, terms_of(max_of(fixed_rows, 1), narrowest_strip())), all);
  }

  /// The output columns of a strip, where `width` are wanted and a band of `capacity` terms should
  /// hold `height` rows of them.
  constexpr index_t strip_columns(index_t height, index_t width, index_t capacity) const {
    if (width <= narrowest_strip()) return width;
    const index_t row_terms = capacity / rows.span(height);
    if (copied_format(width).row <= row_terms) return width;
    // A planar band rounds each channel up, by less than this.
    const index_t rounding = along_width() ? 40 + columns.pitch() : 0;
    const index_t most = columns.outputs_in(row_terms / band_terms() - rounding);
    return max_of(most - most % (index_t{tile.mr} * tile.columns_per_position()),
                  narrowest_strip());
  }

  /// The outputs of one block that are worth staging at a time: two tiles, and enough pixels for
  /// several cache lines of a plane.
  constexpr index_t least_staged() const {
    return max_of(2 * index_t{tile.mr} * tile.columns_per_position(), 128) * tile.channels();
  }

  /// The outputs that the staging buffers have room for.
  constexpr index_t staged_outputs(index_t most_items, index_t l2_bytes) const {
    const index_t row = max_of(columns.outputs, tile.columns_per_position()) * padded_outputs();
    return min_of(max_of(l2_bytes / 16 / index_t{sizeof(float)}, least_staged()),
                  capped_product(capped_product(most_items, rows.outputs), row));
  }

  /// The terms after a band that the spare vectors of a last block may read, or a row's last term.
  constexpr index_t band_slack() const {
    return per_channel ? tile.channels() : joined_terms > 0 ? 4 : 0;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
