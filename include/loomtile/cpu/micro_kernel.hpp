// The inner loop of every tuned core: a tile of accumulators that stays in registers.
#pragma once

#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/schedule/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `sites` positions by `slots` channels. Along `dim::c`, a site is one pixel and a slot a vector
/// of channels. Along `dim::w`, a site is a vector of pixels and a slot one channel.
struct tile_shape {
  dim axis = dim::c;
  int sites = 1;
  int slots = 1;
  int run = 1;          ///< adjacent cells for each entry of the tap list
  bool in_row = false;  ///< its sites are neighbours, which takes less arithmetic on addresses

  constexpr int size() const { return sites * slots; }
};

/// Whether a tile is for `slide_each_channel`. Its run is then a row of the window.
constexpr bool is_sliding(const tile_shape& tile, bool per_channel) {
  return per_channel && tile.axis == dim::c && tile.run > 1;
}

/// The cells that an output needs, as offsets from its first. One list serves any window, dilation,
/// layout and grouping. Its length is a multiple of `AtOnce`.
template <int AtOnce>
struct tap_list {
  const index_t* begin;
  const index_t* end;

  LOOMTILE_INLINE void for_each(int /*run*/, auto visit) const {
    const index_t* tap = begin;
    LOOMTILE_PLAIN_LOOP
    do {
      unroll<AtOnce>([&](int i) LOOMTILE_INLINE { visit(tap[i]); });
    } while ((tap += AtOnce) != end);
  }
};

/// The cells of a plain matrix product, which need no list.
struct adjacent_taps {
  index_t end;
  index_t begin = 0;

  LOOMTILE_INLINE void for_each(int run, auto visit) const {
    index_t offset = begin;
    LOOMTILE_PLAIN_LOOP
    do visit(offset);
    while ((offset += run) != end);
  }
};

/// Brings the weights that are needed next to the cache, a little with each cell, so that they have
/// all come when `tiles` tiles have passed over the present ones.
template <bool Fetches>
class weight_fetcher {
 public:
  LOOMTILE_INLINE weight_fetcher(const float* weights, index_t cell_weights, index_t tiles)
      : ahead_(reinterpret_cast<const char*>(weights)),
        step_(min_of(ceil_div(cell_weights * index_t{sizeof(float)}, max_of(tiles, 1)), 64)) {}

  LOOMTILE_INLINE void next() {
    if constexpr (Fetches) __builtin_prefetch(std::exchange(ahead_, ahead_ + step_), 0, 2);
  }

 private:
  const char* ahead_;
  index_t step_;
};

template <class V, tile_shape Shape>
struct micro_kernel {
  using tile = V[Shape.size()];
  using site_cells = const float* const[Shape.sites];

  /// The channels in one slot.
  static constexpr int slot_channels = Shape.axis == dim::c ? V::lanes : 1;
  static constexpr int channels = Shape.slots * slot_channels;
  /// The room, in floats, that the packed weights of a slot and of a cell take.
  static constexpr int slot_weights = [] {
    if constexpr (requires { V::packed_floats; }) return V::packed_floats;
    return slot_channels;
  }();
  static constexpr int cell_weights = Shape.slots * slot_weights;

  LOOMTILE_INLINE static void fill(tile& values, float value) {
    unroll<Shape.size()>([&](int i) LOOMTILE_INLINE { values[i] = V(value); });
  }

  /// Adds the products of each site's cells with each slot's weights: an outer product per cell.
  LOOMTILE_INLINE static void mix_channels(tile& sums, site_cells& sites, auto taps,
                                           const float* weights, auto... after_each_cell) {
    for_each_cell(taps, 1, [&](index_t offset) LOOMTILE_INLINE {
      const auto cell = [&](int site) LOOMTILE_INLINE {
        return Shape.axis == dim::c ? V(sites[site][offset]) : V::load(sites[site] + offset);
      };
      const auto weight = [&](int slot) LOOMTILE_INLINE { return load_weight(weights, slot); };
      // The shorter side is held in registers while the longer one streams past it.
      if constexpr (Shape.slots <= Shape.sites) {
        outer_product<Shape.slots, 1, Shape.sites, Shape.slots>(sums, weight, cell);
      } else {
        outer_product<Shape.sites, Shape.slots, Shape.slots, 1>(sums, cell, weight);
      }
      weights += cell_weights;
      (after_each_cell(), ...);
    });
  }

