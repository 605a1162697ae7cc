// Looks each byte of a register up in a table of 256 bytes, where the processor shuffles bytes.
#pragma once

#include <cstdint>

#include "loomtile/cpu/simd/shuffles.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For a register of this size, if `is_there`: `in(table, places)` takes and gives its bytes.
template <int Bytes>
struct byte_lookup {};

#if defined(LOOMTILE_USES_XSIMD) && defined(__SSSE3__)
/// A shuffle reaches 16 bytes, and gives zero where the top bit of its index is set. So each half
/// of the table takes eight shuffles, and the other bits of the index choose among those.
template <int Bytes>
  requires(Bytes == 16 || Bytes == shuffle_bytes(1))
struct byte_lookup<Bytes> {
  static constexpr bool is_there = true;
  using bytes = typename compiler_vector<std::int8_t, Bytes>::type;
  using pairs = typename compiler_vector<std::uint16_t, Bytes / 2>::type;

  LOOMTILE_INLINE static bytes in(const void* table, auto places) {
    return among<8>(static_cast<const __m128i*>(table), reinterpret_cast<bytes>(places));
  }

 private:
  template <int Rows>
  LOOMTILE_INLINE static bytes among(const __m128i* rows, bytes places) {
    if constexpr (Rows == 1) {
      return in_row(rows, places) | in_row(rows + 8, places ^ -128);
    } else {
      const auto choice = reinterpret_cast<bytes>(reinterpret_cast<pairs>(places) * (16 / Rows));
      return choice < 0 ? among<Rows / 2>(rows + Rows / 2, places) : among<Rows / 2>(rows, places);
    }
  }

  LOOMTILE_INLINE static bytes in_row(const __m128i* row, bytes places) {
#if defined(__AVX2__)
    if constexpr (Bytes == 32) {
      return reinterpret_cast<bytes>(_mm256_shuffle_epi8(
          _mm256_broadcastsi128_si256(_mm_loadu_si128(row)), reinterpret_cast<__m256i>(places)));
    }
#endif
    if constexpr (Bytes == 16)
      return reinterpret_cast<bytes>(
          _mm_shuffle_epi8(_mm_loadu_si128(row), reinterpret_cast<__m128i>(places)));
  }
};
#endif

#if defined(LOOMTILE_USES_XSIMD) && defined(__AVX512BW__)
template <>
struct byte_lookup<64> {
  static constexpr bool is_there = true;

  LOOMTILE_INLINE static __m512i in(const void* table, auto places) {
    const auto all = reinterpret_cast<__m512i>(places);
    const auto quarter = [&](int which) LOOMTILE_INLINE {
      return _mm512_loadu_si512(static_cast<const __m512i*>(table) + which);
    };
#if defined(__AVX512VBMI__)
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(all),
                                  _mm512_permutex2var_epi8(quarter(0), all, quarter(1)),
                                  _mm512_permutex2var_epi8(quarter(2), all, quarter(3)));
#else
    // Pairs of entries are looked up for the even bytes and for the odd, and one of each is kept.
    const auto entries = [&](__m512i low_bytes) LOOMTILE_INLINE {
      const __m512i pairs = _mm512_srli_epi16(low_bytes, 1);
      const __m512i both =
          _mm512_mask_blend_epi16(_mm512_test_epi16_mask(low_bytes, _mm512_set1_epi16(128)),
                                  _mm512_permutex2var_epi16(quarter(0), pairs, quarter(1)),
                                  _mm512_permutex2var_epi16(quarter(2), pairs, quarter(3)));
      return _mm512_mask_srli_epi16(both, _mm512_test_epi16_mask(low_bytes, _mm512_set1_epi16(1)),
                                    both, 8);
    };
    return _mm512_mask_blend_epi8(0xAAAA'AAAA'AAAA'AAAA, entries(all),
                                  _mm512_slli_epi16(entries(_mm512_srli_epi16(all, 8)), 8));
#endif
  }
};
#endif

#if defined(LOOMTILE_USES_XSIMD) && defined(__aarch64__)
template <>
struct byte_lookup<16> {
  static constexpr bool is_there = true;

  LOOMTILE_INLINE static uint8x16_t in(const void* table, auto places) {
    uint8x16_t found = vdupq_n_u8(0);
    LOOMTILE_UNROLLED
    for (int first = 0; first < 256; first += 64) {
      found = vqtbx4q_u8(found, vld1q_u8_x4(static_cast<const std::uint8_t*>(table) + first),
                         vsubq_u8(reinterpret_cast<uint8x16_t>(places),
                                  vdupq_n_u8(static_cast<std::uint8_t>(first))));
    }
    return found;
  }
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
