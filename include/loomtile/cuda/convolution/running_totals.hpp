// Keeps long sums accurate by adding them up in parts.
#pragma once

#include "loomtile/cuda/convolution/atoms.hpp"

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
  static constexpr int slices_in_part =
      tiles_of(terms_in_part, Tile::layout.taps* Tile::slice_channels / Tile::choice.splits);

 public:
  LOOMTILE_DEVICE void after_slice(int number, quad (&sums)[pixels][quads]) {
    if ((number + 1) % slices_in_part != 0) return;
    for_each_sum<Tile>([&](int pixel, int q, int channel) {
      move_to_total(sums[pixel][q][channel], totals_[pixel][q][channel]);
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
