// Convolutions from shared memory to shared memory, in f32. A depthwise one is either a block's
// whole core, or the producer that computes the input of a 1x1 convolution, slice by slice. A 1x1
// one may in turn *expand* the block's input into that producer's halo, as in MobileNet.
#pragma once

#include "loomtile/cuda/convolution/pack_kernel.hpp"
#include "loomtile/cuda/convolution/reader.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Packs the weights of either. Whatever the tile, each four output channels have one quad for each
/// tap or input channel.
template <class Machine, class Step>
struct producer_weights : kernel_base {
  using packer = pack_kernel<Machine, fma_order, float, typename inputs_of<Step>::template at<1>>;

  static weight_shape shape_of(const step_call& call) {
    const extents& shape = call.operand(1).shape;
    const auto channels = static_cast<int>(shape[0]);
    const auto inputs = static_cast<int>(shape[1]);
    return {.groups = 1,
            .outputs = channels,
            .inputs = inputs,
            .rows = static_cast<int>(shape[2]),
            .columns = static_cast<int>(shape[3]),
            .tile_outputs = 4,
            .padded_outputs = 4,
            .tiles = tiles_of(channels, 4),
            .atom_words = 1,
            .k_blocks = Step::core::op::groups > 1 ? 1 : padded_to(inputs, 4)};
  }

  static index_t packed_bytes(const step_call& call) {
    return 4 * packer::words_of(shape_of(call));
  }
  static void pack(const step_call& call, std::byte* packed) {
    packer::launch(call, shape_of(call), packed);
  }
  static void load() { Machine::template load_kernel<packer>(); }
  /// A fused producer runs in its consumer's launch, so there is nothing to do here.
  static void run(const step_call& /*call*/) {}
};

/// Convolves one slice of the halo, and calls `take(sums, pixel, chunk)` for each quad. `weights`
/// starts at the slice's first channel, and `left` channels remain from there.
template <class Machine, class Tile>
LOOMTILE_DEVICE void convolve_depthwise(const float* halo, const quad* weights, int left,
                                        auto take) {
  constexpr tile_layout layout = Tile::layout;
  constexpr int height = Tile::read.rows.size;
  constexpr int width = Tile::read.columns.size;
  [[maybe_unused]] constexpr int unrolled = height * width <= 25 ? height : 1;

  LOOMTILE_UNROLL(2)
  for (int item = Machine::thread(); item < layout.chunks * layout.capacity;
       item += layout.threads) {
    const int chunk = item / layout.capacity;
    const int pixel = item % layout.capacity;
    quad sums{};
    if (4 * chunk < left) {
      const quad* inputs = reinterpret_cast<const quad*>(halo) + chunk * layout.chunk_pitch +
                           layout.pixel_offset(pixel);
      LOOMTILE_UNROLL(unrolled)
      for (int row = 0; row < height; ++row) {
        LOOMTILE_UNROLL(16)
        for (int column = 0; column < width; ++column) {
          const quad values = Machine::load_shared(inputs + layout.rows.tap_offset(row) +
                                                   layout.columns.tap_offset(column));
          const quad factors = Machine::load(weights + (chunk * height + row) * width + column);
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
LOOMTILE_DEVICE void expand_halo(const quad* input, const quad* weights, int left,
                                 const read_source& source, point first, quad* halo, auto finish) {
  constexpr tile_layout layout = Tile::layout;
  constexpr int together = 4;  // pixels that share each load of weights
  constexpr int pixels = layout.halo_pixels();
  constexpr int spacing = tiles_of(pixels, together);

  LOOMTILE_UNROLL(1)
  for (int item = Machine::thread(); item < layout.chunks * spacing; item += layout.threads) {
    const int chunk = item / spacing;
    if (4 * chunk >= left) break;
    const auto pixel_at = [&](int i) {
      const int pixel = item % spacing + i * spacing;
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
      for (int k = 0; k < 4; ++k)
        factors[k] = Machine::load(weights + (chunk * Tile::copied_chunks + from) * 4 + k);
      LOOMTILE_UNROLL()
      for (int i = 0; i < together; ++i) {
        const quad values = Machine::load_shared(input + from * layout.chunk_pitch + offsets[i]);
        LOOMTILE_UNROLL()
        for (int k = 0; k < 16; ++k) sums[i][k % 4] += values[k / 4] * factors[k / 4][k % 4];
      }
    }
    LOOMTILE_UNROLL()
    for (int i = 0; i < together; ++i) {
      if (item % spacing + i * spacing >= pixels) continue;
      const halo_pixel pixel = pixel_at(i);
      Machine::store_shared(halo + chunk * layout.chunk_pitch + pixel.offset,
                            pixel.is_inside ? finish(sums[i], pixel.at, chunk) : quad{});
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
