// The intrinsics for integers and 16-bit floats. `plain_integers` says what each means, and stands
// in for those that a processor lacks.
#pragma once

#include <type_traits>

#include "loomtile/core/element.hpp"
#include "loomtile/cpu/simd/instructions.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `raw` is a register of floats, whatever its lanes hold.
template <int Lanes>
struct integer_instructions {};

#if defined(LOOMTILE_USES_XSIMD) && defined(__SSE2__)
/// Up to 16.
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

/// As `accumulate` for floats, in assembly. It serves every width.
struct x86_dot_product {
#if (defined(__AVX512VNNI__) && defined(__AVX512VL__)) || defined(__AVXVNNI__)
  template <class W, class Raw>
  LOOMTILE_INLINE static void add_quad_products(Raw& sums, Raw weights, Raw cells) {
    const Raw unsigned_side = std::is_signed_v<W> ? cells : weights;
    const Raw signed_side = std::is_signed_v<W> ? weights : cells;
#if defined(__AVX512VNNI__)
    asm volatile("vpdpbusd {%2, %1, %0|%0, %1, %2}"
                 : "+v"(sums)
                 : "v"(unsigned_side), "v"(signed_side));
#else
    asm volatile("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}"
                 : "+x"(sums)
                 : "x"(unsigned_side), "x"(signed_side));
#endif
  }
#endif
};

template <>
struct integer_instructions<4> : x86_dot_product {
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
  LOOMTILE_INLINE static raw load_pairs(const W* from) {
    return _mm_castsi128_ps(to_16_bits<W>(load_bytes(from, 8)));
  }
  LOOMTILE_INLINE static void add_pair_products(raw& sums, raw a, raw b) {
    sums = _mm_castsi128_ps(_mm_add_epi32(
        _mm_castps_si128(sums), _mm_madd_epi16(_mm_castps_si128(a), _mm_castps_si128(b))));
  }
};

#if defined(__AVX2__)
template <>
struct integer_instructions<8> : x86_dot_product {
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
  LOOMTILE_INLINE static raw load_pairs(const W* from) {
    const __m128i bytes = load_bytes(from, 16);
    return _mm256_castsi256_ps(std::is_signed_v<W> ? _mm256_cvtepi8_epi16(bytes)
                                                   : _mm256_cvtepu8_epi16(bytes));
  }
  LOOMTILE_INLINE static void add_pair_products(raw& sums, raw a, raw b) {
    raw products;
    asm volatile("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
                 : "+x"(sums), "=&x"(products)
                 : "x"(a), "x"(b));
  }
};
#endif

#if defined(__AVX512BW__) && defined(__AVX512VL__)
// The masked forms, because g++ 12 warns of uninitialised values inside the plain ones.
template <>
struct integer_instructions<16> : x86_dot_product {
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
  LOOMTILE_INLINE static raw load_pairs(const W* from) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
    return _mm512_castsi512_ps(std::is_signed_v<W> ? _mm512_maskz_cvtepi8_epi16(~0U, bytes)
                                                   : _mm512_maskz_cvtepu8_epi16(~0U, bytes));
  }
  LOOMTILE_INLINE static void add_pair_products(raw& sums, raw a, raw b) {
    raw products;
    asm volatile("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
                 : "+v"(sums), "=&v"(products)
                 : "v"(a), "v"(b));
  }
};
#endif

#elif defined(LOOMTILE_USES_XSIMD)
template <>
struct integer_instructions<4> {
  using raw = float32x4_t;

  template <class W>
  LOOMTILE_INLINE static raw load_pairs(const W* from) {
    if constexpr (std::is_signed_v<W>) {
      return vreinterpretq_f32_s16(vmovl_s8(vld1_s8(from)));
    } else {
      return vreinterpretq_f32_u16(vmovl_u8(vld1_u8(from)));
    }
  }
  LOOMTILE_INLINE static void add_pair_products(raw& sums, raw a, raw b) {
    const int16x8_t first = vreinterpretq_s16_f32(a);
    const int16x8_t second = vreinterpretq_s16_f32(b);
    const int32x4_t products = vpaddq_s32(vmull_s16(vget_low_s16(first), vget_low_s16(second)),
                                          vmull_high_s16(first, second));
    sums = vreinterpretq_f32_u32(
        vaddq_u32(vreinterpretq_u32_f32(sums), vreinterpretq_u32_s32(products)));
  }
#if defined(__ARM_FEATURE_DOTPROD)
  template <class W>
  LOOMTILE_INLINE static void add_quad_products(raw& sums, raw weights, raw cells) {
    if constexpr (std::is_signed_v<W>) {
      sums = vreinterpretq_f32_s32(vdotq_s32(
          vreinterpretq_s32_f32(sums), vreinterpretq_s8_f32(weights), vreinterpretq_s8_f32(cells)));
    } else {
      sums = vreinterpretq_f32_u32(vdotq_u32(
          vreinterpretq_u32_f32(sums), vreinterpretq_u8_f32(weights), vreinterpretq_u8_f32(cells)));
    }
  }
#endif
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
