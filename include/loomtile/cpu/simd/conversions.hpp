// The intrinsics that convert between registers and the narrow types in memory: integers of 8 and
// 16 bits, and f16. by_lane.hpp says what each means, and stands in for those that a processor
// lacks.
#pragma once

#include <concepts>
#include <limits>
#include <type_traits>

#include "loomtile/core/element.hpp"
#include "loomtile/cpu/simd/instructions.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For a register of `Lanes` floats. Each function touches only `count` elements of memory.
///
///   widen<Size>(from, count)         integers, as a register with lanes of `Size` bytes
///   narrow<Size>(value, to, count)   the reverse, where each lane holds a value of the narrow type
///   widen(from, count), narrow(value, to, count)    the same between f16 and floats
///   store_rounded(value, to)         all lanes as u8 or u16, as `round` and then `cast` give them
template <int Lanes>
struct conversions {};

#if defined(LOOMTILE_USES_XSIMD)
/// A register whose first `count` bytes come from memory, and whose others are zero.
template <class Raw>
LOOMTILE_INLINE inline Raw load_bytes(const void* from, int count) {
#if defined(__AVX512BW__) && defined(__AVX512VL__)
  if (!__builtin_constant_p(count)) {
    const __mmask64 first = count == 64 ? ~0ULL : (1ULL << count) - 1;
    if constexpr (sizeof(Raw) == 16)
      return reinterpret_cast<Raw>(_mm_maskz_loadu_epi8(static_cast<__mmask16>(first), from));
    if constexpr (sizeof(Raw) == 32)
      return reinterpret_cast<Raw>(_mm256_maskz_loadu_epi8(static_cast<__mmask32>(first), from));
    if constexpr (sizeof(Raw) == 64)
      return reinterpret_cast<Raw>(_mm512_maskz_loadu_epi8(first, from));
  }
#endif
#if defined(__SSE2__)
  if constexpr (sizeof(Raw) == 16) {
    if (count == 8)
      return reinterpret_cast<Raw>(_mm_loadl_epi64(static_cast<const __m128i*>(from)));
    if (count == 4) {
      return reinterpret_cast<Raw>(
          _mm_cvtsi32_si128(with_bits_of<int>(*static_cast<const char(*)[4]>(from))));
    }
  }
#endif
  Raw bytes{};
  __builtin_memcpy(&bytes, from, static_cast<unsigned>(count));
  return bytes;
}

template <class Raw>
LOOMTILE_INLINE inline void store_bytes(void* to, Raw bytes, int count) {
#if defined(__AVX512BW__) && defined(__AVX512VL__)
  if (!__builtin_constant_p(count)) {
    const __mmask64 first = count == 64 ? ~0ULL : (1ULL << count) - 1;
    if constexpr (sizeof(Raw) == 16)
      _mm_mask_storeu_epi8(to, static_cast<__mmask16>(first), reinterpret_cast<__m128i>(bytes));
    if constexpr (sizeof(Raw) == 32)
      _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(first), reinterpret_cast<__m256i>(bytes));
    if constexpr (sizeof(Raw) == 64)
      _mm512_mask_storeu_epi8(to, first, reinterpret_cast<__m512i>(bytes));
    return;
  }
#endif
  __builtin_memcpy(to, &bytes, static_cast<unsigned>(count));
}
#endif

#if defined(LOOMTILE_USES_XSIMD) && defined(__SSE2__)
/// The lanes of `low` and then of `high`, each half as wide as its `Size` bytes.
template <int Size, class T>
LOOMTILE_INLINE inline __m128i pack_lanes(__m128i low, __m128i high) {
  if constexpr (Size == 2) {
    return std::is_signed_v<T> ? _mm_packs_epi16(low, high) : _mm_packus_epi16(low, high);
  } else if constexpr (std::same_as<T, u16>) {
#if defined(__SSE4_1__)
    return _mm_packus_epi32(low, high);
#else
    return _mm_packs_epi32(_mm_srai_epi32(_mm_slli_epi32(low, 16), 16),
                           _mm_srai_epi32(_mm_slli_epi32(high, 16), 16));
#endif
  } else {
    return _mm_packs_epi32(low, high);
  }
}

