// Moving vectors to and from tensors, whose rows may be short or not contiguous.
#pragma once

#include <type_traits>
#include <utility>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Calls `body(0)` to `body(Count - 1)` with no loop, so that arrays indexed so become registers.
template <int Count, class Body>
LOOMTILE_INLINE inline void unroll(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>)
      LOOMTILE_INLINE { (body(I), ...); }(std::make_integer_sequence<int, Count>{});
}

/// The same pointer. The compiler no longer sees its terms, and so cannot add them up in a loop.
LOOMTILE_INLINE inline const float* settled(const float* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// All lanes, at adjacent addresses.
struct all_lanes {
  static constexpr bool adjacent = true;

  template <class V>
  LOOMTILE_INLINE V load(const float* from, index_t /*stride*/) const {
    return V::load(from);
  }
  LOOMTILE_INLINE void store(auto value, float* to, index_t /*stride*/) const { value.store(to); }
};

/// The first `count` lanes, at adjacent addresses.
struct first_lanes {
  static constexpr bool adjacent = true;
  int count;

  template <class V>
  LOOMTILE_INLINE V load(const float* from, index_t /*stride*/) const {
    return V::load_first(from, count);
  }
  LOOMTILE_INLINE void store(auto value, float* to, index_t /*stride*/) const {
    value.store_first(to, count);
  }
};

/// The first `count` lanes, at any stride.
struct spaced_lanes {
  static constexpr bool adjacent = false;
  int count;

  template <class V>
  LOOMTILE_NOINLINE V load(const float* from, index_t stride) const {
    if (count == V::lanes) return stride == 1 ? V::load(from) : V::load_spaced(from, stride);
    if (stride == 1) return V::load_first(from, count);
    float lanes[V::lanes]{};
    LOOMTILE_PLAIN_LOOP
    for (int i = 0; i < count; ++i) lanes[i] = from[i * stride];
    return V::load(lanes);
  }

  template <class V>
  LOOMTILE_INLINE void store(V value, float* to, index_t stride) const {
    if (stride == 1 && count == V::lanes) return value.store(to);
    if (stride == 1) return value.store_first(to, count);
    float lanes[V::lanes];
    value.store(lanes);
    if (count == V::lanes)
      return unroll<V::lanes>([&](int i) LOOMTILE_INLINE { to[i * stride] = lanes[i]; });
    LOOMTILE_PLAIN_LOOP
    for (int i = 0; i < count; ++i) to[i * stride] = lanes[i];
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
