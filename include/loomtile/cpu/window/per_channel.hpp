// What the inner loops share in which each output channel reads only the input channel of the same
// index: depthwise convolutions, pools and stencils.
#pragma once

#include <cstddef>

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/cpu/tile/inputs.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `X` is the type of the input. These loops read each input only once or twice, so they convert
/// bytes to floats as they load them, and not in a pass beforehand.
template <class V, class X, tile_shape Tile>
class per_channel_loop : public inner_loop<V, Tile> {
 public:
  using inner_loop<V, Tile>::inner_loop;

 protected:
  /// Vector `n` of position `m`, where `input` is the first position's first.
  LOOMTILE_INLINE V load(const tile_inputs<Tile.mr>& inputs, const std::byte* input, int m,
                         int n) const {
    const std::byte* const own =
        Tile.axis == dim::c ? input + n * Tile.lanes * index_t{sizeof(X)}
                            : address_barrier(input + n * this->arguments().channel_stride);
    return all_lanes{}.load<V>(inputs.template at<X>(m, own));
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
