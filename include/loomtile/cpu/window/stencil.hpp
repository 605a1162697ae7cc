// The inner loop of a user's `stencil`, whose function takes a whole window at once.
#pragma once

#include "loomtile/cpu/window/per_channel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Stencil, class V, tile_shape Tile>
class stencil_loop : public per_channel_loop<V, float, Tile> {
 public:
  using per_channel_loop<V, float, Tile>::per_channel_loop;

  LOOMTILE_INLINE void accumulate(V (&results)[Tile.mr][Tile.nr],
                                  const tile_inputs<Tile.mr>& inputs) const {
    using window = typename Stencil::template cells_of<V>;
    for_each_vector<Tile.mr, Tile.nr>([&](int m, int n) LOOMTILE_INLINE {
      window seen;
      LOOMTILE_UNROLLED
      for (int tap = 0; tap < window::size; ++tap)
        seen[tap] = this->load(inputs, inputs.first + inputs.taps.begin[tap], m, n);
      results[m][n] = typename Stencil::functor{}(seen);
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
