// Numbers as template arguments.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "loomtile/core/message.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An integer, or a float as `mantissa * 2^exponent`. It holds only integers because clang 16
/// rejects floating-point template arguments, and nvcc a `bit_cast` in this constructor.
struct number {
  static constexpr int not_finite = 1000;  ///< the exponent of infinities; with mantissa 0, NaN
  static constexpr int of_dyn = 1001;      ///< the exponent of `dyn`, which is no number

  constexpr number(std::int64_t digits, int power, bool integer)
      : mantissa(digits), exponent(power), is_integer(integer) {}

  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr number(index_t& value)
      : number(is_dyn_itself(value) ? number(0, of_dyn, false) : number(value, 0, true)) {}

  template <std::integral T>
  constexpr number(T value)  // NOLINT(google-explicit-constructor)
      : mantissa(static_cast<std::int64_t>(value)), is_integer(true) {}

  template <std::floating_point T>
  constexpr number(T value) {  // NOLINT(google-explicit-constructor)
    constexpr auto largest = static_cast<T>(std::numeric_limits<float>::max());
    if (!(value >= -largest && value <= largest)) {
      mantissa = value > 0 ? 1 : value < 0 ? -1 : 0;
      exponent = not_finite;
      return;
    }
    auto scaled = static_cast<double>(static_cast<float>(value));
    for (; scaled > 0x1p24 || scaled < -0x1p24; scaled /= 2) ++exponent;
    for (; scaled != static_cast<double>(static_cast<std::int64_t>(scaled)); scaled *= 2)
      --exponent;
    mantissa = static_cast<std::int64_t>(scaled);
  }

  constexpr bool is_dyn() const { return exponent == of_dyn; }

  /// Whether a `T` holds this number. Every number rounds to a float.
  template <class T>
  constexpr bool fits() const {
    if constexpr (std::floating_point<T>) {
      return true;
    } else {
      return exponent == 0 && mantissa >= std::numeric_limits<T>::min() &&
             mantissa <= std::numeric_limits<T>::max();
    }
  }

  template <class T>
  constexpr T as() const {
    if constexpr (std::floating_point<T>) {
      if (exponent == not_finite) {
        // clang warns of `numeric_limits::infinity` under -ffast-math.
        return mantissa == 0 ? std::numeric_limits<T>::quiet_NaN()
                             : static_cast<T>(mantissa > 0 ? HUGE_VALF : -HUGE_VALF);
      }
      auto value = static_cast<double>(mantissa);
      for (int i = 0; i < exponent; ++i) value *= 2;
      for (int i = 0; i > exponent; --i) value /= 2;
      return static_cast<T>(value);
    } else {
      return static_cast<T>(mantissa);
    }
  }

  std::int64_t mantissa = 0;
  int exponent = 0;
  bool is_integer = false;
};

constexpr void describe_number(message& text, std::integral auto value) { text.add({value}); }

/// Adds `digits * 10^power`, plainly where that is short.
constexpr void describe_decimal(message& text, index_t digits, int power) {
  const message all{digits};
  const int point = static_cast<int>(all.size) + power;
  constexpr std::string_view zeros = "000000";
  if (power >= 0 && power <= 6) {
    text.add({digits, zeros.substr(0, static_cast<std::size_t>(power))});
  } else if (power < 0 && point > 0) {
    const auto whole = static_cast<std::size_t>(point);
    text.add({all.view().substr(0, whole), ".", all.view().substr(whole)});
  } else if (power < 0 && point > -4) {
    text.add({"0.", zeros.substr(0, static_cast<std::size_t>(-point)), digits});
  } else {
    text.add({digits, "e", power});
  }
}

/// Adds the fewest digits that tell `value` from every other float.
constexpr void describe_number(message& text, float value) {
  if (value < 0) text.add({"-"});
  const float size = value < 0 ? -value : value;
  if (!(size > 0 && size <= std::numeric_limits<float>::max())) {
    text.add({size == 0 ? "0" : size > 0 ? "inf" : "nan"});
    return;
  }
  const auto exact = static_cast<double>(size);
  int power = 39;
  for (double unit = 1e39;; unit /= 10, --power) {
    const double quotient = exact / unit;
    auto digits = static_cast<index_t>(quotient);
    if (quotient - static_cast<double>(digits) >= 0.5) ++digits;
    const double near = static_cast<double>(digits) * unit;
    if (digits >= 100'000'000 || (near < 0x1.ffffffp127 && static_cast<float>(near) == size)) {
      return describe_decimal(text, digits, power);
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