template <int Size, class T>
LOOMTILE_INLINE inline void store_packed(__m128i low, __m128i high, T* to, int count) {
  __m128i packed = pack_lanes<Size, T>(low, high);
  if constexpr (Size == 4 * sizeof(T)) packed = pack_lanes<2, T>(packed, packed);
  store_bytes(to, packed, count * int{sizeof(T)});
}

template <>
struct conversions<4> {
  template <int Size, std::integral T>
  LOOMTILE_INLINE static __m128i widen(const T* from, int count) {
    auto lanes = load_bytes<__m128i>(from, count * int{sizeof(T)});
    if constexpr (sizeof(T) == 1) {
      lanes = std::is_signed_v<T> ? _mm_srai_epi16(_mm_unpacklo_epi8(lanes, lanes), 8)
                                  : _mm_unpacklo_epi8(lanes, _mm_setzero_si128());
    }
    if constexpr (Size == 4) {
      lanes = std::is_signed_v<T> ? _mm_srai_epi32(_mm_unpacklo_epi16(lanes, lanes), 16)
                                  : _mm_unpacklo_epi16(lanes, _mm_setzero_si128());
    }
    return lanes;
  }
  template <int Size, std::integral T>
  LOOMTILE_INLINE static void narrow(auto value, T* to, int count) {
    const auto lanes = reinterpret_cast<__m128i>(value);
    store_packed<Size>(lanes, lanes, to, count);
  }
#if defined(__F16C__)
  LOOMTILE_INLINE static __m128 widen(const f16* from, int count) {
    return _mm_cvtph_ps(load_bytes<__m128i>(from, 2 * count));
  }
  LOOMTILE_INLINE static void narrow(__m128 value, f16* to, int count) {
    store_bytes(to, _mm_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT), 2 * count);
  }
#endif
};

#if defined(__AVX2__)
template <>
struct conversions<8> {
  template <int Size, std::integral T>
  LOOMTILE_INLINE static __m256i widen(const T* from, int count) {
    const auto lanes = load_bytes<__m128i>(from, count * int{sizeof(T)});
    if constexpr (Size == 2) {
      return std::is_signed_v<T> ? _mm256_cvtepi8_epi16(lanes) : _mm256_cvtepu8_epi16(lanes);
    } else if constexpr (sizeof(T) == 1) {
      return std::is_signed_v<T> ? _mm256_cvtepi8_epi32(lanes) : _mm256_cvtepu8_epi32(lanes);
    } else {
      return std::is_signed_v<T> ? _mm256_cvtepi16_epi32(lanes) : _mm256_cvtepu16_epi32(lanes);
    }
  }
  template <int Size, std::integral T>
  LOOMTILE_INLINE static void narrow(auto value, T* to, int count) {
    const auto lanes = reinterpret_cast<__m256i>(value);
    store_packed<Size>(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1), to,
                       count);
  }
  /// NaN becomes the lowest integer, and packing raises all that are negative to zero.
  template <std::unsigned_integral T>
  LOOMTILE_INLINE static void store_rounded(__m256 value, T* to) {
    const __m256 highest = _mm256_set1_ps(std::numeric_limits<T>::max());
    narrow<4>(_mm256_cvtps_epi32(_mm256_min_ps(highest, value)), to, 8);
  }
#if defined(__F16C__)
  LOOMTILE_INLINE static __m256 widen(const f16* from, int count) {
    return _mm256_cvtph_ps(load_bytes<__m128i>(from, 2 * count));
  }
  LOOMTILE_INLINE static void narrow(__m256 value, f16* to, int count) {
    store_bytes(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT), 2 * count);
  }
#endif
};
#endif

#if defined(__AVX512BW__) && defined(__AVX512VL__)
// The masked forms, because g++ 12 warns of uninitialised values inside the plain ones.
template <>
struct conversions<16> {
  static constexpr __mmask16 all = 0xFFFF;

