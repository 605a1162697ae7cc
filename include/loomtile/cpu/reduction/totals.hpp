// The loops from a reduction's partial results to its totals and results. They take a fixed number
// of elements at a time, which lets compilers vectorise them.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/cpu/reduction/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `P` is the type of the partial results.
template <class Reducer, class P, class Result>
struct total_loops {
  using total = std::conditional_t<!Reducer::sums && !Reducer::has_index, P,
                                   std::conditional_t<std::same_as<P, float>, double, i64>>;
  using stored = partial_array<Reducer, totals_room>;

  LOOMTILE_NOINLINE static void clear(void* totals, index_t count) {
    in_vectors(count, [&](index_t i) LOOMTILE_INLINE {
      stored::store(Reducer::template none<total>, static_cast<total*>(totals) + i);
    });
  }

  LOOMTILE_NOINLINE static void add(void* __restrict totals, const void* __restrict partials,
                                    index_t count, index_t first, index_t step) {
    in_vectors(count, [&](index_t i) LOOMTILE_INLINE {
      total* const own = static_cast<total*>(totals) + i;
      partial_result<total> part = partial_array<Reducer, partials_room>::template load<total>(
          static_cast<const P*>(partials) + i);
      if constexpr (Reducer::has_index)
        part.extra = static_cast<total>(wrapping(static_cast<total>(first)) +
                                        wrapping(part.extra) * wrapping(static_cast<total>(step)));
      stored::store(Reducer::combine(stored::template load<total>(own), part), own);
    });
  }

  template <class From, index_t Room>
  LOOMTILE_NOINLINE static void finish(void* __restrict results, const void* __restrict all,
                                       index_t count, index_t elements) {
    const auto finish_one = [&](index_t i) LOOMTILE_INLINE {
      const From value = Reducer::finish(
          partial_array<Reducer, Room>::template load<From>(static_cast<const From*>(all) + i),
          static_cast<From>(elements));
      static_cast<Result*>(results)[i] = as_result(value);
    };
    // What lies past the last may be anything, which must not be converted to an integer.
    const index_t whole = count / at_once * at_once;
    in_vectors(whole, finish_one);
    LOOMTILE_PLAIN_LOOP
    for (index_t i = whole; i < count; ++i) finish_one(i);
  }

 private:
  static constexpr index_t at_once = 16;

  LOOMTILE_INLINE static void in_vectors(index_t count, auto visit) {
    for (index_t first = 0; first < count; first += at_once) {
      for (index_t i = 0; i < at_once; ++i) visit(first + i);
    }
  }

  /// Integers that floats have held wrap around too.
  template <class From>
  LOOMTILE_INLINE static Result as_result(From value) {
    if constexpr (std::floating_point<From> && std::integral<Result>) {
      return static_cast<Result>(
          static_cast<std::conditional_t<std::same_as<From, float>, i32, i64>>(value));
    } else {
      return static_cast<Result>(value);
    }
  }
};

template <class Reducer, class T, class Result, class Floats>
inline constexpr reduction_loops reduction_loops_of = [] {
  using P = partial_type<Reducer, T>;
  using parts = part_loops<Reducer, T, Floats>;
  using totals = total_loops<Reducer, P, Result>;
  using total = typename totals::total;
  return reduction_loops{.along = &parts::along,
                         .fold = &parts::fold,
                         .across = &parts::across,
                         .clear = &totals::clear,
                         .add = &totals::add,
                         .finish_partials = &totals::template finish<P, partials_room>,
                         .finish_totals = &totals::template finish<total, totals_room>,
                         .lanes = parts::lanes,
                         .element_bytes = sizeof(T),
                         .partial_bytes = sizeof(P),
                         .total_bytes = sizeof(total),
                         .result_bytes = sizeof(Result),
                         .planes = Reducer::has_extra ? 2 : 1};
}();

}  // namespace loomtile::inline LOOMTILE_ISA::detail
