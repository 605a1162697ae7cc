// x86's `vpdpbusd`: four products of an unsigned and a signed byte in each lane.
#pragma once

#include <type_traits>

#include "loomtile/cpu/atoms/atom.hpp"
#include "loomtile/cpu/simd/integer_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <>
struct atom<2> {
  using sum = i32;
  template <class W>
  using input = std::conditional_t<std::is_signed_v<W>, u8, i8>;
  template <class W>
  using weight = W;

#if defined(LOOMTILE_USES_XSIMD) && \
    ((defined(__AVX512VNNI__) && defined(__AVX512VL__)) || defined(__AVXVNNI__))
  static constexpr bool is_native = true;

  // In assembly, because g++ would move the sums between registers until the tile spills.
  template <int Lanes>
  LOOMTILE_INLINE static void multiply_add(simd_vector<i32, Lanes>& sums,
                                           simd_vector<u8, 4 * Lanes> a,
                                           simd_vector<i8, 4 * Lanes> b) {
#if defined(__AVX512VNNI__)
    asm volatile("vpdpbusd {%2, %1, %0|%0, %1, %2}"
                 : "+v"(sums.native)
                 : "v"(a.native), "v"(b.native));
#else
    asm volatile("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}"
                 : "+x"(sums.native)
                 : "x"(a.native), "x"(b.native));
#endif
  }
  template <int Lanes>
  LOOMTILE_INLINE static void multiply_add(simd_vector<i32, Lanes>& sums,
                                           simd_vector<i8, 4 * Lanes> a,
                                           simd_vector<u8, 4 * Lanes> b) {
    multiply_add(sums, b, a);
  }
#else
  static constexpr bool is_native = false;
#endif

  static constexpr atom_info info{.name = "vnni",
                                  .description = ", four bytes in each",
                                  .takes_bytes = true,
                                  .depth = 4,
                                  .is_native = is_native};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
