// Floats that round as the source says, even under -ffast-math or -Ofast.
//
// Those flags let the compiler regroup arithmetic, estimate quotients and roots, and assume that no
// value is infinite. It can do none of that to a value that it cannot see, and the processor still
// follows IEEE 754. So results pass through `as_written`, and no visible constant is infinite.
#pragma once

#include <cfloat>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "loomtile/core/half.hpp"

// Under -ffast-math -fno-finite-math-only, __NO_MATH_ERRNO__ is the only macro that clang defines.
#if !defined(__CUDA_ARCH__) &&                                                                \
    (__FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
     (defined(__clang__) && defined(__NO_MATH_ERRNO__)))
#define LOOMTILE_FAST_MATH 1
#else
#define LOOMTILE_FAST_MATH 0
#endif

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class V>
concept float_vector = requires { V::lanes; } && std::same_as<typename V::value_type, float>;

/// An optimisation barrier: returns `value`, but the compiler then knows nothing about it. So it is
/// rounded here, as if it were stored, and is not fused into the next operation. `V` may also be a
/// raw register.
template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V value_barrier(V value) {
  if constexpr (float_vector<V>) {
    return value.value_barrier();
  } else {
#if defined(__CUDA_ARCH__)  // see `exact_product`
#elif defined(__AVX512F__) && !defined(__CUDACC__)
    asm("" : "+v"(value));
#elif defined(__SSE2__)
    asm("" : "+x"(value));
#elif defined(__aarch64__) && !defined(__CUDACC__)
    asm("" : "+w"(value));
#else
    const volatile V stored = value;
    value = stored;
#endif
    return value;
  }
}

/// A `value_barrier` for floats under fast-math flags. Without the flags, and for other types, it
/// does nothing.
template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V as_written(V value) {
  if constexpr (LOOMTILE_FAST_MATH &&
                (std::same_as<V, float> || std::same_as<V, double> || float_vector<V>)) {
    return value_barrier(value);
  } else {
    return value;
  }
}

/// Under fast-math flags, reads `stored` from memory each time. Unlike with `value_barrier`, the
/// compiler cannot then tell that two uses are equal, and so cannot share a reciprocal between
/// them.
template <class T>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline T read_anew(const T& stored) {
  // A pointer, because clang 16 ignores a cast to a volatile reference.
  std::conditional_t<LOOMTILE_FAST_MATH, const volatile T, const T>* const address = &stored;
  return *address;
}

/// A constant for padding. Where infinities are assumed away, the largest floats stand in for them.
constexpr float finite_if_assumed(float value) {
  if (!(LOOMTILE_FAST_MATH && __FINITE_MATH_ONLY__)) return value;
  return value < -FLT_MAX ? -FLT_MAX : value > FLT_MAX ? FLT_MAX : value;
}

/// These two test the bits, since fast-math flags turn `std::isfinite` and `std::isnan` into
/// constants.
LOOMTILE_HOST_DEVICE inline bool is_finite(float value) {
  return (read_anew(with_bits_of<std::uint32_t>(value)) & 0x7FFFFFFFU) < 0x7F800000U;
}
LOOMTILE_HOST_DEVICE inline bool is_nan(float value) {
  return (read_anew(with_bits_of<std::uint32_t>(value)) & 0x7FFFFFFFU) > 0x7F800000U;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
