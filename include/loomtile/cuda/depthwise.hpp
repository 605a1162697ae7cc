// A depthwise convolution of a halo in shared memory. It is either a block's whole core, or the
// producer that computes the input of a 1x1 convolution, slice by slice.
#pragma once

#include "loomtile/cuda/atoms.hpp"
#include "loomtile/cuda/pack_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Packs depthwise weights. Whatever the tile, there is one quad for each tap of each four
/// channels.
template <class Machine, class Step>
struct depthwise_weights : kernel_base {
  using packer = pack_kernel<Machine, fma_order>;

  static weight_shape shape_of(const step_call& call) {
    const extents& shape = call.operand(1).shape;
    const auto channels = static_cast<int>(shape[0]);
    return {.groups = 1,
            .outputs = channels,
            .inputs = 1,
            .rows = static_cast<int>(shape[2]),
            .columns = static_cast<int>(shape[3]),
            .tile_outputs = 4,
            .padded_outputs = 4,
            .tiles = tiles_of(channels, 4),
            .atom_inputs = 1,
            .k_blocks = 1};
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

/// Convolves one slice, passes each quad through `finish(sums, pixel, chunk)`, and writes it to
/// `tile`, whose chunks are `Pitch` apart. `weights` starts at the slice's first channel, and
/// `left` channels remain from there.
template <class Machine, class Tile, int Pitch, class Finish>
LOOMTILE_DEVICE void convolve_depthwise(const float* halo, const quad* weights, int left,
                                        quad* tile, Finish finish) {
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
      sums = finish(sums, pixel, chunk);
    }
    Machine::store_shared(tile + chunk * Pitch + pixel, sums);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
