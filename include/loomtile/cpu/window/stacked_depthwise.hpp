// The inner loop of depthwise convolutions that sum bytes in integers. A channel has no others to
// share a lane with, so a term is the same column of as many rows as the atom takes at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "loomtile/cpu/atoms/atom.hpp"
#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/cpu/simd/stacked_bytes.hpp"
#include "loomtile/cpu/tile/inputs.hpp"
#include "loomtile/plan/zero_points.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What the inputs are shifted to, for weights of type `W`. Wider places take unsigned bytes.
template <class Atom, class W>
using stacked_input =
    std::conditional_t<Atom::info.depth == 4, typename Atom::template input<W>, u8>;

/// `V` is a vector of floats, and `X` and `W` are the types of the input and the weights. Windows
/// are `Height` by `Width`, and `Pitch` apart. In a straight tile, each term is put together once
/// for all the windows that hold it.
template <class Atom, class V, class X, class W, tile_shape Tile, int Height, int Width, int Pitch>
class stacked_depthwise : public inner_loop<typename V::template register_of<i32>, Tile> {
  using words = typename V::template register_of<i32>;
  using base = inner_loop<words, Tile>;
  using input_vector = typename V::template register_of<typename Atom::template input<W>>;
  using weight_vector = typename V::template register_of<typename Atom::template weight<W>>;
  static constexpr int mr = Tile.mr;
  static constexpr int nr = Tile.nr;
  static constexpr int depth = Atom::info.depth;

 public:
  using base::base;
  static constexpr index_t term_bytes = Tile.channels() * index_t{sizeof(i32)};

  /// Adds the term -zw sum(x) of plan/zero_points.hpp, which weights of 16 bits have no need of.
  LOOMTILE_INLINE void start(words (&sums)[mr][nr], const tile_inputs<mr>& inputs) const {
    const index_t zeros = this->arguments().weight_zeros;
    if (depth < 4 || zeros == 0) return base::start(sums, inputs);
    for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE { sums[m][n] = words(0); });
    add_by_position(sums, inputs, [](int row, int /*column*/, int /*n*/) LOOMTILE_INLINE {
      return reinterpret_lanes<weight_vector>(words(in_places(min_of(Height - row, depth), 1)));
    });
    for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE {
      const auto row = [&](index_t offset) LOOMTILE_INLINE {
        return base::for_channels(reinterpret_cast<const i32*>(inputs.starts + offset), n);
      };
      sums[m][n] = row(0) + sums[m][n] * row(zeros);
    });
  }

  LOOMTILE_INLINE void accumulate(words (&sums)[mr][nr], const tile_inputs<mr>& inputs) const {
    if (!inputs.is_straight) {
      return add_by_position(sums, inputs, [&](int row, int column, int n) LOOMTILE_INLINE {
        return load_weights(inputs, row, column, n);
      });
    }
    LOOMTILE_PLAIN_LOOP
    for (int row = 0; row + depth <= Height; row += depth) slide<depth>(sums, inputs, row);
    if constexpr (Height % depth != 0) slide<Height % depth>(sums, inputs, Height / depth * depth);
  }

 private:
  /// A term with `value` in its first `count` places.
  LOOMTILE_INLINE static i32 in_places(index_t count, std::uint32_t value) {
    constexpr std::uint32_t ones = depth == 4 ? 0x01010101 : 0x00010001;
    return static_cast<i32>(value * (ones >> (depth - count) * 32 / depth));
  }

  /// The term whose rows lie at these offsets from `input`.
  template <int Rows>
  LOOMTILE_INLINE static input_vector load_term(const std::byte* input,
                                                const index_t (&offsets)[Rows]) {
    const u8* rows[Rows];
    LOOMTILE_UNROLLED
    for (int at = 0; at < Rows; ++at) rows[at] = reinterpret_cast<const u8*>(input + offsets[at]);
    const words term = stacked_bytes<words, depth>(rows);
    if constexpr (signedness_shift<X, stacked_input<Atom, W>>() == 0) {
      return reinterpret_lanes<input_vector>(term);
    } else {
      using bytes = typename V::template register_of<u8>;
      return reinterpret_lanes<input_vector>(reinterpret_lanes<bytes>(term) +
                                             reinterpret_lanes<bytes>(words(in_places(Rows, 128))));
    }
  }

  /// For the term that starts at that row and column of the window.
  LOOMTILE_INLINE static weight_vector load_weights(const tile_inputs<mr>& inputs, int row,
                                                    int column, int n) {
    const std::byte* const term = inputs.weights + (row / depth * Width + column) * term_bytes;
    return reinterpret_lanes<weight_vector>(
        words::load(reinterpret_cast<const i32*>(term) + n * Tile.lanes).in_register());
  }

  /// Adds `Rows` rows of the window, from `row` on, to a straight tile.
  template <int Rows>
  LOOMTILE_INLINE void slide(words (&sums)[mr][nr], const tile_inputs<mr>& inputs, int row) const {
    const index_t* const taps = inputs.taps.begin + row * Width;
    index_t offsets[Rows];
    LOOMTILE_UNROLLED
    for (int at = 0; at < Rows; ++at) offsets[at] = taps[at * Width] - taps[0];
    const index_t stride = this->arguments().column_stride;
    LOOMTILE_UNROLLED
    for (int n = 0; n < nr; ++n) {
      weight_vector held[Width];
      LOOMTILE_UNROLLED
      for (int k = 0; k < Width; ++k) held[k] = load_weights(inputs, row, k, n);
      const std::byte* input = address_barrier(inputs.first + taps[0] + n * Tile.lanes);
      LOOMTILE_UNROLLED
      for (int column = 0; column < (mr - 1) * Pitch + Width; ++column) {
        if (column > 0) input = address_barrier(input + stride);
        const input_vector term = load_term(input, offsets);
        LOOMTILE_UNROLLED
        for (int k = 0; k < Width; ++k) {
          const int start = column - k;
          if (start >= 0 && start % Pitch == 0 && start / Pitch < mr)
            multiply_add_with<Atom>(sums[start / Pitch][n], held[k], term);
        }
      }
    }
  }

  /// For any tile. A term that overhangs the window repeats its last row, with weights of zero.
  LOOMTILE_INLINE static void add_by_position(words (&sums)[mr][nr], const tile_inputs<mr>& inputs,
                                              auto weights) {
    constexpr int rows = Height < depth ? Height : depth;
    LOOMTILE_PLAIN_LOOP
    for (int term = 0; term < ceil_div(Height, depth) * Width; ++term) {
      const int row = term / Width * depth;
      index_t offsets[rows];
      LOOMTILE_UNROLLED
      for (int at = 0; at < rows; ++at)
        offsets[at] = inputs.taps.begin[min_of(row + at, Height - 1) * Width + term % Width];
      for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE {
        const std::byte* const input = address_barrier(inputs.first + inputs.offsets[m]);
        multiply_add_with<Atom>(sums[m][n], weights(row, term % Width, n),
                                load_term(input + n * Tile.lanes, offsets));
      });
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
