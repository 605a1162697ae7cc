// The type in which a definition sums floats and works out coordinates. It is double, except on a
// GPU: most of those run f64 at a 64th of the speed of f32.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "loomtile/core/math.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A number as the sum of two floats, of which `low` is what `high` cannot hold. That gives about
/// 48 bits. Infinities and NaN are in `high` alone.
class double_float {
 public:
  double_float() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for double
  LOOMTILE_HOST_DEVICE constexpr double_float(float value) : high_(value), low_(0) {}
  template <class T>
    requires std::integral<T> || std::same_as<T, double>
  LOOMTILE_HOST_DEVICE constexpr double_float(T value)
      : high_(static_cast<float>(value)), low_(static_cast<float>(value - static_cast<T>(high_))) {}
  // NOLINTEND(google-explicit-constructor)

  LOOMTILE_HOST_DEVICE constexpr explicit operator float() const { return high_; }
  /// Rounds down a number that is not negative.
  LOOMTILE_HOST_DEVICE explicit operator index_t() const {
    const auto whole = static_cast<index_t>(high_);
    return whole + (std::floor(high_) == high_ ? static_cast<index_t>(std::floor(low_)) : 0);
  }

  LOOMTILE_HOST_DEVICE friend double_float operator+(double_float a, double_float b) {
    const float sum = a.high_ + b.high_;
    const float from_b = sum - a.high_;
    return {sum, (a.high_ - (sum - from_b)) + (b.high_ - from_b) + a.low_ + b.low_};
  }
  LOOMTILE_HOST_DEVICE friend double_float operator-(double_float a, double_float b) {
    b.high_ = -b.high_, b.low_ = -b.low_;
    return a + b;
  }
  LOOMTILE_HOST_DEVICE friend double_float operator*(double_float a, double_float b) {
    const float product = exact_product(a.high_, b.high_);
    return {product, std::fma(a.high_, b.high_, -product) + a.high_ * b.low_ + a.low_ * b.high_};
  }
  LOOMTILE_HOST_DEVICE friend double_float operator/(double_float a, double_float b) {
    const float first = a.high_ / b.high_;
    return {first, (std::fma(-first, b.high_, a.high_) + a.low_ - first * b.low_) / b.high_};
  }
  LOOMTILE_HOST_DEVICE double_float& operator+=(double_float b) { return *this = *this + b; }

  LOOMTILE_HOST_DEVICE friend bool operator==(double_float a, double_float b) {
    return a.high_ == b.high_ && a.low_ == b.low_;
  }
  LOOMTILE_HOST_DEVICE friend bool operator<(double_float a, double_float b) {
    return a.high_ < b.high_ || (a.high_ == b.high_ && a.low_ < b.low_);
  }

 private:
  /// From a rounded result and its error.
  LOOMTILE_HOST_DEVICE double_float(float rounded, float error) : double_float(rounded) {
    constexpr std::uint32_t exponent = 0x7F800000;  // clang's -ffast-math refuses `isfinite`
    if ((with_bits_of<std::uint32_t>(rounded + error) & exponent) == exponent) return;
    high_ = rounded + error;
    low_ = error - (high_ - rounded);
  }

  float high_;
  float low_;
};

template <class Source>
struct wide_for {
  using type = double;
};
template <class Source>
  requires requires { typename Source::wide; }
struct wide_for<Source> {
  using type = typename Source::wide;
};

/// `Source` is what a definition reads its operand through.
template <class Source>
using wide_of = typename wide_for<std::remove_cvref_t<Source>>::type;

/// The same for a sum of `Terms` floats, or `dyn`. Without f64, a short one is a plain float.
template <class Source, index_t Terms>
using sum_type =
    std::conditional_t<!std::same_as<wide_of<Source>, double> && Terms != dyn && Terms <= 256,
                       float, wide_of<Source>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
