// Loads and stores of vectors, for tensors whose rows may be short. Each of the
// two kinds of access has `load<V>(from)` and `store(value, to)`.
//
// `V` is a vector of floats. It holds `bool` and 8- and 16-bit elements as floats, which is exact.
// Elements of i32 and i64 do not fit, and get vectors of their own. Where no element is wider, `V`
// may instead be a vector of i8 or i16.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/core/extents.hpp"
#include "loomtile/cpu/simd/array_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Lane, class T>
using lane_for =
    std::conditional_t<std::integral<T> && !std::same_as<T, bool> && sizeof(T) == sizeof(Lane), T,
                       std::conditional_t<sizeof(Lane) == sizeof(float), float, Lane>>;

/// The vector that holds elements of type `T`.
template <class V, class T>
using lanes_of = std::conditional_t<
    std::same_as<T, i64>, array_vector<i64, V::lanes, false>,
    typename V::template register_of<lane_for<typename V::value_type, std::remove_const_t<T>>>>;

/// The same bits as a vector of another type.
template <class To, class From>
LOOMTILE_INLINE inline To reinterpret_lanes(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else {
    return with_bits_of<To>(value);
  }
}

/// One element in every lane.
template <class V, class T>
LOOMTILE_INLINE inline lanes_of<V, T> broadcast_to_lanes(T value) {
  return lanes_of<V, T>(static_cast<typename lanes_of<V, T>::value_type>(value));
}

/// The first `count` lanes, from floats that lie `stride` apart. A single one fills all lanes, and
/// otherwise the rest are zero. Constant arguments leave only the load that they need.
template <class V>
LOOMTILE_INLINE inline V load_floats(const float* from, index_t stride, int count) {
  if (count == 1) return V(*from);
  if (stride == 1) return count == V::lanes ? V::load(from) : V::load_first(from, count);
  float all[V::lanes]{};
  LOOMTILE_PLAIN_LOOP
  for (int lane = 0; lane < count; ++lane) all[lane] = from[lane * stride];
  return V::load(all);
}

template <class V>
LOOMTILE_INLINE inline void store_floats(V value, float* to, index_t stride, int count) {
  if (count == 1) {
    *to = value.first_lane();
  } else if (stride == 1) {
    count == V::lanes ? value.store(to) : value.store_first(to, count);
  } else {
    float all[V::lanes];
    value.store(all);
    LOOMTILE_PLAIN_LOOP
    for (int lane = 0; lane < count; ++lane) to[lane * stride] = all[lane];
  }
}

/// All lanes, at adjacent addresses.
struct all_lanes {
  LOOMTILE_INLINE static int count_of(int lanes) { return lanes; }

  template <class V, class T>
  LOOMTILE_INLINE lanes_of<V, T> load(const T* from) const {
    if constexpr (sizeof(T) >= sizeof(float)) {
      return lanes_of<V, T>::load(from);
    } else {
      return lanes_of<V, T>::widen(from);
    }
  }
  template <class V, class T>
  LOOMTILE_INLINE void store(V value, T* to) const {
    if constexpr (sizeof(T) >= sizeof(float)) {
      value.store(to);
    } else {
      value.narrow(to, V::lanes);
    }
  }
};

/// The first `count` lanes, at adjacent addresses.
struct first_lanes {
  int count;

  LOOMTILE_INLINE int count_of(int /*lanes*/) const { return count; }

  template <class V, class T>
  LOOMTILE_INLINE lanes_of<V, T> load(const T* from) const {
    if constexpr (sizeof(T) == sizeof(float)) {
      return reinterpret_lanes<lanes_of<V, T>>(
          V::load_first(reinterpret_cast<const float*>(from), count));
    } else {
      return lanes_of<V, T>::widen(from, count);
    }
  }
  template <class V, class T>
  LOOMTILE_INLINE void store(V value, T* to) const {
    if constexpr (sizeof(T) == sizeof(float)) {
      reinterpret_lanes<lanes_of<V, float>>(value).store_first(reinterpret_cast<float*>(to), count);
    } else {
      value.narrow(to, count);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
