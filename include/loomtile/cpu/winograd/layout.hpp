// The sizes of what the Winograd core works with. The output is cut into patches. Each patch's
// input becomes `products()` numbers for each channel, and each point is then one matrix product
// over its parts and the channels.
#pragma once

#include <utility>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/tile/box.hpp"
#include "loomtile/cpu/winograd/axis.hpp"
#include "loomtile/plan/sweep.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether neighbouring windows share inputs, without which a transform saves nothing.
constexpr bool overlaps(const slide& axis) { return axis.size > axis.stride; }

/// Whether this core can compute a convolution at all. A window of one row on an image of
/// one row is on a signal, which has a core of its own.
constexpr bool suits_winograd(const window_spec& window, index_t groups, index_t height) {
  return groups == 1 && !window.is_dilated() && (height != 1 || window.rows.size > 1) &&
         (overlaps(window.rows) || overlaps(window.columns));
}

/// The same window on a subimage. See subimages.hpp.
constexpr window_spec undilated(window_spec window) {
  for (slide* const axis : {&window.rows, &window.columns}) {
    axis->before /= axis->dilation;
    axis->after /= std::exchange(axis->dilation, 1);
  }
  return window;
}

/// A patch's rows and columns, and the parts of the window.
struct winograd_patch {
  /// An axis that gains nothing from a transform has one output, whatever is asked for.
  constexpr winograd_patch(const window_spec& window, int side)
      : rows(window.rows, overlaps(window.rows) ? side : 1),
        columns(window.columns, overlaps(window.columns) ? side : 1) {}

  winograd_axis rows;
  winograd_axis columns;

  constexpr index_t outputs() const { return index_t{rows.patch} * columns.patch; }
  constexpr index_t points() const { return index_t{rows.points} * columns.points; }
  /// For each pair of an input and an output channel. It has as many weights.
  constexpr index_t products() const { return index_t{rows.products()} * columns.products(); }
  constexpr index_t parts() const { return index_t{rows.parts} * columns.parts; }
  /// The products of a patch lie part by part, and this is where one part's start.
  constexpr index_t products_before(int down, int across) const {
    return index_t{rows.products_before(down)} * columns.products() +
           index_t{rows.points_in(down)} * columns.products_before(across);
  }

  /// Whether whole windows of the epilogue's pool fill it. After a gap, the transforms would mix in
  /// inputs beyond the step's footprint, which a band does not hold.
  constexpr bool is_filled_by(const window_spec& pool) const {
    const auto fills = [](const slide& axis, int patch) {
      return patch % axis.stride == 0 && axis.reach() == axis.stride;
    };
    return fills(pool.rows, rows.patch) && fills(pool.columns, columns.patch);
  }

  /// Whether so much of the patches would overhang an image that the direct core is faster. With
  /// its transforms, a product takes about 1.6 times as long as one of the direct core.
  constexpr bool is_wasted_on(index_t height, index_t width) const {
    const index_t patches = ceil_div(height, rows.patch) * ceil_div(width, columns.patch);
    const bool overhangs = 4 * patches * outputs() > 5 * height * width;
    return overhangs &&
           8 * patches * products() > 5 * index_t{rows.size} * columns.size * height * width;
  }
};

/// The input's transform takes narrower vectors where the channels fit one.
constexpr int lanes_for_inputs(index_t channels, int lanes) {
  while (lanes > 4 && channels != dyn && 2 * channels <= lanes) lanes /= 2;
  return lanes;
}

struct winograd_layout {
  static constexpr index_t float_bytes = sizeof(float);
  static constexpr index_t line = buffer_alignment / float_bytes;

