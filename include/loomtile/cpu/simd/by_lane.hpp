// Conversions between narrow types and vectors, one lane at a time. They define what the
// instructions of conversions.hpp do, and stand in for those that a processor lacks.
#pragma once

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The first `count` elements, converted to the type of the lanes. The other lanes are zero.
template <class V, class T>
V widen_by_lane(const T* from, int count) {
  typename V::value_type lanes[V::lanes]{};
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): bytes are numbers here
  for (int i = 0; i < count; ++i) lanes[i] = static_cast<typename V::value_type>(from[i]);
  return V::load(lanes);
}

/// Stores the first `count` lanes. If `T` is an integer, each lane must hold a value of it.
template <class V, class T>
void narrow_by_lane(V value, T* to, int count) {
  typename V::value_type lanes[V::lanes];
  value.store(lanes);
  for (int i = 0; i < count; ++i) to[i] = static_cast<T>(lanes[i]);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
