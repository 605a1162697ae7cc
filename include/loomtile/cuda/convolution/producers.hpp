// Convolutions from shared memory to shared memory, in f32. A depthwise one is either a block's
// whole core, or the producer that computes the input of a 1x1 convolution, slice by slice. A 1x1
// one may in turn *expand* the block's input into that producer's halo, as in MobileNet.
#pragma once

#include "loomtile/cuda/convolution/epilogue.hpp"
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

/// A producer's epilogue for the quad from `channel` on, out of `channels`. It loads what is per
/// channel once.
template <class Machine, class Tile, class Step>
class producer_epilogue {
  using images = operand_images<Step::epilogue_operands::size>;

 public:
  LOOMTILE_DEVICE producer_epilogue(const images& operands, int channel, int channels,
                                    fault* faults)
      : operands_(operands), channel_(channel), left_(channels - channel), faults_(faults) {
    if (has_channels())
      epilogue_.template load<operands_that::are_per_channel>(operands, {0, channel, 0, 0},
                                                              count());
  }

  LOOMTILE_DEVICE bool has_channels() const { return left_ > 0; }

  /// The pixel must be inside the image.
  LOOMTILE_DEVICE quad operator()(quad sums, point pixel) {
    pixel.c = channel_;
    epilogue_.template load<operands_that::are_per_pixel>(operands_, pixel, count());
    return epilogue_.template apply<float>(sums, count(), faults_);
  }

 private:
  LOOMTILE_DEVICE int count() const { return Tile::choice.has_whole_chunks ? 4 : left_; }

  const images& operands_;
  int channel_;
  int left_;
  fault* faults_;
  quad_epilogue<Machine, Step, typename Step::before> epilogue_;
};

/// A depthwise window's weights for one chunk. Those of a small window stay in registers.
template <class Machine, class Tile>
class depthwise_window {
  static constexpr int height = Tile::read.rows.size;
  static constexpr int width = Tile::read.columns.size;
  static constexpr bool holds = holds_window(Tile::read, Tile::layout);

 public:
  LOOMTILE_DEVICE depthwise_window(weight_rows<Machine> weights, int chunk)
      : weights_(weights), chunk_(chunk) {
    if constexpr (holds) {
      LOOMTILE_UNROLL()
      for (int tap = 0; tap < height * width; ++tap) held_[tap] = weights.at(tap, chunk);
    }
  }

  /// `inputs` is where the window starts in the halo.
  LOOMTILE_DEVICE quad sum(const quad* inputs) const {
    constexpr tile_layout layout = Tile::layout;
    [[maybe_unused]] constexpr int unrolled = height * width <= 25 ? height : 1;
    quad sums{};
    LOOMTILE_UNROLL(unrolled)
    for (int row = 0; row < height; ++row) {
      LOOMTILE_UNROLL(16)
      for (int column = 0; column < width; ++column) {
        const int tap = row * width + column;
        const quad values = Machine::load_shared(inputs + layout.rows.tap_offset(row) +
                                                 layout.columns.tap_offset(column));
        const quad factors = holds ? held_[tap] : weights_.at(tap, chunk_);
        LOOMTILE_UNROLL()
        for (int i = 0; i < 4; ++i) sums[i] += values[i] * factors[i];
      }
    }
    return sums;
  }

 private:
  weight_rows<Machine> weights_;
  int chunk_;
  quad held_[holds ? height * width : 1];
};

/// Convolves one slice of the halo. `taker(chunk)` gives a function that is called with `(sums,
/// pixel)` for each of this thread's quads in that chunk. Chunks past the last channel have sums
/// that mean nothing.
template <class Machine, class Tile>
LOOMTILE_DEVICE void convolve_depthwise(const float* halo, weight_rows<Machine> weights,
                                        auto taker) {
  constexpr tile_layout layout = Tile::layout;
  const thread_share own =
      along_channels<layout.chunks, layout.capacity, layout.threads>(Machine::thread());
  LOOMTILE_UNROLL(1)
  for (int chunk = own.first_chunk; chunk < layout.chunks; chunk += own.chunk_stride) {
    const int real = weights.has(chunk) ? chunk : 0;
    const depthwise_window<Machine, Tile> window(weights, real);
    const quad* plane = reinterpret_cast<const quad*>(halo) + real * layout.chunk_pitch;
    auto take = taker(chunk);
    LOOMTILE_UNROLL(1)
    for (int pixel = own.first_pixel; pixel < layout.capacity; pixel += own.pixel_stride)
      take(window.sum(plane + layout.pixel_offset(pixel)), pixel);
  }
}

/// Computes one slice of the halo from all channels of the same pixels, which lie alike in `input`.
/// `epilogue_of(chunk)` gives the `producer_epilogue` for that chunk's quads inside the image.
template <class Machine, class Tile>
LOOMTILE_DEVICE void expand_halo(const quad* input, weight_rows<Machine> weights,
                                 const read_source& source, point first, quad* halo,
                                 auto epilogue_of) {
  constexpr tile_layout layout = Tile::layout;
  constexpr int together = 4;  // pixels that share each load of weights
  constexpr int pixels = layout.halo_pixels();
  constexpr int spacing = tiles_of(pixels, together);
  const thread_share own =
      along_channels<layout.chunks, spacing, layout.threads>(Machine::thread());

  LOOMTILE_UNROLL(1)
  for (int chunk = own.first_chunk; chunk < layout.chunks && weights.has(chunk);
       chunk += own.chunk_stride) {
    auto finish = epilogue_of(chunk);
    LOOMTILE_UNROLL(1)
    for (int pixel = own.first_pixel; pixel < spacing; pixel += own.pixel_stride) {
      halo_pixel places[together];
      quad sums[together]{};
      LOOMTILE_UNROLL()
      for (int i = 0; i < together; ++i)
        places[i] = halo_pixel_of<Tile>(source, first,
                                        pixel + i * spacing < pixels ? pixel + i * spacing : 0);
      LOOMTILE_UNROLL(1)
      for (int from = 0; from < Tile::layout.copied_chunks; ++from) {
        quad factors[4];
        LOOMTILE_UNROLL()
        for (int k = 0; k < 4; ++k) factors[k] = weights.at(4 * from + k, chunk);
        LOOMTILE_UNROLL()
        for (int i = 0; i < together; ++i) {
          const quad values =
              Machine::load_shared(input + from * layout.copied_pitch + places[i].offset);
          LOOMTILE_UNROLL()
          for (int k = 0; k < 16; ++k) sums[i][k % 4] += values[k / 4] * factors[k / 4][k % 4];
        }
      }
      LOOMTILE_UNROLL()
      for (int i = 0; i < together; ++i) {
        if (pixel + i * spacing >= pixels) continue;
        Machine::store_shared(halo + chunk * layout.chunk_pitch + places[i].offset,
                              places[i].is_inside ? finish(sums[i], places[i].at) : quad{});
      }
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
