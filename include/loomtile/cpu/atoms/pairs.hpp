// Bytes widened to 16 bits, two in each lane: x86's `pmaddwd`, and its equal on Arm. Unlike
// `pmaddubsw`, it never saturates.
#pragma once

#include <cstdint>

#include "loomtile/cpu/atoms/atom.hpp"
#include "loomtile/cpu/simd/integer_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr int pairs_atom = 1;

template <>
struct atom<pairs_atom> {
  static constexpr atom_info info{.name = "pairs",
                                  .description = ", two bytes in each",
                                  .takes_bytes = true,
                                  .depth = 2,
                                  .instructions = 2,
                                  .is_everywhere = true};

  using sum = i32;
  template <class W>
  using input = std::int16_t;
  template <class W>
  using weight = std::int16_t;

#if defined(LOOMTILE_USES_XSIMD)
  using pairs = simd_vector<std::int16_t, 8>;

  LOOMTILE_INLINE static void multiply_add(simd_vector<i32, 4>& sums, pairs a, pairs b) {
#if defined(__SSE2__)
    const __m128i products =
        _mm_madd_epi16(reinterpret_cast<__m128i>(a.native), reinterpret_cast<__m128i>(b.native));
#else
    const auto first = reinterpret_cast<int16x8_t>(a.native);
    const auto second = reinterpret_cast<int16x8_t>(b.native);
    const int32x4_t products = vpaddq_s32(vmull_s16(vget_low_s16(first), vget_low_s16(second)),
                                          vmull_high_s16(first, second));
#endif
    sums = sums + simd_vector<i32, 4>::of(products);
  }

#if defined(__AVX2__)
#if defined(__AVX512BW__) && defined(__AVX512VL__)
  static constexpr int widest = 16;
#else
  static constexpr int widest = 8;
#endif

  // In assembly, because g++ would move the sums between registers until the tile spills.
  template <int Lanes, class Pairs>
    requires(Lanes > 4 && Lanes <= widest)
  LOOMTILE_INLINE static void multiply_add(simd_vector<i32, Lanes>& sums, Pairs a, Pairs b) {
    decltype(sums.native) products;
#if defined(__AVX512BW__) && defined(__AVX512VL__)
    asm volatile("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
                 : "+v"(sums.native), "=&v"(products)
                 : "v"(a.native), "v"(b.native));
#else
    asm volatile("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
                 : "+x"(sums.native), "=&x"(products)
                 : "x"(a.native), "x"(b.native));
#endif
  }
#endif
#endif
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
