// Keeps long sums accurate by adding them up in parts. A float that is millions of times larger
// than the terms that are added to it loses most of their digits, and tensor cores always round
// such a sum towards zero.
#pragma once

#include <cmath>

#include "loomtile/cuda/atoms.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A short sum needs no totals.
template <class Tile, bool = Tile::choice.is_long>
struct running_totals {
  LOOMTILE_DEVICE void after_slice(int /*number*/, auto& /*sums*/) {}
  LOOMTILE_DEVICE void add_to(auto& /*sums*/) const {}
};

/// A second set of a thread's sums, into which the first is emptied every few slices.
template <class Tile>
class running_totals<Tile, true> {
  static constexpr int pixels = Tile::choice.thread_pixels;
  static constexpr int quads = Tile::choice.thread_channels / 4;
  static constexpr int terms_in_part = 1024;
  static constexpr int slices_in_part =
      tiles_of(terms_in_part, Tile::layout.taps* Tile::choice.slice / Tile::choice.splits);

 public:
  /// Moves the sums into the totals. The rounding error of that addition stays in the sum, as in
  /// Kahan's summation, so the error does not grow with the number of parts.
  LOOMTILE_DEVICE void after_slice(int number, quad (&sums)[pixels][quads]) {
    if ((number + 1) % slices_in_part != 0) return;
    for_each_sum<Tile>([&](int pixel, int q, int channel) {
      float& total = totals_[pixel][q][channel];
      float& sum = sums[pixel][q][channel];
      const float grown = total + sum;
      const float left = sum - (grown - total);
      sum = std::isfinite(left) ? left : 0;
      total = grown;
    });
  }

  LOOMTILE_DEVICE void add_to(quad (&sums)[pixels][quads]) {
    for_each_sum<Tile>([&](int pixel, int q, int channel) {
      sums[pixel][q][channel] += totals_[pixel][q][channel];
    });
  }

 private:
  quad totals_[pixels][quads]{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
