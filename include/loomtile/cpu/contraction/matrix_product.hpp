// The inner loop for an atom's matrix instruction, which takes two terms of two positions and of
// two channels at once. Bands are as for `outer_product`. Each entry of the packed weights has two
// terms, so that a vector is two channels.
#pragma once

#include <cstddef>

#include "loomtile/cpu/contraction/outer_product.hpp"
#include "loomtile/cpu/simd/halves.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The parameters are those of `outer_product`. A tap must stand for an even number of terms.
template <class Atom, class V, class W, tile_shape Tile, bool Prefetches>
  requires(Atom::info.has_matrices && Tile.axis == dim::c && Tile.lanes == matrix_lanes)
class matrix_product : public outer_product<Atom, V, W, Tile, false> {
  using base = outer_product<Atom, V, W, Tile, false>;
  using sums_type = typename base::sum_vector;
  using input_vector = typename V::template register_of<typename Atom::template input<W>>;
  using weight_vector = typename V::template register_of<W>;
  static constexpr int mr = Tile.mr;
  static constexpr int nr = Tile.nr;
  static constexpr int pairs = (mr + 1) / 2;
  static constexpr index_t two_terms = 2 * sizeof(float);

 public:
  LOOMTILE_INLINE explicit matrix_product(const micro_arguments& arguments)
      : base(arguments), ahead_(arguments.ahead) {}

  LOOMTILE_INLINE void accumulate(sums_type (&sums)[mr][nr], const tile_inputs<Tile.mr>& inputs) {
    sums_type squares[pairs][2 * nr];
    for_each_vector<pairs, nr>([&](int pair, int n) LOOMTILE_INLINE {
      squares[pair][2 * n] = join_halves<0>(sums[2 * pair][n], sums[second_of(pair)][n]);
      squares[pair][2 * n + 1] = join_halves<1>(sums[2 * pair][n], sums[second_of(pair)][n]);
    });
    const auto* weights = reinterpret_cast<const W*>(inputs.weights);
    base::for_each_tap(inputs, [&](const std::byte* input) LOOMTILE_INLINE {
      const std::byte* const end = input + this->arguments().run * index_t{sizeof(float)};
      LOOMTILE_PLAIN_LOOP
      do {
        add_two_terms(squares, inputs, input, weights);
        weights += 2 * nr * weight_vector::lanes;
      } while ((input += two_terms) != end);
    });
    for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE {
      const sums_type* const own = &squares[m / 2][2 * n];
      sums[m][n] = m % 2 == 0 ? join_halves<0>(own[0], own[1]) : join_halves<1>(own[0], own[1]);
    });
  }

 private:
  /// An odd position out is its own partner.
  static constexpr int second_of(int pair) { return 2 * pair + 1 < mr ? 2 * pair + 1 : 2 * pair; }

  LOOMTILE_INLINE void add_two_terms(sums_type (&squares)[pairs][2 * nr],
                                     const tile_inputs<Tile.mr>& inputs, const std::byte* input,
                                     const W* weights) {
    add_outer_product<matrix_form<Atom>>(
        squares,
        [&](int pair) LOOMTILE_INLINE {
          return load_halves<input_vector>(inputs.template at<void>(2 * pair, input),
                                           inputs.template at<void>(second_of(pair), input));
        },
        [&](int n)
            LOOMTILE_INLINE { return weight_vector::load(weights + n * weight_vector::lanes); });
    if constexpr (Prefetches) {
      __builtin_prefetch(ahead_, 0, 2);
      ahead_ += 2 * this->arguments().prefetch_stride;
    }
  }

  const std::byte* ahead_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
