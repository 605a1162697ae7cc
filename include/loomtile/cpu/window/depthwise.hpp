// The inner loops of depthwise convolutions. Their weights are floats, even for the bytes that
// stacked_depthwise.hpp does not take.
#pragma once

#include <cstddef>

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/window/per_channel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class V, class X, tile_shape Tile>
class depthwise : public per_channel_loop<V, X, Tile> {
 public:
  using per_channel_loop<V, X, Tile>::per_channel_loop;
  static constexpr index_t term_bytes = Tile.channels() * index_t{sizeof(float)};

  LOOMTILE_INLINE void accumulate(V (&sums)[Tile.mr][Tile.nr],
                                  const tile_inputs<Tile.mr>& inputs) const {
    const auto* weights = reinterpret_cast<const float*>(inputs.weights);
    this->for_each_tap(inputs, [&](const std::byte* input) LOOMTILE_INLINE {
      V held[Tile.nr];
      LOOMTILE_UNROLLED
      for (int n = 0; n < Tile.nr; ++n)
        held[n] =
            (Tile.axis == dim::c ? V::load(weights + n * V::lanes) : V(weights[n])).in_register();
      // Position by position, because loads from the same place in different cache lines collide.
      for_each_vector<Tile.mr, Tile.nr>([&](int m, int n) LOOMTILE_INLINE {
        sums[m][n] = multiply_add(this->load(inputs, input, m, n), held[n], sums[m][n]);
      });
      weights += Tile.channels();
    });
  }
};

/// The same sums in the same order, with vectors along the channels. In a straight tile, whose
/// windows are `Width` wide and `Pitch` apart, each input is loaded once for all that hold it.
template <class V, class X, tile_shape Tile, int Width, int Pitch>
class sliding_depthwise : public depthwise<V, X, Tile> {
 public:
  using depthwise<V, X, Tile>::depthwise;

  LOOMTILE_INLINE void accumulate(V (&sums)[Tile.mr][Tile.nr],
                                  const tile_inputs<Tile.mr>& inputs) const {
    if (!inputs.is_straight) return depthwise<V, X, Tile>::accumulate(sums, inputs);
    const interval taps = taps_inside(inputs);
    const auto* weights =
        reinterpret_cast<const float*>(inputs.weights) + taps.begin * Tile.channels();
    const index_t* tap = inputs.taps.begin + taps.begin;
    LOOMTILE_PLAIN_LOOP
    do {
      LOOMTILE_UNROLLED
      for (int n = 0; n < Tile.nr; ++n) slide(sums, n, inputs.first + *tap, weights);
      weights += Width * Tile.channels();
    } while ((tap += Width) != inputs.taps.begin + taps.end);
  }

 private:
  /// Adds one row of the window to vector `n` of every position.
  LOOMTILE_INLINE void slide(V (&sums)[Tile.mr][Tile.nr], int n, const std::byte* input,
                             const float* weights) const {
    V held[Width];
    LOOMTILE_UNROLLED
    for (int k = 0; k < Width; ++k)
      held[k] = V::load(weights + k * Tile.channels() + n * V::lanes).in_register();
    input = address_barrier(input + n * V::lanes * index_t{sizeof(X)});
    const index_t stride = this->arguments().column_stride;
    LOOMTILE_UNROLLED
    for (int column = 0; column < (Tile.mr - 1) * Pitch + Width; ++column) {
      if (column > 0) input = address_barrier(input + stride);
      const auto* const pixel = reinterpret_cast<const X*>(input);
      const V value = all_lanes{}.load<V>(pixel).in_register();
      LOOMTILE_UNROLLED
      for (int k = 0; k < Width; ++k) {
        const int start = column - k;
        if (start >= 0 && start % Pitch == 0 && start / Pitch < Tile.mr)
          sums[start / Pitch][n].accumulate(value, held[k]);
      }
    }
  }

  /// Leaves out the rows of a tall window that lie in the padding, but for one if it has no others.
  /// Bytes are padded with their zero point, which the sums' starts count on.
  LOOMTILE_INLINE interval taps_inside(const tile_inputs<Tile.mr>& inputs) const {
    const sweep& rows = *this->arguments().rows;
    const index_t count = inputs.taps.end - inputs.taps.begin;
    if (sizeof(X) == 1 || count <= 3 * Width || rows.window.dilation != 1) return {0, count};
    const index_t top = inputs.place.first->row * rows.pitch() + rows.member(inputs.member.row) -
                        rows.window.before;
    const interval inside{max_of(-top, 0) * Width,
                          min_of((rows.window.extent - top) * Width, count)};
    return inside.empty() ? interval{0, Width} : inside;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
