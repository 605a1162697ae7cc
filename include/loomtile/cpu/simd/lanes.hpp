// Moving vectors to and from tensors, whose rows may be short or not contiguous.
#pragma once

#include <type_traits>
#include <utility>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/math.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Calls `body(0)` to `body(Count - 1)` with no loop, so that arrays indexed so become registers.
template <int Count, class Body>
LOOMTILE_INLINE inline void unroll(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>)
      LOOMTILE_INLINE { (body(I), ...); }(std::make_integer_sequence<int, Count>{});
}

/// The same pointer. The compiler no longer sees its terms, and so cannot add them up in a loop.
template <class T>
LOOMTILE_INLINE inline const T* settled(const T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// What vectors hold as they are. Other types become floats.
template <class T>
concept lane_sized = sizeof(T) == sizeof(float);

/// All lanes, at adjacent addresses.
struct all_lanes {
  static constexpr bool adjacent = true;

  template <class V, class T>
  LOOMTILE_INLINE V load(const T* from, index_t /*stride*/) const {
    if constexpr (lane_sized<T>) {
      return V::load(reinterpret_cast<const float*>(from));
    } else {
      return V::widen(from, V::lanes);
    }
  }
  template <class V, class T>
  LOOMTILE_INLINE void store(V value, T* to, index_t /*stride*/) const {
    if constexpr (lane_sized<T>) {
      value.store(reinterpret_cast<float*>(to));
    } else {
      V::narrow(value, to, V::lanes);
    }
  }
};

/// The first `count` lanes, at adjacent addresses.
struct first_lanes {
  static constexpr bool adjacent = true;
  int count;

  template <class V, class T>
  LOOMTILE_INLINE V load(const T* from, index_t /*stride*/) const {
    if constexpr (lane_sized<T>) {
      return V::load_first(reinterpret_cast<const float*>(from), count);
    } else {
      return V::widen(from, count);
    }
  }
  template <class V, class T>
  LOOMTILE_INLINE void store(V value, T* to, index_t /*stride*/) const {
    if constexpr (lane_sized<T>) {
      value.store_first(reinterpret_cast<float*>(to), count);
    } else {
      V::narrow(value, to, count);
    }
  }
};

/// The first `count` lanes, at any stride.
struct spaced_lanes {
  static constexpr bool adjacent = false;
  int count;

  template <class V, class T>
  LOOMTILE_NOINLINE V load(const T* from, index_t stride) const {
    if (stride == 1)
      return count == V::lanes ? all_lanes{}.load<V>(from, 1) : first_lanes{count}.load<V>(from, 1);
    if constexpr (std::is_same_v<T, float> || sizeof(T) == 1) {
      if (count == V::lanes) return V::load_spaced(from, stride);
    }
    T lanes[V::lanes]{};
    LOOMTILE_PLAIN_LOOP
    for (int i = 0; i < count; ++i) lanes[i] = from[i * stride];
    return all_lanes{}.load<V>(lanes, 1);
  }

  template <class V, class T>
  LOOMTILE_INLINE void store(V value, T* to, index_t stride) const {
    if (stride == 1 && count == V::lanes) return all_lanes{}.store(value, to, 1);
    if (stride == 1) return first_lanes{count}.store(value, to, 1);
    T lanes[V::lanes];
    all_lanes{}.store(value, lanes, 1);
    if (count == V::lanes)
      return unroll<V::lanes>([&](int i) LOOMTILE_INLINE { to[i * stride] = lanes[i]; });
    LOOMTILE_PLAIN_LOOP
    for (int i = 0; i < count; ++i) to[i * stride] = lanes[i];
  }
};

/// A register of elements of type `T` as operators take it, and back.
template <class T, class V>
LOOMTILE_INLINE inline auto typed_lanes(V bits) {
  if constexpr (std::is_same_v<T, i32>) {
    return integer_lanes<V>{bits};
  } else {
    return bits;
  }
}
template <class V>
LOOMTILE_INLINE inline V bits_of(V value) {
  return value;
}
template <class V>
LOOMTILE_INLINE inline V bits_of(integer_lanes<V> value) {
  return value.bits;
}

/// One element in every lane.
template <class V, class T>
LOOMTILE_INLINE inline auto broadcast_to_lanes(T value) {
  if constexpr (std::is_same_v<T, i32>) {
    return integer_lanes<V>{V(with_bits_of<float>(value))};
  } else {
    return V(static_cast<float>(value));
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