  constexpr winograd_layout(const winograd_patch& shape, const tile_shape& register_tile,
                            int lanes_of_inputs, const window_spec& window, const window_spec& pool,
                            const image_extents& in, const image_extents& out, index_t cache_bytes)
      : patch(shape),
        tile(register_tile),
        input_lanes(lanes_of_inputs),
        input_channels(in.c),
        output_channels(out.c),
        rows{window.over_rows(in.h), pool.rows, out.h},
        columns{window.over_columns(in.w), pool.columns, out.w},
        patch_count(patches_in({out.n, out.h, out.w})),
        l2_bytes(cache_bytes) {}

  winograd_patch patch;
  tile_shape tile;  ///< its positions are patches
  int input_lanes;
  index_t input_channels;
  index_t output_channels;
  sweep rows;
  sweep columns;
  index_t patch_count;
  index_t l2_bytes;

  /// This and the next: a patch's outputs, after the pool.
  constexpr index_t patch_rows() const { return patch.rows.patch / rows.pool.stride; }
  constexpr index_t patch_columns() const { return patch.columns.patch / columns.pool.stride; }
  constexpr index_t patches_in(const pixel_extents& box) const {
    return box.items * ceil_div(box.rows, patch_rows()) * ceil_div(box.columns, patch_columns());
  }
  constexpr index_t block_channels() const { return tile.channels(); }
  constexpr index_t block_count() const { return ceil_div(output_channels, block_channels()); }
  /// The weights of one block for one product.
  constexpr index_t panel() const { return input_channels * block_channels(); }
  constexpr index_t packed_bytes() const {
    return patch.products() * block_count() * panel() * float_bytes;
  }

  /// The floats of one patch for one product.
  constexpr index_t padded_inputs() const { return round_up(input_channels, input_lanes); }

  /// The patches that are transformed at a time. Each such chunk reads all the weights, so large
  /// weights get larger chunks. Weights that can stay in the cache get chunks too small to evict
  /// them.
  LOOMTILE_PLAIN_FUNCTION constexpr index_t chunk() const {
    const index_t budget = packed_bytes() <= l2_bytes / 2
                               ? (l2_bytes - packed_bytes()) / 8
                               : max_of(l2_bytes / 2, min_of(packed_bytes() / 4, 4 * l2_bytes));
    const index_t fitting = budget / (patch.products() * padded_inputs() * float_bytes * tile.mr);
    return min_of(max_of(min_of(fitting, 64 / tile.mr), 3) * tile.mr, max_of(patch_count, 1));
  }

  /// From one product's inputs to the next. An odd number of cache lines spreads them over the
  /// sets.
  constexpr index_t point_stride() const {
    return (ceil_div(chunk() * padded_inputs(), line) | 1) * line;
  }

  /// The blocks whose products are computed before any is transformed back. They share one pass
  /// over the transformed inputs. If those stay in the cache, the sums must leave them room.
  constexpr index_t blocks_at_once() const {
    if (inputs_size() * float_bytes > l2_bytes * 5 / 8) return block_count();
    return min_of(max_of(l2_bytes / 2 / (block_sums() * float_bytes), 1), block_count());
  }

  /// The neighbouring patches whose inputs are copied together, and whose outputs are staged
  /// together, where their channels are not adjacent.
  constexpr index_t longest_run() const { return min_of(chunk(), 64 / patch.columns.patch); }

  // The larger parts of the scratch memory, in floats.
  constexpr index_t band_size() const {
    const index_t pixels = patch.rows.span() * patch.columns.span(longest_run());
    return round_up(pixels * input_channels + tile.lanes, line);
  }
  constexpr index_t staged_outputs() const {
    return longest_run() * patch.outputs() * block_channels();
  }
  /// Enough for a pixel of padding, and for a block of sums to start from.
  constexpr index_t zero_count() const { return max_of(input_channels, block_channels()); }
  constexpr index_t inputs_size() const { return patch.products() * point_stride(); }
  /// Of one patch and block. It is odd for the same reason as `point_stride`.
  constexpr index_t patch_sums() const { return (patch.points() | 1) * block_channels(); }
  constexpr index_t block_sums() const { return chunk() * patch_sums(); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
