// Runs an epilogue on one vector, and stores its result.
#pragma once

#include <concepts>

#include "loomtile/cpu/simd/conversions.hpp"
#include "loomtile/cpu/simd/typed_call.hpp"
#include "loomtile/ops/elementwise/cast.hpp"
#include "loomtile/ops/elementwise/float_functions.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `source` and the values at hand are as in `epilogue`.
template <class T, class Value>
LOOMTILE_INLINE inline void store_result(epilogue<> /*rest*/, const auto& /*source*/, T* to,
                                         Value value, auto... /*earlier*/) {
  if constexpr (std::same_as<typename Value::value_type, T>) {
    value.store(to);
  } else if constexpr (std::same_as<T, i32>) {
    value.to_integers().store(to);  // sums of bytes, which floats held
  } else {
    all_lanes{}.store(value, to);
  }
}

/// Whether the rest of an epilogue only makes pixels of floats, for which `V` has a shorter way.
template <class Rest, class V>
inline constexpr bool rounds_to_pixels = false;
template <class Argument, class T, class V>
  requires std::same_as<T, u8> || std::same_as<T, u16>
inline constexpr bool
    rounds_to_pixels<epilogue<instruction<round_op, Argument>,
                              instruction<typed_op<cast_op<T>, T, float>, computed<0>>>,
                     V> =
        requires(V value, T* to) { conversions<V::lanes>::store_rounded(value.native, to); };

template <class Argument>
LOOMTILE_INLINE inline auto unrounded(instruction<round_op, Argument> /*rounding*/,
                                      const auto& source, auto... values) {
  return Argument::get(source, values...);
}

template <class First, class... Rest>
LOOMTILE_INLINE inline void store_result(epilogue<First, Rest...> /*rest*/, const auto& source,
                                         auto* to, auto... values) {
  using V = decltype(First::get(source, values...));
  if constexpr (rounds_to_pixels<epilogue<First, Rest...>, V>) {
    conversions<V::lanes>::store_rounded(unrounded(First{}, source, values...).native, to);
  } else {
    store_result(epilogue<Rest...>{}, source, to, First::get(source, values...), values...);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
