// Winograd's packed weights. They lie by point, block, part, input channel and output channel.
// Points go column by column. For bytes, the zero point of the input follows, as a float.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "loomtile/cpu/winograd/layout.hpp"
#include "loomtile/cpu/winograd/transforms.hpp"
#include "loomtile/plan/zero_points.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Transforms weights of type `W` in double, one part of the window at a time. Bytes lose their
/// zero points, and become pairs of i16.
template <class W>
class part_packer {
 public:
  LOOMTILE_COMPACT part_packer(const winograd_layout& layout, const step_call& call, bool rounds,
                               int down, int across)
      : layout_(layout),
        call_(call),
        rounds_(rounds),
        rows_(layout.patch.rows, down),
        columns_(layout.patch.columns, across) {}

  LOOMTILE_NOINLINE void pack(std::byte* packed) const {
    const image weights = image_of(call_.operand(1), image_axes_for(pattern::convolution, 4));
    const image own{weights.at<W>(0, 0, rows_.first_tap, columns_.first_tap), weights.n, weights.c,
                    weights.h * rows_.axis.stride, weights.w * columns_.axis.stride};
    for (index_t block = 0; block < layout_.block_count(); ++block) {
      for (index_t start = 0; start < layout_.panel() * depth; start += line)
        pack_line(own, block, start, packed);
    }
  }

 private:
  static constexpr index_t depth = std::is_integral_v<W> ? 2 : 1;
  using entry = std::conditional_t<depth == 1, float, i16>;
  static constexpr double scale = depth == 1 ? 1 : 1 << integer_weight_bits;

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

  double value_of(W weight, [[maybe_unused]] index_t output) const {
    if constexpr (depth == 1) {
      return rounds_ ? float{bf16(weight)} : weight;
    } else {
      if (call_.links->operand_count < 4) return weight;
      const tensor_ref& zeros = call_.operand(3);
      return weight - static_cast<const W*>(zeros.data)[output * zero_point_stride(zeros)];
    }
  }

  /// Packs some weights of a panel, from `start` on, at all points.
  void pack_line(const image& weights, index_t block, index_t start, std::byte* packed) const {
    const index_t channels = layout_.block_channels();
    const index_t count = min_of(line, layout_.panel() * depth - start);
    numbers taps[max_points][max_points];
    for (index_t k = 0; k < line; ++k) {
      const index_t output = block * channels + (start + k) / depth % channels;
      const index_t input = (start + k) / depth / channels * depth + (start + k) % depth;
      const bool exists = input < call_.operand(1).shape[1] && output < layout_.output_channels;
      const W* const from = exists ? weights.at<W>(output, input, 0, 0) : nullptr;
      for (int i = 0; i < rows_.taps; ++i) {
        for (int j = 0; j < columns_.taps; ++j)
          taps[i][j][k] = exists ? value_of(from[i * weights.h + j * weights.w], output) : 0;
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
        entry values[line];
        for (int k = 0; k < line; ++k) values[k] = static_cast<entry>(exact[k] * scale);
        // Only the last row and the last column of points have fewer parts.
        const index_t earlier = index_t{column} * columns_.axis.parts * rows_.axis.products() +
                                index_t{row} * rows_.axis.parts * across;
        const index_t panel = earlier * blocks +
                              (block * rows_.axis.parts_at(row) + rows_.part) * across +
                              columns_.part;
        std::memcpy(reinterpret_cast<entry*>(packed) + panel * layout_.panel() * depth + start,
                    values, static_cast<std::size_t>(count) * sizeof(entry));
      }
    }
  }

  const winograd_layout& layout_;
  const step_call& call_;
  bool rounds_;  ///< each weight to bf16, before the transform
  side rows_;
  side columns_;
};

template <class X, class W>
LOOMTILE_COMPACT void pack_winograd_weights(const winograd_layout& layout, const step_call& call,
                                            bool rounds, std::byte* packed) {
  for (int down = 0; down < layout.patch.rows.parts; ++down) {
    for (int across = 0; across < layout.patch.columns.parts; ++across)
      part_packer<W>(layout, call, rounds, down, across).pack(packed);
  }
  if constexpr (std::is_integral_v<X>) {
    *reinterpret_cast<float*>(packed + layout.packed_bytes()) =
        call.links->operand_count == 4 ? *static_cast<const X*>(call.operand(2).data) : X{};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