  /// As `mix_channels`, but each slot reads its own channels, `slot_step` after the slot before.
  LOOMTILE_INLINE static void weigh_each_channel(tile& sums, const auto& sites, auto taps,
                                                 index_t cell_step, index_t slot_step,
                                                 const float* weights) {
    for_each_cell(taps, cell_step, [&](index_t offset) LOOMTILE_INLINE {
      V held[Shape.slots];
      unroll<Shape.slots>(
          [&](int slot) LOOMTILE_INLINE { held[slot] = load_weight(weights, slot).in_register(); });
      // Site by site, because loads from the same place in different cache lines share a bank.
      unroll<Shape.size()>([&](int i) LOOMTILE_INLINE {
        const int slot = i % Shape.slots;
        sums[i] = multiply_add(load_cells(sites[i / Shape.slots] + offset + slot * slot_step),
                               held[slot], sums[i]);
      });
      weights += cell_weights;
    });
  }

  /// The same sums in the same order, for sites that are `Pitch` pixels apart in one row. Each cell
  /// is loaded once, for all the windows that hold it.
  template <int Pitch>
  LOOMTILE_INLINE static void slide_each_channel(tile& sums, const auto* first_site, auto taps,
                                                 index_t pixel, const float* weights) {
    taps.for_each(Shape.run, [&](index_t offset) LOOMTILE_INLINE {
      unroll<Shape.slots>([&](int slot) LOOMTILE_INLINE {
        V held[Shape.run];
        unroll<Shape.run>([&](int tap) LOOMTILE_INLINE {
          held[tap] = load_weight(weights + tap * cell_weights, slot).in_register();
        });
        const auto* cells = first_site + offset + slot * V::lanes;
        unroll<(Shape.sites - 1) * Pitch + Shape.run>([&](int column) LOOMTILE_INLINE {
          const V cell = load_cells(cells + column * pixel).in_register();
          unroll<Shape.run>([&](int tap) LOOMTILE_INLINE {
            const int start = column - tap;
            if (start < 0 || start % Pitch != 0 || start / Pitch >= Shape.sites) return;
            sums[start / Pitch * Shape.slots + slot].accumulate(cell, held[tap]);
          });
        });
      });
      weights += Shape.run * cell_weights;
    });
  }

  /// Folds each channel's cells with a pool's `step`.
  template <class Pool>
  LOOMTILE_INLINE static void fold_each_channel(tile& folded, const auto& sites, auto taps,
                                                index_t slot_step) {
    for_each_cell(taps, 1, [&](index_t offset) LOOMTILE_INLINE {
      unroll<Shape.size()>([&](int i) LOOMTILE_INLINE {
        const auto* cell = sites[i / Shape.slots] + offset + i % Shape.slots * slot_step;
        if constexpr (Pool::keeps_order && sizeof *cell == 1) {
          folded[i] = at_least(folded[i], load_cells(cell));  // no byte is NaN
        } else {
          folded[i] = Pool::step(folded[i], load_cells(cell));
        }
      });
    });
  }

  /// Hands each channel's cells, all together, to a stencil's function.
  template <class Stencil>
  LOOMTILE_INLINE static void gather_each_channel(tile& results, site_cells& sites,
                                                  const index_t* taps, index_t slot_step) {
    using window = typename Stencil::template cells_of<V>;
    unroll<Shape.size()>([&](int i) LOOMTILE_INLINE {
      const float* first = sites[i / Shape.slots] + i % Shape.slots * slot_step;
      window seen;
      unroll<window::size>([&](int cell) LOOMTILE_INLINE {
        seen[cell] = V::load(first + taps[cell / Shape.run] + cell % Shape.run);
      });
      results[i] = typename Stencil::functor{}(seen);
    });
  }

 private:
  LOOMTILE_INLINE static V load_cells(const auto* cells) { return all_lanes{}.load<V>(cells, 1); }

  LOOMTILE_INLINE static V load_weight(const float* weights, int slot) {
    return Shape.axis == dim::c ? V::load(weights + slot * slot_weights) : V(weights[slot]);
  }

  LOOMTILE_INLINE static void for_each_cell(auto taps, index_t cell_step, auto visit) {
    taps.for_each(Shape.run, [&](index_t offset) LOOMTILE_INLINE {
      unroll<Shape.run>([&](int cell) LOOMTILE_INLINE { visit(offset + cell * cell_step); });
    });
  }

  template <int Held, int HeldStep, int Streamed, int StreamedStep>
  LOOMTILE_INLINE static void outer_product(tile& sums, auto load_held, auto load_streamed) {
    V held[Held];
    unroll<Held>([&](int i) LOOMTILE_INLINE { held[i] = load_held(i).in_register(); });
    unroll<Streamed>([&](int j) LOOMTILE_INLINE {
      const V streamed = load_streamed(j).in_register();
      unroll<Held>([&](int i) LOOMTILE_INLINE {
        // Weights first, since a dot product's sides differ in sign.
        constexpr bool holds_weights = Shape.slots <= Shape.sites;
        sums[i * HeldStep + j * StreamedStep].accumulate(holds_weights ? held[i] : streamed,
                                                         holds_weights ? streamed : held[i]);
      });
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
