// The atoms, which each hold a thread's tile of sums and multiply into it. One multiplication
// covers one tap of the window and one K block of input channels, unless the tile flattens its
// window. All atoms index their sums alike.
#pragma once

#include <cstdint>
#include <type_traits>

#include "loomtile/cuda/convolution/image.hpp"
#include "loomtile/cuda/convolution/tile_layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Calls `visit(pixel, q)` for each quad of channels `q` of each pixel of a thread's sums. The
/// loops are unrolled so that the sums stay in registers.
template <class Tile>
LOOMTILE_DEVICE void for_each_quad_of_sums(auto visit) {
  LOOMTILE_UNROLL()
  for (int q = 0; q < Tile::choice.thread_channels / 4; ++q) {
    LOOMTILE_UNROLL()
    for (int pixel = 0; pixel < Tile::choice.thread_pixels; ++pixel) visit(pixel, q);
  }
}

/// Calls `visit(pixel, q, channel)` for each single sum. `channel` counts within the quad.
template <class Tile>
LOOMTILE_DEVICE void for_each_sum(auto visit) {
  for_each_quad_of_sums<Tile>([&](int pixel, int q) {
    LOOMTILE_UNROLL()
    for (int channel = 0; channel < 4; ++channel) visit(pixel, q, channel);
  });
}

/// Which weight a packed word starts with. `output` counts from the tile's first output channel,
/// and `word` from the first of the K block.
struct weight_place {
  int output;
  int word;
};

/// The order of `fma_atom`'s weights. Those of one multiplication are a row of output channels for
/// each word of input channels.
struct fma_order {
  LOOMTILE_DEVICE static weight_place at(int place, int outputs) {
    return {place % outputs, place / outputs};
  }
};

/// Fused multiply-adds in f32, or dot products of four bytes.
template <class Machine, class Tile>
class fma_atom {
  static constexpr int pixels = Tile::choice.thread_pixels;
  static constexpr int quads = Tile::choice.thread_channels / 4;
  static constexpr int inputs = Tile::layout.pixel_floats;
  static constexpr int pixel_lanes = Tile::layout.pixel_lanes;
  static constexpr int channel_lanes = Tile::layout.channel_lanes;
  using packed_input = std::conditional_t<inputs == 1, float, quad>;

 public:
  using order = fma_order;
  static constexpr int instructions = 4 * pixels * quads * inputs;

  /// Lanes 2k and 2k + 1 read the same pixels, and lanes two apart read the same weights. Shared
  /// memory serves a quad to such a pair at once, which halves its passes.
  LOOMTILE_DEVICE static int pixel_lane(int lane) {
    return channel_lanes == 1 ? lane : lane / 2 % pixel_lanes;
  }
  LOOMTILE_DEVICE static int channel_lane(int lane) {
    return channel_lanes == 1 ? 0 : lane % 2 + lane / (2 * pixel_lanes) * 2;
  }

  LOOMTILE_DEVICE explicit fma_atom(const thread_place& place) : first_quad_(place.first_quad) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < pixels; ++i)
      offsets_[i] = Tile::operand_offset(place.first_pixel + i * pixel_lanes);
  }

  LOOMTILE_DEVICE void multiply(const float* operand, const float* weights) {
    packed_input values[pixels];
    LOOMTILE_UNROLL()
    for (int i = 0; i < pixels; ++i)
      values[i] =
          Machine::load_shared(reinterpret_cast<const packed_input*>(operand) + offsets_[i]);
    LOOMTILE_UNROLL()
    for (int input = 0; input < inputs; ++input) {
      LOOMTILE_UNROLL()
      for (int q = 0; q < quads; ++q) {
        const quad factors =
            Machine::load_shared(reinterpret_cast<const quad*>(weights) + first_quad_ +
                                 input * Tile::layout.quads + q * channel_lanes);
        LOOMTILE_UNROLL()
        for (int i = 0; i < pixels; ++i) add_product(sums[i][q], part(values[i], input), factors);
      }
    }
  }

  quad sums[pixels][quads]{};

 private:
  LOOMTILE_DEVICE static float part(float value, int /*input*/) { return value; }
  LOOMTILE_DEVICE static float part(const quad& values, int input) { return values[input]; }

  LOOMTILE_DEVICE static void add_product(quad& sum, float value, const quad& factors) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) {
      if constexpr (Tile::choice.precision == arithmetic::dp4a) {
        sum[i] = with_bits_of<float>(
            Machine::template dot<typename Tile::input_type, typename Tile::weight_type>(
                word_of(value), word_of(factors[i]), word_of(sum[i])));
      } else {
        sum[i] += value * factors[i];
      }
    }
  }

  int offsets_[pixels];
  int first_quad_;
};

