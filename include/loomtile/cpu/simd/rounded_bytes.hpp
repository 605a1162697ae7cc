// Rounds floats to bytes. The instructions that pack lanes saturate, so they do most of the
// clamping, and four vectors share them.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/cpu/simd/float_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For a register of `Lanes` floats, if the processor has them. All saturate.
///
///   rounded(floats)      integers, with ties to even; those of 16 bits are exact, and NaN is below
///   shorts(a, b)         two of those in one register
///   add(a, b)            of shorts
///   bytes<T>(ab, cd)     two registers of shorts as the bytes of a, b, c and d, in that order
template <int Lanes>
struct byte_packs {};

#if defined(LOOMTILE_USES_XSIMD) && defined(__SSE2__)
// x86 gives the lowest integer for NaN, and also for what is too high.
template <>
struct byte_packs<4> {
  using raw = __m128i;

  LOOMTILE_INLINE static raw rounded(__m128 floats) {
    return _mm_cvtps_epi32(_mm_min_ps(_mm_set1_ps(0x1p15F), floats));
  }
  LOOMTILE_INLINE static raw shorts(raw a, raw b) { return _mm_packs_epi32(a, b); }
  LOOMTILE_INLINE static raw add(raw a, raw b) { return _mm_adds_epi16(a, b); }
  template <class T>
  LOOMTILE_INLINE static raw bytes(raw ab, raw cd) {
    return pack_lanes<2, T>(ab, cd);
  }
};

#if defined(__AVX2__)
template <>
struct byte_packs<8> {
  using raw = __m256i;

  LOOMTILE_INLINE static raw rounded(__m256 floats) {
    return _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(0x1p15F), floats));
  }
  LOOMTILE_INLINE static raw shorts(raw a, raw b) { return _mm256_packs_epi32(a, b); }
  LOOMTILE_INLINE static raw add(raw a, raw b) { return _mm256_adds_epi16(a, b); }
  template <class T>
  LOOMTILE_INLINE static raw bytes(raw ab, raw cd) {
    return _mm256_permutevar8x32_epi32(
        std::is_signed_v<T> ? _mm256_packs_epi16(ab, cd) : _mm256_packus_epi16(ab, cd),
        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }
};
#endif

#if defined(__AVX512BW__) && defined(__AVX512VL__)
// The masked forms, because g++ 12 warns of uninitialised values inside the plain ones.
template <>
struct byte_packs<16> {
  using raw = __m512i;

  LOOMTILE_INLINE static raw rounded(__m512 floats) {
    return _mm512_maskz_cvtps_epi32(0xFFFF,
                                    instructions<16>::smaller(_mm512_set1_ps(0x1p15F), floats));
  }
  LOOMTILE_INLINE static raw shorts(raw a, raw b) { return _mm512_packs_epi32(a, b); }
  LOOMTILE_INLINE static raw add(raw a, raw b) { return _mm512_adds_epi16(a, b); }
  template <class T>
  LOOMTILE_INLINE static raw bytes(raw ab, raw cd) {
    return _mm512_maskz_permutexvar_epi32(
        0xFFFF, _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0),
        std::is_signed_v<T> ? _mm512_packs_epi16(ab, cd) : _mm512_packus_epi16(ab, cd));
  }
};
#endif

#elif defined(LOOMTILE_USES_XSIMD)
template <>
struct byte_packs<4> {
  using raw = int32x4_t;

  /// Arm would make NaN zero.
  LOOMTILE_INLINE static raw rounded(float32x4_t floats) {
    return vcvtnq_s32_f32(instructions<4>::larger(floats, vdupq_n_f32(-0x1p15F)));
  }
  LOOMTILE_INLINE static int16x8_t shorts(raw a, raw b) {
    return vqmovn_high_s32(vqmovn_s32(a), b);
  }
  LOOMTILE_INLINE static int16x8_t add(int16x8_t a, int16x8_t b) { return vqaddq_s16(a, b); }
  template <class T>
  LOOMTILE_INLINE static raw bytes(int16x8_t ab, int16x8_t cd) {
    return std::is_signed_v<T> ? vreinterpretq_s32_s8(vqmovn_high_s16(vqmovn_s16(ab), cd))
                               : vreinterpretq_s32_u8(vqmovun_high_s16(vqmovun_s16(ab), cd));
  }
};
#endif

/// Whether there are `rounded_bytes` of type `T` for the vector of floats `V`.
template <class V, class T>
concept packs_bytes =
    (std::same_as<T, u8> || std::same_as<T, i8>)&&std::same_as<V, simd_vector<float, V::lanes>> &&
    requires { typename byte_packs<V::lanes>::raw; };

/// The result of a `quantize`. It is a vector of floats, as lanes.hpp wants, but a store starts
/// again from the unrounded `steps`, so those floats are often dead code.
template <class V, class T, bool HasZero>
struct rounded_bytes : V {
  using floats = V;

  /// The bytes of four of them, in one register.
  LOOMTILE_INLINE static auto packed(const rounded_bytes& a, const rounded_bytes& b,
                                     const rounded_bytes& c, const rounded_bytes& d) {
    return V::template register_of<T>::of(
        byte_packs<V::lanes>::template bytes<T>(shorts(a, b), shorts(c, d)));
  }

  LOOMTILE_INLINE void narrow(T* to, int count) const {
    packed(*this, *this, *this, *this).template store_part<0, V::lanes>(to, count);
  }

  V steps;
  V zero;  ///< unused unless it `HasZero`

 private:
  LOOMTILE_INLINE static auto shorts(const rounded_bytes& a, const rounded_bytes& b) {
    using packs = byte_packs<V::lanes>;
    const auto both = packs::shorts(packs::rounded(a.steps.native), packs::rounded(b.steps.native));
    if constexpr (HasZero) {
      const auto whole = [](V number) LOOMTILE_INLINE {
        return reinterpret_cast<typename packs::raw>(number.to_integers().native);
      };
      return packs::add(both, packs::shorts(whole(a.zero), whole(b.zero)));
    } else {
      return both;
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
