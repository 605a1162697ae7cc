// x86's `vdpbf16ps`: two products of bf16 in each lane, added to a float.
#pragma once

#include "loomtile/cpu/atoms/atom.hpp"
#include "loomtile/cpu/simd/float_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <>
struct atom<5> {
  using sum = float;
  template <class W>
  using input = u16;
  template <class W>
  using weight = u16;

#if defined(LOOMTILE_USES_XSIMD) && defined(__AVX512BF16__) && defined(__AVX512VL__)
  static constexpr bool is_native = true;

  // In assembly, because g++ would move the sums between registers until the tile spills.
  template <int Lanes>
  LOOMTILE_INLINE static void multiply_add(simd_vector<float, Lanes>& sums,
                                           simd_vector<u16, 2 * Lanes> a,
                                           simd_vector<u16, 2 * Lanes> b) {
    asm volatile("vdpbf16ps {%2, %1, %0|%0, %1, %2}"
                 : "+v"(sums.native)
                 : "v"(a.native), "v"(b.native));
  }

  LOOMTILE_INLINE static void store_factors(simd_vector<float, 16> values, bf16* to) {
    store_bytes(to, _mm512_maskz_cvtneps_pbh(0xFFFF, values.native), 32);
  }
#else
  static constexpr bool is_native = false;
#endif

  static constexpr atom_info info{.name = "avx512_bf16",
                                  .description = ", two bf16 in each",
                                  .takes_bf16 = true,
                                  .depth = 2,
                                  .is_native = is_native};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
