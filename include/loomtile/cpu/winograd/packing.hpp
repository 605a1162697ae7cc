// Winograd's packed weights: for each point, the blocks of the direct core's matrix product.
#pragma once

#include <cstring>

#include "loomtile/cpu/winograd/layout.hpp"
#include "loomtile/cpu/winograd/transforms.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Transforms O, C, 3, 3 weights in double, and lays them out by point, block and input channel.
/// Each is first rounded to a `Factor`.
template <int Patch, class Factor = float>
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
            taps[i][j][k] = double{float{Factor(from[i * weights.h + j * weights.w])}};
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
