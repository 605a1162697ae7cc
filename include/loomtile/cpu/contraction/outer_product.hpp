// The inner loop of convolutions, `linear` and Winograd's products. For each term it multiplies MR
// inputs by NR vectors of weights.
#pragma once

#include <cstddef>
#include <cstdint>

#include "loomtile/cpu/atoms/atom.hpp"
#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/cpu/tile/inputs.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Adds one term to every sum of a register tile: `input(m)` times `weights(n)`. The shorter side
/// is held in registers while the longer one streams past it.
template <class Atom, class Sums, int Mr, int Nr>
LOOMTILE_INLINE inline void add_outer_product(Sums (&sums)[Mr][Nr], auto input, auto weights) {
  if constexpr (Nr <= Mr) {
    decltype(weights(0)) held[Nr];
    LOOMTILE_UNROLLED
    for (int n = 0; n < Nr; ++n) held[n] = weights(n);
    LOOMTILE_UNROLLED
    for (int m = 0; m < Mr; ++m) {
      const auto streamed = input(m);
      LOOMTILE_UNROLLED
      for (int n = 0; n < Nr; ++n) multiply_add_with<Atom>(sums[m][n], held[n], streamed);
    }
  } else {
    decltype(input(0)) held[Mr];
    LOOMTILE_UNROLLED
    for (int m = 0; m < Mr; ++m) held[m] = input(m);
    LOOMTILE_UNROLLED
    for (int n = 0; n < Nr; ++n) {
      const auto streamed = weights(n);
      LOOMTILE_UNROLLED
      for (int m = 0; m < Mr; ++m) multiply_add_with<Atom>(sums[m][n], streamed, held[m]);
    }
  }
}

