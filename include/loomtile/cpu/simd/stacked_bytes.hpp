// Loads a byte from each of a few rows into every lane of 32 bits.
#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include "loomtile/cpu/simd/float_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `load<Depth>(rows)` is `stacked_bytes` for a register of `Lanes` floats, if the processor has
/// it.
template <int Lanes>
struct byte_stacks {};

#if defined(LOOMTILE_USES_XSIMD)
template <>
struct byte_stacks<4> {
  using raw = compiler_vector<u8, 16>::type;

  template <int Depth, int Rows>
  LOOMTILE_INLINE static raw load(const u8* const (&rows)[Rows]) {
    const auto row = [&](int at)
                         LOOMTILE_INLINE { return at < Rows ? four_bytes(rows[at]) : raw{}; };
    if constexpr (Depth == 2) {
      return zip(zip(row(0), row(1)), raw{});
    } else {
      return zip(zip(row(0), row(2)), zip(row(1), row(3)));
    }
  }

 private:
  LOOMTILE_INLINE static raw four_bytes(const u8* from) {
#if defined(__aarch64__) && !defined(__clang__)
    // Or else g++ would load a whole tile's words first, and spill them.
    raw bytes;
    asm volatile("ldr %s0, %1" : "=w"(bytes) : "m"(*reinterpret_cast<const u8(*)[4]>(from)));
    return bytes;
#else
    return load_bytes<raw>(from, 4);
#endif
  }

  LOOMTILE_INLINE static raw zip(raw a, raw b) {
    return __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  }
};
#endif

// x86 shuffles bytes only within parts of 16. So each row goes to all parts, which takes no more
// than a load.
#if defined(LOOMTILE_USES_XSIMD) && defined(__AVX2__)
template <>
struct byte_stacks<8> {
  template <int Depth, int Rows>
  LOOMTILE_INLINE static __m256i load(const u8* const (&rows)[Rows]) {
    if constexpr (Depth == 2 || Rows == 1) {
      return placed<0, 0, 1>(rows);
    } else {
      return _mm256_or_si256(placed<0, 0, 2>(rows), placed<1, 1, 3>(rows));
    }
  }

 private:
  /// Row `First` in byte `Byte` of each lane, and row `Second`, if there is one, two bytes on.
  template <int Byte, int First, int Second, int Rows>
  LOOMTILE_INLINE static __m256i placed(const u8* const (&rows)[Rows]) {
    const auto row = [&](int at) LOOMTILE_INLINE {
      return _mm256_broadcastq_epi64(load_bytes<__m128i>(rows[at], 8));
    };
    const auto spread = [](__m256i bytes, auto source) LOOMTILE_INLINE {
      const auto lane = [&](std::uint32_t i) LOOMTILE_INLINE {
        return static_cast<int>(Byte == 0 ? source(i) | 0x80008000U : source(i) << 8 | 0x800080U);
      };
      return _mm256_shuffle_epi8(bytes, _mm256_setr_epi32(lane(0), lane(1), lane(2), lane(3),
                                                          lane(4), lane(5), lane(6), lane(7)));
    };
    if constexpr (Second < Rows) {
      return spread(_mm256_unpacklo_epi8(row(First), row(Second)),
                    [](std::uint32_t i) LOOMTILE_INLINE { return 2 * i | (2 * i + 1) << 16; });
    } else {
      return spread(row(First), [](std::uint32_t i) LOOMTILE_INLINE { return i | 0x800000U; });
    }
  }
};
#endif

#if defined(LOOMTILE_USES_XSIMD) && defined(__AVX512BW__) && defined(__AVX512VL__)
template <>
struct byte_stacks<16> {
  template <int Depth, int Rows>
  LOOMTILE_INLINE static __m512i load(const u8* const (&rows)[Rows]) {
    using words = compiler_vector<i32, 16>::type;
    const auto sources = reinterpret_cast<__m512i>(
        words{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x01010101);
    __m512i stack = _mm512_setzero_si512();
    LOOMTILE_UNROLLED
    for (int at = 0; at < Rows; ++at) {
      const __m512i row = _mm512_maskz_broadcast_i32x4(0xFFFF, load_bytes<__m128i>(rows[at], 16));
      stack =
          _mm512_mask_shuffle_epi8(stack, 0x1111111111111111ULL << at * 4 / Depth, row, sources);
    }
    return stack;
  }
};
#endif

/// Each lane of `Words`, a vector of i32, has `Depth` places of equal size. Place r of lane i gets
/// `rows[r][i]`, and any others are zero.
template <class Words, int Depth, int Rows>
  requires(Rows <= Depth)
LOOMTILE_INLINE inline Words stacked_bytes(const u8* const (&rows)[Rows]) {
  if constexpr (std::same_as<Words, simd_vector<i32, Words::lanes>> &&
                requires { byte_stacks<Words::lanes>::template load<Depth>(rows); }) {
    return Words::of(byte_stacks<Words::lanes>::template load<Depth>(rows));
  } else {
    Words stack(0);
    for (int at = 0; at < Rows; ++at)
      stack = stack + Words::widen(rows[at]) * Words(i32{1} << at * 32 / Depth);
    return stack;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
