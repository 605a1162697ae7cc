#pragma once

#include <concepts>
#include <limits>

#include "loomtile/core/math.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <class T>
struct cast_op : op_base {
  static constexpr std::string_view name = "cast";
  static constexpr std::string_view usage = "x | cast<float>()";
  static constexpr bool is_cheap = true;
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 1;
  static constexpr bool only_selects = true;

  static constexpr void describe(message& text) { text.add({", to ", dtype_of<T>}); }
  static constexpr tensor_type shape(message& /*why*/, const tensor_type& x) {
    return {dtype_of<T>, x.shape};
  }

  LOOMTILE_CALLS_EITHER
  template <class From>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto apply(From x) {
    if constexpr (!element<From>) {
      return in_lanes(x);
    } else if constexpr (std::integral<From> && std::integral<T>) {
      return static_cast<T>(x);
    } else if constexpr (!std::integral<T> || std::same_as<T, bool>) {
      return static_cast<T>(as_float(x));
    } else {
      const float value = as_float(x);
      return value >= static_cast<float>(highest) ? highest
             : value > static_cast<float>(lowest) ? static_cast<T>(value)
             : value < 0                          ? lowest
                                                  : T{0};
    }
  }

 private:
  template <class V>
  LOOMTILE_INLINE static auto in_lanes(V x) {
    if constexpr (std::same_as<T, bool>) {
      return x != V(0);
    } else if constexpr (half_float<T>) {
      return as_float(x).template rounded_to<T>();
    } else if constexpr (std::floating_point<T>) {
      return as_float(x);
    } else if constexpr (!float_vector<V>) {
      return x;  // the caller wraps it around
    } else {
      return saturated(x);
    }
  }

  template <class V>
  LOOMTILE_INLINE static auto saturated(V x) {
    // `clamp` turns NaN into the lowest value, which is right only if that is zero.
    if constexpr (lowest < 0) x = pick(x == x, x, V(0));  // NOLINT(misc-redundant-expression)
    constexpr int gap = sizeof(T) < 4 ? 0 : 127;  // from the highest float in range to the highest
    const auto cut =
        clamp(x, V(static_cast<float>(lowest)), V(static_cast<float>(highest - gap))).to_integers();
    if constexpr (gap == 0) return cut;
    return pick(x >= V(0x1p31F), decltype(cut)(highest), cut);
  }

  using limits = std::numeric_limits<std::conditional_t<std::integral<T>, T, int>>;
  static constexpr auto highest = limits::max();
  static constexpr auto lowest = limits::min();
};

/// A cast to the type that a value has already is that value.
template <class T, class X>
  requires std::same_as<typename X::value_type, T>
struct lowering<cast_op<T>, X> {
  using type = X;
};

/// formula/terms.hpp has it.
template <class T, class Index>
struct cast_of_index;

template <class T>
struct cast_function : plain_function<cast_op<T>> {
  using plain_function<cast_op<T>>::operator();

  /// An index of a formula, as a value.
  template <formula_index Index>
  constexpr auto operator()(const Index& /*index*/) const {
    return typename cast_of_index<T, Index>::type{};
  }
};

}  // namespace detail

/// `x | cast<float>()`
/// Converts each element. Integers wrap around; a float is cut toward zero, saturates, and is 0 if
/// NaN.
template <element T>
inline constexpr detail::cast_function<T> cast{};

}  // namespace loomtile::inline LOOMTILE_ISA