/// `V` is a vector of floats, and `W` the type of the packed weights. A *term* is the input
/// channels that the atom takes at once, which are always four bytes. With `Prefetches`, what lies
/// `ahead` comes to the cache meanwhile. Where each weight is used only once, a run of terms
/// is taken as several `Streams` in turn, since memory delivers those faster than it does one.
template <class Atom, class V, class W, tile_shape Tile, bool Prefetches, int Streams = 1>
class outer_product
    : public inner_loop<typename V::template register_of<typename Atom::sum>, Tile> {
  using sums_type = typename V::template register_of<typename Atom::sum>;
  using base = inner_loop<sums_type, Tile>;
  using input_vector = typename V::template register_of<typename Atom::template input<W>>;
  using weight_vector = typename V::template register_of<typename Atom::template weight<W>>;
  static constexpr int mr = Tile.mr;
  static constexpr int nr = Tile.nr;
  static constexpr int depth = Atom::info.depth;
  static_assert(depth * sizeof(typename input_vector::value_type) == sizeof(float),
                "an atom's `depth` inputs must fill four bytes");

 public:
  static constexpr index_t term_bytes = index_t{Tile.channels()} * depth * index_t{sizeof(W)};

  LOOMTILE_INLINE explicit outer_product(const micro_arguments& arguments)
      : base(arguments), ahead_(arguments.ahead) {}

  LOOMTILE_INLINE void start(sums_type (&sums)[mr][nr], const tile_inputs<Tile.mr>& inputs) const {
    if constexpr (Atom::info.takes_bytes) {
      if (this->arguments().weight_zeros != 0) return start_with_weight_zeros(sums, inputs);
    }
    base::start(sums, inputs);
  }

  LOOMTILE_INLINE void accumulate(sums_type (&sums)[mr][nr], const tile_inputs<Tile.mr>& inputs) {
    const auto* weights = reinterpret_cast<const W*>(inputs.weights);
    if constexpr (Streams > 1) {
      const index_t run = this->arguments().run;
      base::for_each_tap(inputs, [&](const std::byte* input) LOOMTILE_INLINE {
        const index_t length = run / Streams;
        LOOMTILE_PLAIN_LOOP
        for (index_t term = 0; term < length; ++term) {
          LOOMTILE_UNROLLED
          for (int stream = 0; stream < Streams; ++stream)
            add_term(sums, inputs, input, weights, stream * length + term);
        }
        LOOMTILE_PLAIN_LOOP
        for (index_t term = length * Streams; term < run; ++term)
          add_term(sums, inputs, input, weights, term);
        weights += run * Tile.channels() * depth;
      });
    } else {
      for_each_term(inputs, [&](const std::byte* input) LOOMTILE_INLINE {
        add_term(sums, inputs, input, weights, 0);
        weights += Tile.channels() * depth;
        if constexpr (Prefetches) {
          __builtin_prefetch(ahead_, 0, 2);
          ahead_ += this->arguments().prefetch_stride;
        }
      });
    }
  }

 private:
  /// Adds the term that lies `later` terms after that input and those weights.
  LOOMTILE_INLINE static void add_term(sums_type (&sums)[mr][nr],
                                       const tile_inputs<Tile.mr>& inputs, const std::byte* input,
                                       const W* weights, index_t later) {
    input += later * index_t{sizeof(float)};
    weights += later * Tile.channels() * depth;
    add_outer_product<Atom>(
        sums, [&](int m) LOOMTILE_INLINE { return load_input(inputs, input, m); },
        [&](int n) LOOMTILE_INLINE { return load_weights(weights, n); });
  }

  /// Along the channels a tap stands for a run of adjacent terms, and along the width for one.
  LOOMTILE_INLINE void for_each_term(const tile_inputs<Tile.mr>& inputs, auto visit) const {
    if constexpr (Tile.axis == dim::w) {
      base::for_each_tap(inputs, visit);
    } else {
      base::for_each_tap(inputs, [&](const std::byte* input) LOOMTILE_INLINE {
        const std::byte* const end = input + this->arguments().run * index_t{sizeof(float)};
        LOOMTILE_PLAIN_LOOP
        do visit(input);
        while ((input += sizeof(float)) != end);
      });
    }
  }

  LOOMTILE_INLINE static input_vector load_input(const tile_inputs<Tile.mr>& inputs,
                                                 const std::byte* input, int m) {
    [[maybe_unused]] const auto* const term = inputs.template at<float>(m, input);
    if constexpr (Tile.axis == dim::w) {
      return reinterpret_lanes<input_vector>(V::load(term).in_register());
    } else if constexpr (Atom::info.takes_bytes) {
      float bits;  // a term of bytes need not be aligned
      __builtin_memcpy(&bits, input + inputs.offsets[m], sizeof bits);
      return reinterpret_lanes<input_vector>(V(bits).in_register());
    } else {
      return reinterpret_lanes<input_vector>(V(*term).in_register());
    }
  }

  LOOMTILE_INLINE static weight_vector load_weights(const W* weights, int n) {
    const W* const own = weights + n * Tile.channels_per_vector() * depth;
    if constexpr (Tile.axis == dim::w) {
      return reinterpret_lanes<weight_vector>(
          V(*reinterpret_cast<const float*>(own)).in_register());
    } else if constexpr (std::same_as<W, typename weight_vector::value_type>) {
      return weight_vector::load(own).in_register();
    } else {
      return weight_vector::widen(own).in_register();
    }
  }

  /// Adds the term -zw sum(x) of plan/zero_points.hpp. The atom sums x by multiplying it with ones.
  LOOMTILE_INLINE void start_with_weight_zeros(sums_type (&sums)[mr][nr],
                                               const tile_inputs<Tile.mr>& inputs) const {
    const weight_vector ones(1);
    sums_type totals[mr]{};
    for_each_term(inputs, [&](const std::byte* input) LOOMTILE_INLINE {
      LOOMTILE_UNROLLED
      for (int m = 0; m < mr; ++m)
        multiply_add_with<Atom>(totals[m], ones, load_input(inputs, input, m));
    });
    base::start(sums, inputs);
    const auto* const negated =
        reinterpret_cast<const i32*>(inputs.starts + this->arguments().weight_zeros);
    for_each_vector<Tile>([&](int m, int n) LOOMTILE_INLINE {
      sums[m][n] = sums[m][n] + totals[m] * base::for_channels(negated, n);
    });
  }

  const std::byte* ahead_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
