// Floats of 16 bits, for storage. All arithmetic on them is in f32.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <class To, class From>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline To with_bits_of(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

/// `bits` without its last `count`, rounded to the nearest, with ties to even.
LOOMTILE_HOST_DEVICE constexpr std::uint32_t shift_rounding(std::uint32_t bits,
                                                            std::uint32_t count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1U)) >> count;
}

}  // namespace detail

/// IEEE's binary16. A float rounds to the nearest, and from 65,520 up to infinity.
struct f16 {
  f16() = default;
  /// Rounds to the nearest, with ties to even.
  LOOMTILE_HOST_DEVICE explicit f16(float value) {
#if defined(__CUDA_ARCH__)
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto all = detail::with_bits_of<std::uint32_t>(value);
    const std::uint32_t size = all & 0x7FFFFFFFU;
    const std::uint32_t exponent = size >> 23U;
    const std::uint32_t rest =
        size > 0x7F800000U    ? 0x7E00U
        : size >= 0x477FF000U ? 0x7C00U
        : exponent > 112      ? detail::shift_rounding(size - (112U << 23U), 13)
        : exponent > 101 ? detail::shift_rounding((size & 0x7FFFFFU) | 0x800000U, 126 - exponent)
                         : 0;
    bits = static_cast<std::uint16_t>(((all >> 16U) & 0x8000U) | rest);
#endif
  }

  /// The same number, exactly.
  LOOMTILE_HOST_DEVICE operator float() const {  // NOLINT(google-explicit-constructor): it is exact
#if defined(__CUDA_ARCH__)
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const std::uint32_t size = bits & 0x7FFFU;
    const float magnitude =
        size < 0x400U
            ? static_cast<float>(size) * 0x1p-24F
            : detail::with_bits_of<float>((size << 13U) + ((size < 0x7C00U ? 112U : 224U) << 23U));
    return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
#endif
  }

  /// The sign, the exponent and the fraction, as they are stored.
  std::uint16_t bits;
};

/// The upper half of a float, rounded to the nearest.
struct bf16 {
  bf16() = default;
  /// Rounds to the nearest, with ties to even.
  LOOMTILE_HOST_DEVICE explicit bf16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto all = detail::with_bits_of<std::uint32_t>(value);
    bits = static_cast<std::uint16_t>(
        (all & 0x7FFFFFFFU) > 0x7F800000U ? (all >> 16U) | 0x40U : detail::shift_rounding(all, 16));
#endif
  }

  /// The same number, exactly.
  LOOMTILE_HOST_DEVICE operator float() const {  // NOLINT(google-explicit-constructor): it is exact
    return detail::with_bits_of<float>(std::uint32_t{bits} << 16U);
  }

  /// The sign, the exponent and the fraction, as they are stored.
  std::uint16_t bits;
};

namespace detail {

template <class T>
concept half_float = std::same_as<T, f16> || std::same_as<T, bf16>;

/// An element of a tensor of f32 that a plan keeps in 16 bits.
template <half_float Half>
struct half_stored {
  half_stored() = default;
  LOOMTILE_HOST_DEVICE explicit half_stored(float value) : half(value) {}

  Half half;
};

/// What an element in memory means to operators.
template <class T>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline T widened(T stored) {
  return stored;
}
template <class Half>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline float widened(half_stored<Half> stored) {
  return stored.half;
}
template <class T>
using widened_type = decltype(widened(T{}));

/// What a tensor or a view can hold, perhaps const.
template <class T>
concept plain_number = std::is_arithmetic_v<T> || half_float<std::remove_const_t<T>>;

}  // namespace detail
}  // namespace loomtile::inline LOOMTILE_ISA