  template <int Size, std::integral T>
  LOOMTILE_INLINE static __m512i widen(const T* from, int count) {
    if constexpr (Size == 2) {
      const auto lanes = load_bytes<__m256i>(from, count);
      return std::is_signed_v<T> ? _mm512_maskz_cvtepi8_epi16(~0U, lanes)
                                 : _mm512_maskz_cvtepu8_epi16(~0U, lanes);
    } else if constexpr (sizeof(T) == 1) {
      const auto lanes = load_bytes<__m128i>(from, count);
      return std::is_signed_v<T> ? _mm512_maskz_cvtepi8_epi32(all, lanes)
                                 : _mm512_maskz_cvtepu8_epi32(all, lanes);
    } else {
      const auto lanes = load_bytes<__m256i>(from, 2 * count);
      return std::is_signed_v<T> ? _mm512_maskz_cvtepi16_epi32(all, lanes)
                                 : _mm512_maskz_cvtepu16_epi32(all, lanes);
    }
  }
  template <int Size, std::integral T>
  LOOMTILE_INLINE static void narrow(auto value, T* to, int count) {
    const auto lanes = reinterpret_cast<__m512i>(value);
    if constexpr (Size == 2) {
      store_bytes(to, _mm512_maskz_cvtepi16_epi8(~0U, lanes), count);
    } else if constexpr (sizeof(T) == 1) {
      store_bytes(to, _mm512_maskz_cvtepi32_epi8(all, lanes), count);
    } else {
      store_bytes(to, _mm512_maskz_cvtepi32_epi16(all, lanes), 2 * count);
    }
  }
  template <std::unsigned_integral T>
  LOOMTILE_INLINE static void store_rounded(__m512 value, T* to) {
    const __m512i lanes =
        _mm512_maskz_cvtps_epu32(all, _mm512_maskz_max_ps(all, value, _mm512_setzero_ps()));
    if constexpr (sizeof(T) == 1) {
      store_bytes(to, _mm512_maskz_cvtusepi32_epi8(all, lanes), 16);
    } else {
      store_bytes(to, _mm512_maskz_cvtusepi32_epi16(all, lanes), 32);
    }
  }
  LOOMTILE_INLINE static __m512 widen(const f16* from, int count) {
    return _mm512_maskz_cvtph_ps(all, load_bytes<__m256i>(from, 2 * count));
  }
  LOOMTILE_INLINE static void narrow(__m512 value, f16* to, int count) {
    store_bytes(to, _mm512_maskz_cvtps_ph(all, value, _MM_FROUND_TO_NEAREST_INT), 2 * count);
  }
};
#endif

#elif defined(LOOMTILE_USES_XSIMD)
template <>
struct conversions<4> {
  template <int Size, std::integral T>
  LOOMTILE_INLINE static auto widen(const T* from, int count) {
    auto lanes = load_bytes<int16x4_t>(from, count * int{sizeof(T)});
    if constexpr (sizeof(T) == 1) {
      const int16x8_t wider = std::is_signed_v<T>
                                  ? vmovl_s8(vreinterpret_s8_s16(lanes))
                                  : vreinterpretq_s16_u16(vmovl_u8(vreinterpret_u8_s16(lanes)));
      if constexpr (Size == 2) return wider;
      lanes = vget_low_s16(wider);
    }
    if constexpr (Size == 4) {
      return std::same_as<T, u16> ? vreinterpretq_s32_u32(vmovl_u16(vreinterpret_u16_s16(lanes)))
                                  : vmovl_s16(lanes);
    }
  }
  template <int Size, std::integral T>
  LOOMTILE_INLINE static void narrow(auto value, T* to, int count) {
    if constexpr (Size == 2) {
      store_bytes(to, vmovn_s16(reinterpret_cast<int16x8_t>(value)), count);
    } else {
      const int16x4_t lanes = vmovn_s32(reinterpret_cast<int32x4_t>(value));
      if constexpr (sizeof(T) == 2) store_bytes(to, lanes, 2 * count);
      if constexpr (sizeof(T) == 1) narrow<2>(vcombine_s16(lanes, lanes), to, count);
    }
  }
  LOOMTILE_INLINE static float32x4_t widen(const f16* from, int count) {
    return vcvt_f32_f16(vreinterpret_f16_s16(load_bytes<int16x4_t>(from, 2 * count)));
  }
  LOOMTILE_INLINE static void narrow(float32x4_t value, f16* to, int count) {
    store_bytes(to, vreinterpret_s16_f16(vcvt_f16_f32(value)), 2 * count);
  }
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
