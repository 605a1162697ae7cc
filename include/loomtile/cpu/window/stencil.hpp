// The inner loop of a user's `stencil`, whose function takes a whole window at once.
#pragma once

#include "loomtile/cpu/window/per_channel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Stencil, class V, tile_shape Tile>
class stencil_loop : public per_channel_loop<V, float, Tile> {
 public:
  using per_channel_loop<V, float, Tile>::per_channel_loop;

  /// The loops over the tile stay rolled, so that the function is compiled once however large it
  /// is.
  LOOMTILE_INLINE void accumulate(V (&results)[Tile.mr][Tile.nr],
                                  const tile_inputs<Tile.mr>& inputs) const {
    using window = typename Stencil::template cells_of<V>;
    V computed[Tile.mr][Tile.nr];
    LOOMTILE_PLAIN_LOOP
    for (int m = 0; m < Tile.mr; ++m) {
      const std::byte* const first = inputs.first + inputs.place.positions[m].input;
      LOOMTILE_PLAIN_LOOP
      for (int n = 0; n < Tile.nr; ++n) {
        window seen;
        LOOMTILE_UNROLLED
        for (int tap = 0; tap < window::size; ++tap)
          seen[tap] = this->load(inputs, first + inputs.taps.begin[tap], 0, n);
        computed[m][n] = typename Stencil::functor{}(seen);
      }
    }
    for_each_vector<Tile.mr, Tile.nr>([&](int m, int n)
                                          LOOMTILE_INLINE { results[m][n] = computed[m][n]; });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
