// Arithmetic on one element. Vector types overload the same names, so an operator's meaning is
// written once for both.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/core/element.hpp"
#include "loomtile/core/fast_math.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
/// nvcc does not find this instruction for a comparison and a choice.
__device__ inline float max_or_nan(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif

/// The larger of the two, or NaN if either is.
template <element T>
LOOMTILE_HOST_DEVICE constexpr T maximum(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (std::same_as<T, float>) {
    if (!__builtin_is_constant_evaluated()) return max_or_nan(a, b);
  }
#endif
  return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression): the test for NaN
}

template <element T>
LOOMTILE_HOST_DEVICE constexpr T minimum(T a, T b) {
  return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression): the test for NaN
}

/// `value`, raised to a `floor` that is not NaN. NaN stays. Vectors do this faster than `maximum`.
template <element T>
LOOMTILE_HOST_DEVICE constexpr T at_least(T value, T floor) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (std::same_as<T, float>) {
    if (!__builtin_is_constant_evaluated()) return max_or_nan(value, floor);
  }
#endif
  return value < floor ? floor : value;
}

template <element T>
LOOMTILE_HOST_DEVICE constexpr T at_most(T value, T ceiling) {
  return value > ceiling ? ceiling : value;
}

/// In a namespace of its own, so that a user's function of this name is never passed over for it.
namespace not_by_argument {

/// `value`, limited to the range from `low` to `high`. NaN gives `low`.
template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE constexpr V clamp(V value, V low, V high) {
  if constexpr (float_vector<V>) {
    return value.clamp(low, high);
  } else {
    const V raised = value > low ? value : low;
    return raised < high ? raised : high;
  }
}

}  // namespace not_by_argument
using namespace not_by_argument;  // NOLINT(google-build-using-namespace)

/// An integer as an unsigned one, whose arithmetic wraps around. Anything else is unchanged.
template <class T>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE constexpr auto wrapping(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::uint64_t>(value);
  } else {
    return value;
  }
}

/// `a / b`, and never a product with a reciprocal. An integer quotient is rounded toward zero and
/// wraps around, and is 0 if `b` is.
template <class T>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE constexpr T quotient(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(0 - wrapping(a));
  } else if constexpr (LOOMTILE_FAST_MATH && std::floating_point<T>) {
    if (!std::is_constant_evaluated()) return as_written(as_written(a) / read_anew(b));
  }
  return static_cast<T>(a / b);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
