// Convolutions from shared memory to shared memory, in f32. A depthwise one is either a block's
// whole core, or the producer that computes the input of a 1x1 convolution, slice by slice. A 1x1
// one may in turn *expand* the block's input into that producer's halo, as in MobileNet.
#pragma once

#include "loomtile/cuda/convolution/pack_kernel.hpp"
#include "loomtile/cuda/convolution/reader.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The weights of either. Whatever the tile, each tap or input channel has a row of quads, with all
/// output channels.
LOOMTILE_COMPACT inline weight_shape producer_weight_shape(const step_call& call) {
  const extents& shape = call.operand(1).shape;
  const auto channels = static_cast<int>(shape[0]);
  const auto inputs = static_cast<int>(shape[1]);
  return {.groups = 1,
          .outputs = channels,
          .inputs = inputs,
          .rows = static_cast<int>(shape[2]),
          .columns = static_cast<int>(shape[3]),
          .tile_outputs = channels,
          .padded_outputs = padded_to(channels, 4),
          .tiles = 1,
          .atom_words = 1,
          .k_blocks = call.links->op->groups > 1 ? 1 : padded_to(inputs, 4)};
}

template <class Machine>
struct producer_weights : kernel_base {
  using packer = pack_kernel<Machine, fma_order, float>;

  static index_t packed_bytes(const step_call& call) {
    return 4 * packer::words_of(producer_weight_shape(call));
  }
  static void pack(const step_call& call, std::byte* packed) {
    packer::launch(call, producer_weight_shape(call), packed);
  }
  static void load() { Machine::template load_kernel<packer>(); }
  /// A fused producer runs in its consumer's launch, so there is nothing to do here.
  static void run(const step_call& /*call*/) {}
};

/// Those weights, from a slice's first channel on.
template <class Machine>
struct weight_rows {
  LOOMTILE_DEVICE weight_rows(const quad* all, int channels, int first_channel)
      : first(all + first_channel / 4),
        pitch(tiles_of(channels, 4)),
        left(channels - first_channel) {}

  LOOMTILE_DEVICE bool has(int chunk) const { return 4 * chunk < left; }
  LOOMTILE_DEVICE quad at(int row, int chunk) const {
    return Machine::load(first + (row * pitch + chunk));
  }

  const quad* first;
  int pitch;
  int left;
};

/// Convolves one slice of the halo, and calls `take(sums, pixel, chunk)` for each quad.
/// Neighbouring threads take one pixel's chunks in turn, so they read adjacent weights and biases.
template <class Machine, class Tile>
LOOMTILE_DEVICE void convolve_depthwise(const float* halo, weight_rows<Machine> weights,
                                        auto take) {
  constexpr tile_layout layout = Tile::layout;
  constexpr int height = Tile::read.rows.size;
  constexpr int width = Tile::read.columns.size;
  [[maybe_unused]] constexpr int unrolled = height * width <= 25 ? height : 1;

  LOOMTILE_UNROLL(2)
  for (int item = Machine::thread(); item < layout.chunks * layout.capacity;
       item += layout.threads) {
    const int chunk = item % layout.chunks;
    const int pixel = item / layout.chunks;
    quad sums{};
    if (weights.has(chunk)) {
      const quad* inputs = reinterpret_cast<const quad*>(halo) + chunk * layout.chunk_pitch +
                           layout.pixel_offset(pixel);
      LOOMTILE_UNROLL(unrolled)
      for (int row = 0; row < height; ++row) {
        LOOMTILE_UNROLL(16)
        for (int column = 0; column < width; ++column) {
          const quad values = Machine::load_shared(inputs + layout.rows.tap_offset(row) +
                                                   layout.columns.tap_offset(column));
          const quad factors = weights.at(row * width + column, chunk);
          LOOMTILE_UNROLL()
          for (int i = 0; i < 4; ++i) sums[i] += values[i] * factors[i];
        }
      }
    }
    take(sums, pixel, chunk);
  }
}

/// Computes one slice of the halo from all channels of the same pixels, which lie alike in `input`.
/// `finish(sums, at, chunk)` is for each quad inside the image. The rest is as above.
template <class Machine, class Tile>
LOOMTILE_DEVICE void expand_halo(const quad* input, weight_rows<Machine> weights,
                                 const read_source& source, point first, quad* halo, auto finish) {
  constexpr tile_layout layout = Tile::layout;
  constexpr int together = 4;  // pixels that share each load of weights
  constexpr int pixels = layout.halo_pixels();
  constexpr int spacing = tiles_of(pixels, together);

  LOOMTILE_UNROLL(1)
  for (int item = Machine::thread(); item < layout.chunks * spacing; item += layout.threads) {
    const int chunk = item % layout.chunks;
    const int first_pixel = item / layout.chunks;
    if (!weights.has(chunk)) continue;
    const auto pixel_at = [&](int i) {
      const int pixel = first_pixel + i * spacing;
      return halo_pixel_of<Tile>(source, first, pixel < pixels ? pixel : 0);
    };
    int offsets[together];
    quad sums[together]{};
    LOOMTILE_UNROLL()
    for (int i = 0; i < together; ++i) offsets[i] = pixel_at(i).offset;
    LOOMTILE_UNROLL(1)
    for (int from = 0; from < Tile::copied_chunks; ++from) {
      quad factors[4];
      LOOMTILE_UNROLL()
      for (int k = 0; k < 4; ++k) factors[k] = weights.at(4 * from + k, chunk);
      LOOMTILE_UNROLL()
      for (int i = 0; i < together; ++i) {
        const quad values = Machine::load_shared(input + from * layout.chunk_pitch + offsets[i]);
        LOOMTILE_UNROLL()
        for (int k = 0; k < 16; ++k) sums[i][k % 4] += values[k / 4] * factors[k / 4][k % 4];
      }
    }
    LOOMTILE_UNROLL()
    for (int i = 0; i < together; ++i) {
      if (first_pixel + i * spacing >= pixels) continue;
      const halo_pixel pixel = pixel_at(i);
      Machine::store_shared(halo + chunk * layout.chunk_pitch + pixel.offset,
                            pixel.is_inside ? finish(sums[i], pixel.at, chunk) : quad{});
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
