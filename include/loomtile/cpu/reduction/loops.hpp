// The inner loops of a reduction. block.hpp says what each does.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "loomtile/cpu/reduction/block.hpp"
#include "loomtile/cpu/simd/shuffles.hpp"
#include "loomtile/ops/reduction/reducers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The type in which a part is reduced. Extremes keep the elements' own. Floats hold a part's sum
/// of bytes exactly, and unlike integers are divided on vectors.
template <class Reducer, class T>
using partial_type = std::conditional_t<
    !Reducer::sums && !Reducer::has_index, T,
    std::conditional_t<
        std::same_as<T, float> || sizeof(T) == 1, float,
        std::conditional_t<sizeof(T) <= (Reducer::needs_whole_sum ? 2 : 4), i32, i64>>>;

/// Partial results in memory, as numbers or as vectors of type `V`.
template <class Reducer, index_t Room>
struct partial_array {
  template <class V, class P>
  LOOMTILE_INLINE static partial_result<V> load(const P* from) {
    return {load_one<V>(from), load_one<V>(from + (Reducer::has_extra ? Room : 0))};
  }
  LOOMTILE_INLINE static void store(auto partial, auto* to) {
    store_one(partial.value, to);
    if constexpr (Reducer::has_extra) store_one(partial.extra, to + Room);
  }

 private:
  template <class V, class P>
  LOOMTILE_INLINE static V load_one(const P* from) {
    if constexpr (std::is_arithmetic_v<V>) {
      return static_cast<V>(*from);
    } else {
      return V::load(from);
    }
  }
  template <class V>
  LOOMTILE_INLINE static void store_one(V value, auto* to) {
    if constexpr (std::is_arithmetic_v<V>) {
      *to = value;
    } else {
      value.store(to);
    }
  }
};

/// The loops from elements of type `T` to partial results. `Floats` is the processor's vector.
template <class Reducer, class T, class Floats>
class part_loops {
  using P = partial_type<Reducer, T>;
  using V = typename Floats::template register_of<P>;
  using partial = partial_result<V>;
  using stored = partial_array<Reducer, partials_room>;

 public:
  static constexpr index_t lanes = V::lanes;

  [[gnu::flatten]] LOOMTILE_KERNEL static void along(const reduction_block& given, void* out) {
    const reduction_block block = given;  // a local copy cannot alias the stores
    const reader elements(block);
    auto* partials = static_cast<P*>(out);
    if (block.rows == 1 && block.length == block.pitch && block.readable > 0)
      return take_as_they_are(block, partials);

    const V numbers = lane_numbers(lanes);
    const index_t rest = block.length % lanes;
    const index_t whole = block.length - rest;
    const auto is_in_rest = numbers < number(rest);
    const auto with_rest = [&](partial all, const T* row) LOOMTILE_INLINE {
      const partial last = Reducer::of(elements.first(row + whole, rest), numbers + number(whole));
      return Reducer::combine(all, {is_in_rest.pick(last.value, none().value),
                                    is_in_rest.pick(last.extra, none().extra)});
    };
    const T* group = elements.start;
    if (block.rows == 1 && whole == 0) {
      for (index_t left = block.groups; left > 0; --left, group += block.group_stride)
        stored::store(with_rest(none(), group), std::exchange(partials, partials + block.pitch));
      return;
    }
    for (index_t left = block.groups; left > 0; --left, group += block.group_stride) {
      partial all = none();
      for (index_t i = 0; i < block.rows; ++i) {
        const T* const row = address_barrier(group + i * block.row_stride);
        const auto at = [&](index_t column) LOOMTILE_INLINE {
          return Reducer::of(elements.whole(row + column), numbers + number(column));
        };
        all = combine_all(all, at, whole, lanes);
        if (rest > 0) all = with_rest(all, row);
      }
      stored::store(all, std::exchange(partials, partials + block.pitch));
    }
  }

  /// Each pass combines even neighbours with odd ones, so that all lanes work whatever the pitch.
  [[gnu::flatten]] LOOMTILE_KERNEL static void fold(void* out, index_t count, index_t pitch) {
    auto* const partials = static_cast<P*>(out);
    for (; pitch > 1; pitch /= 2) {
      for (index_t i = 0; i < count * pitch / 2; i += lanes) {
        const halves values(partials + 2 * i);
        const halves extras(partials + 2 * i + (Reducer::has_extra ? partials_room : 0));
        stored::store(
            Reducer::combine(partial{values.even, extras.even}, partial{values.odd, extras.odd}),
            partials + i);
      }
    }
  }