/// The order of `mma_atom`'s weights. For each 16 output channels, each lane has one fragment,
/// which holds the B operands of two instructions. The columns are ordered so that a lane's sums
/// are four adjacent channels.
struct mma_order {
  LOOMTILE_DEVICE static weight_place at(int place, int /*outputs*/) {
    const int part = place % 4;
    const int lane = place / 4 % warp_size;
    const int column = lane / 4;
    return {place / (4 * warp_size) * 16 + column / 2 * 4 + part / 2 * 2 + column % 2,
            lane % 4 + part % 2 * 4};
  }
};

/// A thread's sums on tensor cores. Counted in words, every precision has the same fragments.
template <class Machine, class Tile>
class mma_sums {
  static constexpr arithmetic kind = Tile::choice.precision;
  static constexpr int pixels = Tile::choice.thread_pixels;
  static constexpr int quads = Tile::choice.thread_channels / 4;

 public:
  using order = mma_order;
  static constexpr int instructions = pixels * (quads + 1);

  LOOMTILE_DEVICE static int pixel_lane(int lane) { return lane / 4; }
  LOOMTILE_DEVICE static int channel_lane(int lane) { return lane % 4; }

  quad sums[pixels][quads]{};

 protected:
  LOOMTILE_DEVICE explicit mma_sums(const thread_place& place)
      : first_fragment_(place.first_quad / 4 * warp_size + Machine::thread() % warp_size) {}

  /// `values_of(i)` gives the fragment of the warp's pixels from `16 * i` on.
  LOOMTILE_DEVICE void multiply_by(const float* weights, auto values_of) {
    fragment factors[quads];
    LOOMTILE_UNROLL()
    for (int q = 0; q < quads; ++q) {
      factors[q] = Machine::load_shared(reinterpret_cast<const fragment*>(weights) +
                                        first_fragment_ + q * warp_size);
    }
    LOOMTILE_UNROLL()
    for (int i = 0; i < pixels / 2; ++i) {
      const fragment values = values_of(i);
      LOOMTILE_UNROLL()
      for (int q = 0; q < quads; ++q) {
        add_product<0>(sums[2 * i][q], sums[2 * i + 1][q], values, factors[q]);
        add_product<2>(sums[2 * i][q], sums[2 * i + 1][q], values, factors[q]);
      }
    }
  }

 private:
  /// Issues one instruction, which adds to the channels `First` and `First + 1` of two pixels.
  template <int First>
  LOOMTILE_DEVICE static void add_product(quad& upper, quad& lower, fragment values,
                                          fragment factors) {
    quad result{{upper[First], upper[First + 1], lower[First], lower[First + 1]}};
    if constexpr (kind == arithmetic::int8) {
      result = with_bits_of<quad>(
          Machine::template multiply_bytes<typename Tile::input_type, typename Tile::weight_type>(
              values, factors[First], factors[First + 1], with_bits_of<fragment>(result)));
    } else {
      result = Machine::template multiply<kind>(values, factors[First], factors[First + 1], result);
    }
    upper[First] = result[0], upper[First + 1] = result[1];
    lower[First] = result[2], lower[First + 1] = result[3];
  }

  int first_fragment_;
};

