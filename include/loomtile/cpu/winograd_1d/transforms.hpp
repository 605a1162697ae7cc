// Winograd's F(4, r) for r from 2 to 5, on vectors of channels.
#pragma once

#include "loomtile/cpu/winograd/transforms.hpp"
#include "loomtile/cpu/winograd_1d/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Rows of adjacent channels, one for each of some patches. Strides are in floats.
struct patch_rows {
  float* first;
  index_t patch;  ///< from one patch to the next
  index_t part;   ///< from one of a patch's inputs, points or outputs to the next
};

/// `channels` is whole vectors.
using signal_function = void (*)(patch_rows from, patch_rows to, index_t patches, index_t channels);

/// From each patch's `Ins` inputs to as many points, or from `Ins` points to its outputs.
template <class V, int Ins, int Outs>
LOOMTILE_KERNEL void transform_signal(patch_rows from, patch_rows to, index_t patches,
                                      index_t channels) {
  for (; patches > 0; --patches, from.first += from.patch, to.first += to.patch) {
    for (index_t channel = 0; channel < channels; channel += V::lanes) {
      V given[Ins];
      V results[Outs];
      LOOMTILE_UNROLLED
      for (int i = 0; i < Ins; ++i)
        given[i] = V::load(from.first + channel + i * from.part).in_register();
      if constexpr (Ins == Outs) {
        to_points<Ins>(given, results);
      } else {
        from_points<Ins, Outs>(given, results);
      }
      LOOMTILE_UNROLLED
      for (int i = 0; i < Outs; ++i) results[i].store(to.first + channel + i * to.part);
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
