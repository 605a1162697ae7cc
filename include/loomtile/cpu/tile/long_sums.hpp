// Long sums go in parts. A float that takes in n equal terms may be off by n * 2^-26 of itself, so
// each part is summed in floats, and the parts in doubles.
#pragma once

#include "loomtile/cpu/tile/inputs.hpp"
#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr index_t terms_in_a_part = 256;

/// Whether a core sums in parts.
constexpr bool is_long_sum(index_t terms, bool of_products) {
  return terms > (of_products ? most_plain_products : terms_in_a_part);
}

/// The `run` of a sum in parts: the most terms that divide `adjacent` ones and fit in a part.
constexpr index_t run_in_parts(index_t adjacent) {
  index_t run = min_of(adjacent, terms_in_a_part);
  while (adjacent % run != 0) --run;
  return run;
}

/// The sum of vectors of floats, in doubles.
template <class V>
struct vector_total {
  LOOMTILE_NOINLINE void add(V part) {
    float lanes[V::lanes];
    part.store(lanes);
    for (int i = 0; i < V::lanes; ++i) totals[i] += double{lanes[i]};
  }

  LOOMTILE_NOINLINE explicit operator V() const {
    float lanes[V::lanes];
    for (int i = 0; i < V::lanes; ++i) lanes[i] = static_cast<float>(totals[i]);
    return V::load(lanes);
  }

  double totals[V::lanes]{};
};

/// An inner loop that runs `Loop` on one part of the taps at a time. The parts depend only on the
/// taps, so the rounding does not depend on how the output is shared out.
template <class Loop>
class in_parts : public Loop {
  using V = typename Loop::sum_vector;
  static constexpr int mr = Loop::tile.mr;
  static constexpr int nr = Loop::tile.nr;

 public:
  using Loop::Loop;

  LOOMTILE_INLINE void accumulate(V (&sums)[mr][nr], const tile_inputs<mr>& inputs) {
    const index_t run = this->arguments().run;
    const index_t taps_at_once = terms_in_a_part / run;
    vector_total<V> totals[mr][nr];
    tile_inputs<mr> part = inputs;
    LOOMTILE_PLAIN_LOOP
    for (; part.taps.begin != inputs.taps.end; part.taps.begin = part.taps.end) {
      part.taps.end = part.taps.begin + min_of(taps_at_once, inputs.taps.end - part.taps.begin);
      part.weights =
          inputs.weights + (part.taps.begin - inputs.taps.begin) * run * Loop::term_bytes;
      V partial[mr][nr]{};
      Loop::accumulate(partial, part);
      add(totals, partial);
    }
    add(totals, sums);
    for_each_vector<mr, nr>([&](int m, int n)
                                LOOMTILE_INLINE { sums[m][n] = static_cast<V>(totals[m][n]); });
  }

 private:
  LOOMTILE_INLINE static void add(vector_total<V> (&totals)[mr][nr], const V (&sums)[mr][nr]) {
    for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE { totals[m][n].add(sums[m][n]); });
  }
};

template <class Loop, bool InParts>
using in_parts_if = std::conditional_t<InParts, in_parts<Loop>, Loop>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
