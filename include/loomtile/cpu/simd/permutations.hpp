// The intrinsics that reorder lanes by indices which are known only at run time.
#pragma once

#include <cstdint>

#include "loomtile/cpu/simd/shuffles.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

#if defined(LOOMTILE_USES_XSIMD) && defined(__AVX2__)
#define LOOMTILE_PERMUTES_LANES

/// A register of 32-bit lanes, each of which holds an index, or an element of up to that size.
/// `pick` numbers the lanes of `low` and then those of `high`.
struct permutations {
  static constexpr int lanes = shuffle_bytes(4) / 4;
  using raw = compiler_vector<std::uint32_t, lanes>::type;

  LOOMTILE_INLINE static raw load(const std::uint32_t* from) {
    return shuffles<std::uint32_t, lanes>::load(from);
  }
  LOOMTILE_INLINE static void store(std::uint32_t* to, raw value) {
    shuffles<std::uint32_t, lanes>::store(to, value);
  }

#if defined(__AVX512F__)
  // The masked forms, because g++ 12 warns of uninitialised values inside the plain ones.
  LOOMTILE_INLINE static raw load(const std::uint16_t* from) {
    return of(_mm512_maskz_cvtepu16_epi32(
        all, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
  }
  LOOMTILE_INLINE static raw load(const std::uint8_t* from) {
    return of(_mm512_maskz_cvtepu8_epi32(all, load_bytes<__m128i>(from, lanes)));
  }
  LOOMTILE_INLINE static void store(std::uint16_t* to, raw value) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm512_maskz_cvtepi32_epi16(all, bits(value)));
  }
  LOOMTILE_INLINE static void store(std::uint8_t* to, raw value) {
    store_bytes(to, _mm512_maskz_cvtepi32_epi8(all, bits(value)), lanes);
  }
  LOOMTILE_INLINE static raw pick(raw low, raw high, raw places) {
    return of(_mm512_permutex2var_epi32(bits(low), bits(places), bits(high)));
  }
  LOOMTILE_INLINE static bool is_zero(raw value) {
    return _mm512_test_epi32_mask(bits(value), bits(value)) == 0;
  }

 private:
  static constexpr __mmask16 all = 0xFFFF;
  LOOMTILE_INLINE static __m512i bits(raw value) { return reinterpret_cast<__m512i>(value); }
  LOOMTILE_INLINE static raw of(__m512i value) { return reinterpret_cast<raw>(value); }
#else
  LOOMTILE_INLINE static raw load(const std::uint16_t* from) {
    return of(_mm256_cvtepu16_epi32(load_bytes<__m128i>(from, 2 * lanes)));
  }
  LOOMTILE_INLINE static raw load(const std::uint8_t* from) {
    return of(_mm256_cvtepu8_epi32(load_bytes<__m128i>(from, lanes)));
  }
  LOOMTILE_INLINE static void store(std::uint16_t* to, raw value) {
    store_bytes(to, to_16_bits(value), 2 * lanes);
  }
  LOOMTILE_INLINE static void store(std::uint8_t* to, raw value) {
    store_bytes(to, _mm_packus_epi16(to_16_bits(value), to_16_bits(value)), lanes);
  }
  LOOMTILE_INLINE static raw pick(raw low, raw high, raw places) {
    return places < lanes ? of(_mm256_permutevar8x32_epi32(bits(low), bits(places)))
                          : of(_mm256_permutevar8x32_epi32(bits(high), bits(places)));
  }
  LOOMTILE_INLINE static bool is_zero(raw value) {
    return _mm256_testz_si256(bits(value), bits(value)) != 0;
  }

 private:
  LOOMTILE_INLINE static __m256i bits(raw value) { return reinterpret_cast<__m256i>(value); }
  LOOMTILE_INLINE static raw of(__m256i value) { return reinterpret_cast<raw>(value); }
  LOOMTILE_INLINE static __m128i to_16_bits(raw value) {
    return _mm_packus_epi32(_mm256_castsi256_si128(bits(value)),
                            _mm256_extracti128_si256(bits(value), 1));
  }
#endif
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
