// Long sums go in parts. A float that takes in n equal terms may be off by n * 2^-26 of
// itself, so each part is summed in floats and the parts in doubles.
#pragma once

#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/plan/kernel.hpp"
#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr index_t terms_in_a_part = 256;

/// Whether a core sums in parts.
constexpr bool is_long_sum(index_t terms, bool of_products) {
  return terms > (of_products ? most_plain_products : terms_in_a_part);
}

/// The sums of a tile of `Count` vectors, in doubles.
template <class V, int Count>
class tile_totals {
 public:
  LOOMTILE_INLINE void add(const V (&part)[Count]) {
    float lanes[size];
    unroll<Count>([&](int i) LOOMTILE_INLINE { part[i].store(lanes + i * V::lanes); });
    add_lanes(lanes);
  }

  LOOMTILE_INLINE void round_to(V (&sums)[Count]) const {
    float lanes[size];
    for (int i = 0; i < size; ++i) lanes[i] = static_cast<float>(totals_[i]);
    unroll<Count>([&](int i) LOOMTILE_INLINE { sums[i] = V::load(lanes + i * V::lanes); });
  }

 private:
  static constexpr int size = Count * V::lanes;

  LOOMTILE_NOINLINE void add_lanes(const float* lanes) {
    for (int i = 0; i < size; ++i) totals_[i] += double{lanes[i]};
  }

  double totals_[size]{};
};

/// Adds to `sums` what `add_taps(tile, interval)` would add for all of `taps` taps, of `run` terms
/// each. The parts depend on nothing else, so neither does the rounding.
template <class V, int Count>
LOOMTILE_INLINE inline void sum_in_parts(V (&sums)[Count], index_t taps, int run, auto add_taps) {
  const index_t at_once = terms_in_a_part / run;
  tile_totals<V, Count> totals;
  totals.add(sums);
  LOOMTILE_PLAIN_LOOP
  for (index_t first = 0; first < taps; first += at_once) {
    V part[Count]{};
    add_taps(part, interval{first, min_of(first + at_once, taps)});
    totals.add(part);
  }
  totals.round_to(sums);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
