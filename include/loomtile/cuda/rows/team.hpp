// Combines the partial results of a team's threads: by shuffles within a warp, and through shared
// memory between warps. The order is fixed, so a run always gives the same bits.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "loomtile/cuda/rows/layout.hpp"
#include "loomtile/ops/reduction/reducers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A reducer's partial results for elements of type `T`. Floats stay floats, since a tensor
/// is shared among many threads, whose sums meet in a tree. Integers are summed in 64 bits.
template <class Reducer, class T>
struct partials_of {
  using value =
      std::conditional_t<std::same_as<T, float>, float,
                         std::conditional_t<Reducer::sums || std::same_as<T, i64>, i64, i32>>;
  using extra = std::conditional_t<Reducer::has_index, i64, value>;
  using type = partial_result<value, extra>;

  LOOMTILE_DEVICE static type none() {
    constexpr value nothing{+Reducer::template none<T>.value};
    constexpr extra no_extra = Reducer::template none<extra>.extra;
    return {nothing, no_extra};
  }
  LOOMTILE_DEVICE static type of(T element, [[maybe_unused]] index_t index) {
    return {element, Reducer::has_index ? static_cast<extra>(index) : extra{0}};
  }
  LOOMTILE_DEVICE static auto finish(type all, index_t count) {
    using result = std::conditional_t<Reducer::has_index, i64, T>;
    return static_cast<result>(Reducer::finish(all, static_cast<value>(count)));
  }
};

template <class Machine, class T>
LOOMTILE_DEVICE T exchanged(T value, int distance) {
  auto words = with_bits_of<pack<std::uint32_t, sizeof(T) / 4>>(value);
  LOOMTILE_UNROLL()
  for (std::uint32_t& word : words.lanes) word = Machine::exchange(word, distance);
  return with_bits_of<T>(words);
}

/// All threads of the block must call it, and all of a team get its result. `room` has a place for
/// each thread.
template <class Machine, class Reducer, class Partial>
LOOMTILE_DEVICE Partial combined_in_team(Partial own, const row_layout& layout, Partial* room) {
  const int team = ((1 << layout.team_bits) - 1) << layout.first_team_bit;
  LOOMTILE_UNROLL(1)
  for (int distance = 1; distance < warp_size; distance *= 2) {
    if ((team & distance) == 0) continue;
    Partial other{exchanged<Machine>(own.value, distance), own.extra};
    if constexpr (Reducer::has_extra) other.extra = exchanged<Machine>(own.extra, distance);
    own = Reducer::combine(own, other);
  }
  const int warps = team & -warp_size;
  if (warps == 0) return own;
  Machine::store_shared(room + Machine::thread(), own);
  Machine::barrier();
  room += Machine::thread() & ~warps;
  own = Machine::load_shared(room);
  // A team's bits are adjacent, so its warps are the multiples of the lowest.
  const int step = warps & -warps;
  LOOMTILE_UNROLL(1)
  for (int warp = step; warp <= warps; warp += step)
    own = Reducer::combine(own, Machine::load_shared(room + warp));
  return own;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
