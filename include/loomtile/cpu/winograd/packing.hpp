// Winograd's packed weights. They lie by point, block, part, input channel and output channel.
// Points go column by column.
#pragma once

#include <cstring>

#include "loomtile/cpu/winograd/layout.hpp"
#include "loomtile/cpu/winograd/transforms.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Transforms weights in double, one part of the window at a time.
class part_packer {
 public:
  LOOMTILE_COMPACT part_packer(const winograd_layout& layout, bool rounds, int down, int across)
      : layout_(layout),
        rounds_(rounds),
        rows_(layout.patch.rows, down),
        columns_(layout.patch.columns, across) {}

  LOOMTILE_NOINLINE void pack(const image& weights, float* packed) const {
    const image own{weights.at(0, 0, rows_.first_tap, columns_.first_tap), weights.n, weights.c,
                    weights.h * rows_.axis.stride, weights.w * columns_.axis.stride};
    for (index_t block = 0; block < layout_.block_count(); ++block) {
      for (index_t start = 0; start < layout_.panel(); start += line)
        pack_line(own, block, start, packed);
    }
  }

 private:
  /// Points lie far apart, in the same sets of the cache, so each gets a whole line at a time.
  static constexpr int line = 16;
  using numbers = double[line];

  /// The part along one axis.
  struct side {
    side(const winograd_axis& whole, int index)
        : axis(whole),
          part(index),
          first_tap(whole.first_tap(index)),
          taps(whole.taps_in(index)),
          points(whole.points_in(index)) {
      for (int point = 0; point < points; ++point) {
        for (int tap = 0; tap < taps; ++tap)
          shares[point][tap] = share_of_tap(tap, taps, point, points);
      }
    }

    void transform(int point, const numbers* from, numbers& to) const {
      numbers sums{};
      for (int tap = 0; tap < taps; ++tap) {
        LOOMTILE_UNROLLED
        for (int k = 0; k < line; ++k) sums[k] += shares[point][tap] * from[tap][k];
      }
      std::memcpy(to, sums, sizeof sums);
    }

    const winograd_axis& axis;
    int part, first_tap, taps, points;
    double shares[max_points][max_points];
  };

  /// Packs some weights of a panel, from `start` on, at all points.
  void pack_line(const image& weights, index_t block, index_t start, float* packed) const {
    const index_t channels = layout_.block_channels();
    const index_t count = min_of(line, layout_.panel() - start);
    numbers taps[max_points][max_points];
    for (index_t k = 0; k < line; ++k) {
      const index_t output = block * channels + (start + k) % channels;
      const bool exists = k < count && output < layout_.output_channels;
      const float* const from = exists ? weights.at(output, (start + k) / channels, 0, 0) : nullptr;
      for (int i = 0; i < rows_.taps; ++i) {
        for (int j = 0; j < columns_.taps; ++j) {
          const float weight = exists ? from[i * weights.h + j * weights.w] : 0;
          taps[i][j][k] = double{rounds_ ? float{bf16(weight)} : weight};
        }
      }
    }
    const index_t blocks = layout_.block_count();
    for (int column = 0; column < columns_.points; ++column) {
      numbers half_done[max_points];
      for (int i = 0; i < rows_.taps; ++i) columns_.transform(column, taps[i], half_done[i]);
      const index_t across = columns_.axis.parts_at(column);
      for (int row = 0; row < rows_.points; ++row) {
        numbers exact;
        rows_.transform(row, half_done, exact);
        float values[line];
        for (int k = 0; k < line; ++k) values[k] = static_cast<float>(exact[k]);
        // Only the last row and the last column of points have fewer parts.
        const index_t earlier = index_t{column} * columns_.axis.parts * rows_.axis.products() +
                                index_t{row} * rows_.axis.parts * across;
        const index_t panel = earlier * blocks +
                              (block * rows_.axis.parts_at(row) + rows_.part) * across +
                              columns_.part;
        std::memcpy(packed + panel * layout_.panel() + start, values,
                    static_cast<std::size_t>(count) * sizeof(float));
      }
    }
  }

  const winograd_layout& layout_;
  bool rounds_;  ///< each weight to bf16, before the transform
  side rows_;
  side columns_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