/// Takes whole chunks of channels to the tensor cores.
template <class Machine, class Tile>
class mma_atom : public mma_sums<Machine, Tile> {
 public:
  /// Works out the rows for `load_matrices`: each half of the warp addresses 16 pixels of one
  /// chunk.
  LOOMTILE_DEVICE explicit mma_atom(const thread_place& place) : mma_atom::mma_sums(place) {
    const int lane = Machine::thread() % warp_size;
    const int first = place.first_pixel - this->pixel_lane(lane) + lane % 16;
    LOOMTILE_UNROLL()
    for (int i = 0; i < Tile::choice.thread_pixels / 2; ++i)
      rows_[i] = Tile::operand_offset(first + 16 * i) + lane / 16 * Tile::operand_pitch;
  }

  LOOMTILE_DEVICE void multiply(const float* operand, const float* weights) {
    this->multiply_by(weights, [&](int i) {
      return Machine::load_matrices(reinterpret_cast<const quad*>(operand) + rows_[i]);
    });
  }

 private:
  int rows_[Tile::choice.thread_pixels / 2];
};

/// Gathers the tensor cores' operands from planes, word by word. See `flattens_window`.
template <class Machine, class Tile>
class gathering_atom : public mma_sums<Machine, Tile> {
  static constexpr int width = Tile::read.columns.size;
  static constexpr int taps = Tile::layout.taps;
  static constexpr int terms = taps * Tile::choice.slice;
  static_assert(Tile::layout.halo_floats <= 1 << 16, "offsets in the halo are kept in 16 bits");

 public:
  LOOMTILE_DEVICE explicit gathering_atom(const thread_place& place)
      : gathering_atom::mma_sums(place) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < Tile::choice.thread_pixels; ++i)
      offsets_[i] = Tile::operand_offset(place.first_pixel + i * Tile::layout.pixel_lanes);
  }

  /// Sums all of the window, in every channel.
  LOOMTILE_DEVICE void multiply_window(const float* halo, const float* weights) {
    constexpr int step = Tile::k_block;
    [[maybe_unused]] constexpr int unrolled = terms <= 32 * step ? 32 : 1;
    const auto* words = reinterpret_cast<const std::uint32_t*>(halo);
    LOOMTILE_UNROLL(unrolled)
    for (int first = 0; first + step <= terms; first += step)
      multiply_terms<step>(words, weights, first);
    if constexpr (terms % step != 0)
      multiply_terms<terms % step>(words, weights, terms / step * step);
  }

 private:
  /// Terms past `Count` are zeros, since even a weight of zero would make NaN of an infinity.
  template <int Count>
  LOOMTILE_DEVICE void multiply_terms(const std::uint32_t* halo, const float* weights, int first) {
    const int own = Machine::thread() & 3;
    const std::uint32_t* taken[] = {halo + offset_among_four(first, own),
                                    halo + offset_among_four(first + 4, own)};
    this->multiply_by(weights + first * 4 * Tile::layout.quads, [&](int i) {
      fragment values{};
      LOOMTILE_UNROLL()
      for (int part = 0; part < 4; ++part) {
        if (own + part / 2 * 4 < Count)
          values[part] = Machine::load_shared(taken[part / 2] + offsets_[2 * i + part % 2]);
      }
      return values;
    });
  }

  /// Where the term `first + own` lies in a window. In an unrolled loop, the four that lanes may
  /// ask for make one constant, from which each takes its 16 bits.
  LOOMTILE_DEVICE static int offset_among_four(int first, int own) {
    constexpr tile_layout layout = Tile::layout;
    std::uint64_t all = 0;
    LOOMTILE_UNROLL()
    for (int i = 3; i >= 0; --i) {
      const int term = first + i;
      const int offset = term / taps * layout.chunk_pitch +
                         layout.rows.tap_offset(term % taps / width) +
                         layout.columns.tap_offset(term % width);
      all = all << 16U | static_cast<std::uint16_t>(offset);
    }
    return static_cast<std::uint16_t>(all >> (16 * own));
  }

  int offsets_[Tile::choice.thread_pixels];
};

template <class Machine, class Tile>
using atom_for =
    std::conditional_t<!on_tensor_cores(Tile::choice.precision), fma_atom<Machine, Tile>,
                       std::conditional_t<flattens_window(Tile::choice),
                                          gathering_atom<Machine, Tile>, mma_atom<Machine, Tile>>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
