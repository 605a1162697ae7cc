// The sizes of what the Winograd core works with. The output is cut into square patches. Each
// patch's input becomes `points()` numbers for each channel, and each point is then one matrix
// product over the channels.
#pragma once

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/tile/shape.hpp"
#include "loomtile/plan/sweep.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether Winograd's transforms can compute this convolution at all.
constexpr bool suits_winograd(const window_spec& window, index_t groups) {
  const auto plain = [](const slide& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return groups == 1 && plain(window.rows) && plain(window.columns);
}

/// Whether whole windows of the epilogue's pool fill a patch. After a gap, the transforms would mix
/// in inputs beyond the step's footprint, which a band does not hold.
constexpr bool divides_patch(const window_spec& pool, int patch) {
  const auto fills = [&](const slide& axis) {
    return patch % axis.stride == 0 && axis.reach() == axis.stride;
  };
  return fills(pool.rows) && fills(pool.columns);
}

/// Whether so much of the patches would overhang an image that the direct core is faster. With its
/// transforms, a point takes about 1.6 times as long as one product of the direct core.
constexpr bool wastes_patches(index_t patch, index_t height, index_t width) {
  const index_t points =
      ceil_div(height, patch) * ceil_div(width, patch) * (patch + 2) * (patch + 2);
  return 8 * points > 5 * 9 * height * width;
}

struct winograd_layout {
  static constexpr index_t float_bytes = sizeof(float);
  static constexpr index_t line = buffer_alignment / float_bytes;

  constexpr winograd_layout(int patch_side, const tile_shape& shape, const window_spec& window,
                            const window_spec& pool, const image_extents& in,
                            const image_extents& out, index_t cache_bytes)
      : patch(patch_side),
        tile(shape),
        input_channels(in.c),
        output_channels(out.c),
        rows{window.over_rows(in.h), pool.rows, out.h},
        columns{window.over_columns(in.w), pool.columns, out.w},
        patch_count(out.n * ceil_div(out.h, patch / pool.rows.stride) *
                    ceil_div(out.w, patch / pool.columns.stride)),
        l2_bytes(cache_bytes) {}

  int patch;
  tile_shape tile;  ///< its positions are patches
  index_t input_channels;
  index_t output_channels;
  sweep rows;
  sweep columns;
  index_t patch_count;
  index_t l2_bytes;

  constexpr index_t side() const { return patch + 2; }
  /// This and the next: a patch's outputs, after the pool.
  constexpr index_t patch_rows() const { return patch / rows.pool.stride; }
  constexpr index_t patch_columns() const { return patch / columns.pool.stride; }
  constexpr index_t points() const { return side() * side(); }
  constexpr index_t block_channels() const { return tile.channels(); }
  constexpr index_t block_count() const { return ceil_div(output_channels, block_channels()); }
  /// The weights of one block at one point.
  constexpr index_t panel() const { return input_channels * block_channels(); }
  constexpr index_t packed_bytes() const {
    return points() * block_count() * panel() * float_bytes;
  }

  /// The floats of one patch at one point.
  constexpr index_t padded_inputs() const { return round_up(input_channels, tile.lanes); }

  /// The patches that are transformed at a time. Each such chunk reads all the weights, so large
  /// weights get larger chunks. Weights that can stay in the cache get chunks too small to evict
  /// them.
  LOOMTILE_PLAIN_FUNCTION constexpr index_t chunk() const {
    const index_t budget = packed_bytes() <= l2_bytes / 2
                               ? (l2_bytes - packed_bytes()) / 8
                               : max_of(l2_bytes / 2, min_of(packed_bytes() / 4, 4 * l2_bytes));
    const index_t fitting = budget / (points() * padded_inputs() * float_bytes * tile.mr);
    return min_of(max_of(min_of(fitting, 64 / tile.mr), 2), ceil_div(patch_count, tile.mr)) *
           tile.mr;
  }

  /// From one point's inputs to the next. An odd number of cache lines spreads them over the sets.
  constexpr index_t point_stride() const {
    return (ceil_div(chunk() * padded_inputs(), line) | 1) * line;
  }

  /// The blocks whose products are computed before any is transformed back: one, if the transformed
  /// inputs stay in the cache meanwhile, and otherwise all, so that they are read only once.
  constexpr index_t blocks_at_once() const {
    return points() * point_stride() * float_bytes > l2_bytes * 5 / 8 ? block_count() : 1;
  }

  /// The neighbouring patches whose inputs are copied together, and whose outputs are staged
  /// together, where their channels are not adjacent.
  constexpr index_t longest_run() const { return min_of(chunk(), 64 / patch); }

  // The larger parts of the scratch memory, in floats.
  constexpr index_t band_size() const {
    return round_up(side() * (longest_run() * patch + 2) * input_channels + tile.lanes, line);
  }
  constexpr index_t staged_outputs() const {
    return longest_run() * patch * patch * block_channels();
  }
  /// Enough for a pixel of padding, and for a block of sums to start from.
  constexpr index_t zero_count() const { return max_of(input_channels, block_channels()); }
  constexpr index_t inputs_size() const { return points() * point_stride(); }
  constexpr index_t block_products() const { return chunk() * points() * block_channels(); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