  /// It takes a few rows at a time from end to end, so that it reads memory in order.
  [[gnu::flatten]] LOOMTILE_KERNEL static void across(const reduction_block& given, void* out) {
    const reduction_block block = given;
    const reader elements(block);
    const index_t rest = block.length % lanes;
    for (index_t group = 0; group < block.groups; ++group) {
      P* const partials = static_cast<P*>(out) + group * block.pitch;
      for (index_t row = 0; row < block.rows; row += vectors_at_once) {
        const index_t rows = min_of(vectors_at_once, block.rows - row);
        const T* const start =
            address_barrier(elements.start + group * block.group_stride + row * block.row_stride);
        const auto take = [&](index_t column, auto load) LOOMTILE_INLINE {
          const auto at = [&](index_t i) LOOMTILE_INLINE {
            return Reducer::of(load(start + i * block.row_stride + column),
                               number(block.first_row + row + i));
          };
          partial all =
              block.first_row + row == 0 ? none() : stored::template load<V>(partials + column);
          if (rows == vectors_at_once) {
            all = combine_four(all, at, 0, 1);
          } else {
            all = combine_each(all, at, 0, rows, 1);
          }
          stored::store(all, partials + column);
        };
        for (index_t column = 0; column < block.length - rest; column += lanes)
          take(column, [&](const T* from) LOOMTILE_INLINE { return elements.whole(from); });
        if (rest == 0) continue;
        take(block.length - rest,
             [&](const T* from) LOOMTILE_INLINE { return elements.first(from, rest); });
      }
    }
  }

 private:
  struct reader {
    explicit reader(const reduction_block& block)
        : start(static_cast<const T*>(block.first)), readable(block.readable) {}

    LOOMTILE_INLINE static V whole(const T* from) {
      if constexpr (std::same_as<T, P>) {
        return V::load(from);
      } else {
        return V::widen(from);
      }
    }
    /// The lanes after the first `count` may hold any of the block's elements, or zero.
    LOOMTILE_INLINE V first(const T* from, index_t count) const {
      if (!Floats::has_masks && readable > 0 && from - start + lanes <= readable)
        return whole(from);
      if constexpr (std::same_as<T, P>) {
        return V::load_first(from, static_cast<int>(count));
      } else {
        return V::widen(from, static_cast<int>(count));
      }
    }

    const T* start;
    index_t readable;
  };

  /// The even and the odd elements of two vectors in memory.
  struct halves {
    LOOMTILE_INLINE explicit halves(const P* from) {
      P both[2 * lanes];
      if constexpr (requires { even.native; }) {
        shuffles<P, V::lanes>::template deinterleave<2>(both, lanes, 2, from);
      } else {
        for (index_t i = 0; i < 2 * lanes; ++i) both[i % 2 * lanes + i / 2] = from[i];
      }
      even = V::load(both);
      odd = V::load(both + lanes);
    }
    V even, odd;
  };

  /// Dense rows of `pitch` elements are their own partial results, and a vector may hold several.
  LOOMTILE_INLINE static void take_as_they_are(const reduction_block& block, P* partials) {
    const reader elements(block);
    const V columns = lane_numbers(block.pitch);
    for (index_t i = 0; i < block.readable; i += lanes) {
      const V values = elements.first(elements.start + i, min_of(lanes, block.readable - i));
      stored::store(Reducer::combine(none(), Reducer::of(values, columns)), partials + i);
    }
  }

  /// Counts from 0, anew after each `period`, which is a power of two.
  LOOMTILE_INLINE static V lane_numbers(index_t period) {
    P numbers[lanes];
    LOOMTILE_UNROLLED
    for (index_t i = 0; i < lanes; ++i) numbers[i] = static_cast<P>(i & (period - 1));
    return V::load(numbers);
  }
  LOOMTILE_INLINE static V number(index_t value) { return V(static_cast<P>(value)); }
  LOOMTILE_INLINE static partial none() {
    return {V(Reducer::template none<P>.value), V(Reducer::template none<P>.extra)};
  }

  /// These take in `at(i)`, `at(i + step)` and so on. Four vectors meet in pairs first, so that
  /// only one operation waits for those before.
  LOOMTILE_INLINE static partial combine_four(partial all, const auto& at, index_t i,
                                              index_t step) {
    static_assert(vectors_at_once == 4);
    return Reducer::combine(Reducer::combine(Reducer::combine(at(i), at(i + step)),
                                             Reducer::combine(at(i + 2 * step), at(i + 3 * step))),
                            all);
  }
  LOOMTILE_INLINE static partial combine_each(partial all, const auto& at, index_t i, index_t end,
                                              index_t step) {
    LOOMTILE_PLAIN_LOOP
    for (; i < end; i += step) all = Reducer::combine(at(i), all);
    return all;
  }
  LOOMTILE_INLINE static partial combine_all(partial all, const auto& at, index_t end,
                                             index_t step) {
    index_t i = 0;
    for (; i + 3 * step < end; i += 4 * step) all = combine_four(all, at, i, step);
    return combine_each(all, at, i, end, step);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
