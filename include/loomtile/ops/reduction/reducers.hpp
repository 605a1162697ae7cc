// A reducer says how the elements of a reduction combine, in any order and grouping. That is all
// that an operator gives the reduction kernels. Its functions take numbers or vectors alike:
//
//   none<T>                  the partial result of no elements
//   of(value, index)         that of one element, which is at `index` along the reduced axis
//   combine(a, b)            that of the elements of both
//   finish(all, count)       the result, for `count` elements; only for numbers
#pragma once

#include <cmath>
#include <limits>

#include "loomtile/core/math.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What is known of some of the elements. Most reducers leave `extra` alone.
template <class V, class Extra = V>
struct partial_result {
  V value;
  Extra extra;
};

/// No element of type `T` lies beyond this, in the direction of `Sign`.
template <class T, int Sign>
inline constexpr T farthest = [] {
  if constexpr (std::floating_point<T>) {
    return finite_if_assumed(Sign * HUGE_VALF);
  } else {
    return Sign < 0 ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
  }
}();

struct reducer_base {
  /// Whether it adds elements up, so that its partial results outgrow them.
  static constexpr bool sums = false;
  /// Whether a sum of integers must not wrap around before it is finished.
  static constexpr bool needs_whole_sum = false;
  static constexpr bool has_extra = false;
  /// Whether `extra` is an element's index.
  static constexpr bool has_index = false;

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static partial_result<V> of(V value, V /*index*/) {
    return {value, V(0)};
  }
  template <class T>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static T finish(partial_result<T> all, T /*count*/) {
    return all.value;
  }
};

struct sum_of_all : reducer_base {
  static constexpr bool sums = true;
  template <class T>
  static constexpr partial_result<T> none{0, 0};

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static partial_result<V> combine(partial_result<V> a,
                                                                        partial_result<V> b) {
    return {static_cast<V>(wrapping(a.value) + wrapping(b.value)), a.extra};
  }
};

struct mean_of_all : sum_of_all {
  static constexpr bool needs_whole_sum = true;

  template <class T>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static T finish(partial_result<T> all, T count) {
    return quotient(all.value, count);
  }
};

struct product_of_all : reducer_base {
  template <class T>
  static constexpr partial_result<T> none{1, 0};

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static partial_result<V> combine(partial_result<V> a,
                                                                        partial_result<V> b) {
    return {static_cast<V>(wrapping(a.value) * wrapping(b.value)), a.extra};
  }
};

/// The largest element if `Sign` is 1, and the smallest if it is -1; NaN if any is.
template <int Sign>
struct extreme_of_all : reducer_base {
  template <class T>
  static constexpr partial_result<T> none{farthest<T, -Sign>, 0};

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static partial_result<V> combine(partial_result<V> a,
                                                                        partial_result<V> b) {
    return {Sign > 0 ? maximum(a.value, b.value) : minimum(a.value, b.value), a.extra};
  }
};

/// The logarithm of a sum of terms that are not negative. It keeps the largest term apart from the
/// sum of the others, which a float would lose beside it.
struct log_of_sum_of_all : sum_of_all {
  static constexpr bool has_extra = true;

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static partial_result<V> combine(partial_result<V> a,
                                                                        partial_result<V> b) {
    const auto is_larger = a.value > b.value;
    return {pick(is_larger, a.value, b.value),
            a.extra + b.extra + pick(is_larger, b.value, a.value)};
  }
  template <class T>
  LOOMTILE_HOST_DEVICE static T finish(partial_result<T> all, T /*count*/) {
    return std::log(all.value) + std::log1p(all.extra / all.value);
  }
};

/// The first index of what `extreme_of_all` finds, or the last.
template <int Sign, bool SelectLast>
struct index_of_extreme : reducer_base {
  static constexpr bool has_extra = true;
  static constexpr bool has_index = true;
  template <class T>
  static constexpr partial_result<T> none{farthest<T, -Sign>, farthest<T, SelectLast ? -1 : 1>};

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static partial_result<V> of(V value, V index) {
    return {value, index};
  }
  template <class V, class Index>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static partial_result<V, Index> combine(
      partial_result<V, Index> a, partial_result<V, Index> b) {
    const auto is_no_worse = [](V x, V y) LOOMTILE_INLINE {
      return (Sign > 0 ? x >= y : x <= y) ||
             x != x;  // NOLINT(misc-redundant-expression): the test for NaN
    };
    const auto wins_tie = SelectLast ? a.extra > b.extra : a.extra < b.extra;
    const auto wins = is_no_worse(a.value, b.value) && (wins_tie || !is_no_worse(b.value, a.value));
    return {pick(wins, a.value, b.value), pick(wins, a.extra, b.extra)};
  }
  template <class T, class Index>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static Index finish(partial_result<T, Index> all,
                                                           T /*count*/) {
    return all.extra;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
