// The Winograd core's bookkeeping. The output is cut into square patches. Each patch's input
// becomes `points()` numbers for each channel, and each point is then one matrix product over the
// channels.
#pragma once

#include <cstring>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/direct/reader.hpp"
#include "loomtile/cpu/micro_kernel.hpp"
#include "loomtile/cpu/winograd/transforms.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether Winograd's transforms can compute this convolution at all.
constexpr bool suits_winograd(const window_spec& window, index_t groups) {
  const auto plain = [](const slide& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return groups == 1 && plain(window.rows) && plain(window.columns);
}

/// Whether whole windows of the epilogue's pool fill a patch. After a gap, the transforms would mix
/// in cells beyond the step's footprint, which a band does not hold.
constexpr bool divides_patch(const window_spec& pool, int patch) {
  const auto fills = [&](const slide& axis) {
    return patch % axis.stride == 0 && axis.reach() == axis.stride;
  };
  return fills(pool.rows) && fills(pool.columns);
}

struct winograd_layout {
  static constexpr index_t float_bytes = sizeof(float);
  static constexpr index_t line = buffer_alignment / float_bytes;

  int patch = 0;
  tile_shape tile;  ///< its sites are patches
  int lanes = 0;
  index_t input_channels = 0;
  index_t output_channels = 0;
  sweep rows;
  sweep columns;
  index_t items = 0;
  index_t l2_bytes = 0;

  constexpr index_t side() const { return patch + 2; }
  constexpr index_t points() const { return side() * side(); }
  constexpr index_t block_channels() const { return index_t{tile.slots} * lanes; }
  constexpr index_t block_count() const { return ceil_div(output_channels, block_channels()); }
  /// The weights of one block at one point.
  constexpr index_t panel() const { return input_channels * block_channels(); }
  constexpr index_t packed_bytes() const {
    return points() * block_count() * panel() * float_bytes;
  }

  constexpr index_t patches_for(const sweep& axis, index_t outputs) const {
    return ceil_div(outputs, patch / axis.pool.stride);
  }
  constexpr index_t patch_count() const {
    return items * patches_for(rows, rows.outputs) * patches_for(columns, columns.outputs);
  }

  /// The floats of one patch at one point.
  constexpr index_t padded_inputs() const { return round_up(input_channels, lanes); }

  /// The patches that are transformed at a time. Each such chunk reads all the weights, so large
  /// weights get larger chunks. Weights that can stay in the cache get chunks too small to evict
  /// them.
  constexpr index_t chunk() const {
    const index_t budget = packed_bytes() <= l2_bytes / 2
                               ? (l2_bytes - packed_bytes()) / 8
                               : max_of(l2_bytes / 2, min_of(packed_bytes() / 4, 4 * l2_bytes));
    const index_t fitting = budget / (points() * padded_inputs() * float_bytes * tile.sites);
    return min_of(max_of(min_of(fitting, 64 / tile.sites), 2),
                  ceil_div(patch_count(), tile.sites)) *
           tile.sites;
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

  // The parts of the scratch memory, in floats and in order.
  constexpr index_t border_size() const {
    return round_up(points() * input_channels + lanes, line);
  }
  constexpr index_t inputs_size() const { return points() * point_stride(); }
  constexpr index_t block_products() const { return chunk() * points() * block_channels(); }
  constexpr index_t scratch_bytes() const {
    return (border_size() + inputs_size() + blocks_at_once() * block_products()) * float_bytes;
  }
};

/// Transforms O, C, 3, 3 weights in double, and lays them out by point, block and input channel.
template <int Patch>
LOOMTILE_NOINLINE void pack_winograd_weights(const winograd_layout& layout, const image& weights,
                                             float* packed) {
  constexpr auto& filter = winograd_transform<Patch>::filter;
  // Points lie far apart, in the same sets of the cache, so each gets a whole line at a time.
  constexpr int line = 16;
  const index_t block = layout.block_channels();
  const index_t point_size = layout.block_count() * layout.panel();
  for (index_t first = 0; first < layout.output_channels; first += block) {
    for (index_t start = 0; start < layout.panel(); start += line) {
      const index_t count = min_of(line, layout.panel() - start);
      double taps[3][3][line]{};
      for (index_t k = 0; k < count; ++k) {
        const index_t output = first + (start + k) % block;
        if (output >= layout.output_channels) continue;
        const float* from = weights.at(output, (start + k) / block, 0, 0);
        for (int i = 0; i < 3; ++i) {
          for (int j = 0; j < 3; ++j)
            taps[i][j][k] = static_cast<double>(from[i * weights.h + j * weights.w]);
        }
      }
      float* to = packed + first * layout.input_channels + start;
      for (const auto& down : filter) {
        double row[3][line];
        for (int j = 0; j < 3; ++j) {
          for (int k = 0; k < line; ++k)
            row[j][k] = down[0] * taps[0][j][k] + down[1] * taps[1][j][k] + down[2] * taps[2][j][k];
        }
        for (const auto& across : filter) {
          float values[line];
          for (int k = 0; k < line; ++k)
            values[k] = static_cast<float>(across[0] * row[0][k] + across[1] * row[1][k] +
                                           across[2] * row[2][k]);
          std::memcpy(to, values, static_cast<std::size_t>(count) * sizeof(float));
          to += point_size;
        }
      }
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
