// The intrinsics that convert between registers and the narrow types in memory: bytes and 16-bit
// floats. by_lane.hpp says what each means, and stands in for those that a processor lacks.
#pragma once

#include <type_traits>

#include "loomtile/core/element.hpp"
#include "loomtile/cpu/simd/instructions.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For a register of `Lanes` floats. `widen_to_16_bits` fills one with twice as many bytes.
template <int Lanes>
struct conversions {};

#if defined(LOOMTILE_USES_XSIMD) && defined(__SSE2__)
/// Loads up to 16 bytes, and touches no others.
LOOMTILE_INLINE inline __m128i load_bytes(const void* from, int count) {
#if defined(__AVX512BW__) && defined(__AVX512VL__)
  if (!__builtin_constant_p(count))
    return _mm_maskz_loadu_epi8(static_cast<__mmask16>((1U << count) - 1), from);
#endif
  if (count == 16) return _mm_loadu_si128(static_cast<const __m128i*>(from));
  if (count == 8) return _mm_loadl_epi64(static_cast<const __m128i*>(from));
  if (count == 4) return _mm_cvtsi32_si128(with_bits_of<int>(*static_cast<const char(*)[4]>(from)));
  __m128i bytes{};
  __builtin_memcpy(&bytes, from, static_cast<std::size_t>(count));
  return bytes;
}

LOOMTILE_INLINE inline void store_bytes(void* to, __m128i bytes, int count) {
#if defined(__AVX512BW__) && defined(__AVX512VL__)
  if (!__builtin_constant_p(count))
    return _mm_mask_storeu_epi8(to, static_cast<__mmask16>((1U << count) - 1), bytes);
#endif
  __builtin_memcpy(to, &bytes, static_cast<std::size_t>(count));
}

template <>
struct conversions<4> {
  using raw = __m128;

  template <class T>
  LOOMTILE_INLINE static __m128i to_16_bits(__m128i bytes) {
    return std::is_signed_v<T> ? _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8)
                               : _mm_unpacklo_epi8(bytes, _mm_setzero_si128());
  }
  template <std::integral T>
  LOOMTILE_INLINE static raw widen(const T* from, int count) {
    const __m128i halves = to_16_bits<T>(load_bytes(from, count));
    return _mm_cvtepi32_ps(_mm_srai_epi32(_mm_unpacklo_epi16(halves, halves), 16));
  }
  template <std::integral T>
  LOOMTILE_INLINE static void narrow(raw value, T* to, int count) {
    const __m128i halves = _mm_packs_epi32(_mm_cvttps_epi32(value), _mm_setzero_si128());
    store_bytes(
        to,
        std::is_signed_v<T> ? _mm_packs_epi16(halves, halves) : _mm_packus_epi16(halves, halves),
        count);
  }
  template <class W>
  LOOMTILE_INLINE static auto widen_to_16_bits(const W* from) {
    return to_16_bits<W>(load_bytes(from, 8));
  }
};

#if defined(__AVX2__)
template <>
struct conversions<8> {
  using raw = __m256;

  template <std::integral T>
  LOOMTILE_INLINE static raw widen(const T* from, int count) {
    const __m128i bytes = load_bytes(from, count);
    return _mm256_cvtepi32_ps(std::is_signed_v<T> ? _mm256_cvtepi8_epi32(bytes)
                                                  : _mm256_cvtepu8_epi32(bytes));
  }
  template <std::integral T>
  LOOMTILE_INLINE static void narrow(raw value, T* to, int count) {
    const __m256i whole = _mm256_cvttps_epi32(value);
    const __m128i halves =
        _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    store_bytes(
        to,
        std::is_signed_v<T> ? _mm_packs_epi16(halves, halves) : _mm_packus_epi16(halves, halves),
        count);
  }
#if defined(__F16C__)
  LOOMTILE_INLINE static raw widen(const f16* from, int count) {
    return _mm256_cvtph_ps(load_bytes(from, 2 * count));
  }
  LOOMTILE_INLINE static void narrow(raw value, f16* to, int count) {
    store_bytes(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT), 2 * count);
  }
#endif
  template <class W>
  LOOMTILE_INLINE static auto widen_to_16_bits(const W* from) {
    const __m128i bytes = load_bytes(from, 16);
    return std::is_signed_v<W> ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes);
  }
};
#endif

#if defined(__AVX512BW__) && defined(__AVX512VL__)
// The masked forms, because g++ 12 warns of uninitialised values inside the plain ones.
template <>
struct conversions<16> {
  using raw = __m512;
  static constexpr __mmask16 all = 0xFFFF;
  LOOMTILE_INLINE static __mmask16 first(int count) {
    return static_cast<__mmask16>((1U << count) - 1);
  }

  template <std::integral T>
  LOOMTILE_INLINE static raw widen(const T* from, int count) {
    const __m128i bytes = load_bytes(from, count);
    return _mm512_maskz_cvtepi32_ps(all, std::is_signed_v<T>
                                             ? _mm512_maskz_cvtepi8_epi32(all, bytes)
                                             : _mm512_maskz_cvtepu8_epi32(all, bytes));
  }
  template <std::integral T>
  LOOMTILE_INLINE static void narrow(raw value, T* to, int count) {
    store_bytes(to, _mm512_maskz_cvtepi32_epi8(all, _mm512_maskz_cvttps_epi32(all, value)), count);
  }
  LOOMTILE_INLINE static raw widen(const f16* from, int count) {
    return _mm512_maskz_cvtph_ps(all, _mm256_maskz_loadu_epi16(first(count), from));
  }
  LOOMTILE_INLINE static void narrow(raw value, f16* to, int count) {
    _mm256_mask_storeu_epi16(to, first(count),
                             _mm512_maskz_cvtps_ph(all, value, _MM_FROUND_TO_NEAREST_INT));
  }
  template <class W>
  LOOMTILE_INLINE static auto widen_to_16_bits(const W* from) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
    return std::is_signed_v<W> ? _mm512_maskz_cvtepi8_epi16(~0U, bytes)
                               : _mm512_maskz_cvtepu8_epi16(~0U, bytes);
  }
};
#endif

#elif defined(LOOMTILE_USES_XSIMD)
template <>
struct conversions<4> {
  static auto widen_to_16_bits(const i8* from) { return vmovl_s8(vld1_s8(from)); }
  static auto widen_to_16_bits(const u8* from) { return vmovl_u8(vld1_u8(from)); }
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
