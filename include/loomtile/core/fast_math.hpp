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

// Of -ffast-math -fno-finite-math-only, clang leaves no other trace than __NO_MATH_ERRNO__.
#if !defined(__CUDA_ARCH__) &&                                                                \
    (__FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
     (defined(__clang__) && defined(__NO_MATH_ERRNO__)))
#define LOOMTILE_FAST_MATH 1
#else
#define LOOMTILE_FAST_MATH 0
#endif

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class V>
concept float_vector = requires { V::lanes; };

/// The same value, of which the compiler then knows nothing. So it rounds here, as it would if it
/// were stored, and is not fused into the next operation. It may be a raw register too.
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

/// Seals floats under those flags. Without them, and for any other type, it does nothing.
template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V as_written(V value) {
  if constexpr (LOOMTILE_FAST_MATH &&
                (std::same_as<V, float> || std::same_as<V, double> || float_vector<V>)) {
    return value_barrier(value);
  } else {
    return value;
  }
}

/// Under those flags, `stored` by way of memory. Unlike a sealed value, it is another at each use.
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

/// These two read the bits, since the flags turn <cmath>'s into constants.
LOOMTILE_HOST_DEVICE inline bool is_finite(float value) {
  return (read_anew(with_bits_of<std::uint32_t>(value)) & 0x7FFFFFFFU) < 0x7F800000U;
}
LOOMTILE_HOST_DEVICE inline bool is_nan(float value) {
  return (read_anew(with_bits_of<std::uint32_t>(value)) & 0x7FFFFFFFU) > 0x7F800000U;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
