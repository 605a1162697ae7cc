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
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 1;
  static constexpr bool converts = !std::integral<T>;

  static constexpr void describe(message& text) { text.add({", to ", dtype_of<T>}); }
  static constexpr tensor_type shape(message& /*why*/, const tensor_type& x) {
    return {dtype_of<T>, x.shape};
  }

  template <class From>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto apply(From x) {
    if constexpr (!element<From>) {
      const auto value = as_float(x);
      if constexpr (half_float<T>) return value.template rounded_to<T>();
      return value;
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

}  // namespace detail

/// Converts each element. Integers wrap around; a float is cut toward zero, saturates, and is 0 if
/// NaN.
template <element T>
inline constexpr detail::plain_function<detail::cast_op<T>> cast{};

}  // namespace loomtile::inline LOOMTILE_ISA
