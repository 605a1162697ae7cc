// The intrinsics on floats: the operations that xsimd lacks in some version, or defines
// differently between versions and processors.
#pragma once

#include "loomtile/core/math.hpp"

#if (defined(__SSE2__) || defined(__aarch64__)) && !defined(__CUDACC__)
#define LOOMTILE_USES_XSIMD
#if !__has_include(<xsimd/xsimd.hpp>)
#error "loomtile's CPU target needs xsimd 8.1 or later on the include path (Debian: libxsimd-dev)"
#endif
#include <xsimd/xsimd.hpp>
#endif

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The xsimd architecture for a width, with its operations on raw registers. `larger(a, b)` is `b`
/// unless `a` is greater, `smaller` likewise, and `keep_nan(value, source)` is NaN wherever
/// `source` is. Some have `whole`, which rounds, and `scaled(a, n)`, which is a 2^n.
template <int Lanes>
struct instructions;

#if defined(LOOMTILE_USES_XSIMD)
/// Hides that a register equals the memory it came from. g++ would otherwise load it at each use.
template <class Raw>
LOOMTILE_INLINE inline Raw loaded_once(Raw value) {
#if defined(__FMA__) && !defined(__clang__)
  asm("" : "+v"(value));
#endif
  return value;
}

// Under -ffast-math compilers refine an estimate in place of these two, even given the intrinsic.
// That misses the nearest float, and gives NaN for an infinite divisor.

template <class Raw>
LOOMTILE_INLINE inline Raw divide_lanes(Raw a, Raw b) {
#if !LOOMTILE_FAST_MATH
  a = a / b;  // on NEON, xsimd would take an estimate too
#elif defined(__AVX__)
  asm("vdivps {%2, %1, %0|%0, %1, %2}" : "=v"(a) : "v"(a), "v"(b));
#elif defined(__SSE2__)
  asm("divps {%1, %0|%0, %1}" : "+x"(a) : "x"(b));
#else
  asm("fdiv %0.4s, %1.4s, %2.4s" : "=w"(a) : "w"(a), "w"(b));
#endif
  return a;
}

template <class Instructions, class Raw>
LOOMTILE_INLINE inline Raw root_of_lanes(Raw a) {
#if !LOOMTILE_FAST_MATH
  a = Instructions::root(a);
#elif defined(__AVX__)
  asm("vsqrtps %0, %0" : "+v"(a));
#elif defined(__SSE2__)
  asm("sqrtps %0, %0" : "+x"(a));
#else
  asm("fsqrt %0.4s, %0.4s" : "+w"(a));
#endif
  return a;
}

#if defined(__SSE2__)
template <>
struct instructions<4> {
  using arch = xsimd::sse2;
  using raw = __m128;
#if defined(__FMA__)
  // xsimd turns its own four-lane FMA off wherever AVX is on.
  LOOMTILE_INLINE static raw fused(raw a, raw b, raw c) { return _mm_fmadd_ps(a, b, c); }
#endif
  LOOMTILE_INLINE static raw larger(raw a, raw b) { return _mm_max_ps(a, b); }
  LOOMTILE_INLINE static raw smaller(raw a, raw b) { return _mm_min_ps(a, b); }
  LOOMTILE_INLINE static raw root(raw a) { return _mm_sqrt_ps(a); }
#if defined(__SSE4_1__)
  template <toward Way>
  LOOMTILE_INLINE static raw whole(raw a) {
    return _mm_round_ps(a, static_cast<int>(Way) | _MM_FROUND_NO_EXC);
  }
#endif
  LOOMTILE_INLINE static raw keep_nan(raw value, raw source) {
    return _mm_or_ps(value, _mm_cmpunord_ps(source, source));
  }
#if defined(__AVX512VL__)
  LOOMTILE_INLINE static raw load(const float* from, unsigned mask) {
    return _mm_maskz_loadu_ps(static_cast<__mmask8>(mask), from);
  }
  LOOMTILE_INLINE static void store(float* to, unsigned mask, raw value) {
    _mm_mask_storeu_ps(to, static_cast<__mmask8>(mask), value);
  }
#endif
};
#elif defined(__aarch64__)
template <>
struct instructions<4> {
  using arch = xsimd::neon64;
  using raw = float32x4_t;
  // Not vmaxq_f32, which takes +0 for larger than -0, and so differs from the scalar definition.
  LOOMTILE_INLINE static raw larger(raw a, raw b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }
  LOOMTILE_INLINE static raw smaller(raw a, raw b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
  LOOMTILE_INLINE static raw root(raw a) { return vsqrtq_f32(a); }
  template <toward Way>
  LOOMTILE_INLINE static raw whole(raw a) {
    return Way == toward::nearest ? vrndnq_f32(a)
           : Way == toward::floor ? vrndmq_f32(a)
                                  : vrndpq_f32(a);
  }
  LOOMTILE_INLINE static raw keep_nan(raw value, raw source) {
    return vbslq_f32(vceqq_f32(source, source), value, source);
  }
};
#endif

#if defined(__AVX__)
template <>
struct instructions<8> {
#if defined(__AVX2__) && defined(__FMA__)
  using arch = xsimd::fma3<xsimd::avx2>;
#elif defined(__FMA__)
  using arch = xsimd::fma3<xsimd::avx>;
#else
  using arch = xsimd::avx;
#endif
  using raw = __m256;
  LOOMTILE_INLINE static raw larger(raw a, raw b) { return _mm256_max_ps(a, b); }
  LOOMTILE_INLINE static raw smaller(raw a, raw b) { return _mm256_min_ps(a, b); }
  LOOMTILE_INLINE static raw root(raw a) { return _mm256_sqrt_ps(a); }
  template <toward Way>
  LOOMTILE_INLINE static raw whole(raw a) {
    return _mm256_round_ps(a, static_cast<int>(Way) | _MM_FROUND_NO_EXC);
  }
  LOOMTILE_INLINE static raw keep_nan(raw value, raw source) {
    return _mm256_or_ps(value, _mm256_cmp_ps(source, source, _CMP_UNORD_Q));
  }
#if defined(__AVX2__)
  // g++ would permute each half across the register, which is slow on AMD's processors.
  LOOMTILE_INLINE static raw every_second(raw low, raw high) {
    const __m256d pairs = _mm256_castps_pd(_mm256_shuffle_ps(low, high, _MM_SHUFFLE(3, 1, 2, 0)));
    return _mm256_castpd_ps(_mm256_permute4x64_pd(pairs, _MM_SHUFFLE(3, 1, 2, 0)));
  }
#endif
#if defined(__AVX512VL__)
  LOOMTILE_INLINE static raw load(const float* from, unsigned mask) {
    return _mm256_maskz_loadu_ps(static_cast<__mmask8>(mask), from);
  }
  LOOMTILE_INLINE static void store(float* to, unsigned mask, raw value) {
    _mm256_mask_storeu_ps(to, static_cast<__mmask8>(mask), value);
  }
#endif
};
#endif

#if defined(__AVX512F__)
template <>
struct instructions<16> {
  using arch = xsimd::avx512f;
  using raw = __m512;
  // xsimd 8 multiplies and adds apart here.
  LOOMTILE_INLINE static raw fused(raw a, raw b, raw c) { return _mm512_fmadd_ps(a, b, c); }
  // The masked form, because g++ 12 warns of an uninitialised value inside the plain one.
  LOOMTILE_INLINE static raw larger(raw a, raw b) { return _mm512_maskz_max_ps(0xFFFF, a, b); }
  LOOMTILE_INLINE static raw smaller(raw a, raw b) { return _mm512_maskz_min_ps(0xFFFF, a, b); }
  LOOMTILE_INLINE static raw root(raw a) { return _mm512_maskz_sqrt_ps(0xFFFF, a); }
  // Unoptimised, g++ converts this intrinsic's mask to a signed type, which must then hold it.
  template <toward Way>
  LOOMTILE_INLINE static raw whole(raw a) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"
    return _mm512_maskz_roundscale_ps(0xFFFF, a, static_cast<int>(Way) | _MM_FROUND_NO_EXC);
#pragma GCC diagnostic pop
  }
  LOOMTILE_INLINE static raw scaled(raw a, raw n) { return _mm512_maskz_scalef_ps(0xFFFF, a, n); }
  /// The element of the table that the last five bits of each lane name.
  LOOMTILE_INLINE static raw one_of_32(const float* table, raw bits) {
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), _mm512_castps_si512(bits),
                                  _mm512_loadu_ps(table + 16));
  }
  LOOMTILE_INLINE static raw keep_nan(raw value, raw source) {
    return _mm512_mask_mov_ps(value, _mm512_cmp_ps_mask(source, source, _CMP_UNORD_Q), source);
  }
  LOOMTILE_INLINE static raw load(const float* from, unsigned mask) {
    return _mm512_maskz_loadu_ps(static_cast<__mmask16>(mask), from);
  }
  LOOMTILE_INLINE static void store(float* to, unsigned mask, raw value) {
    _mm512_mask_storeu_ps(to, static_cast<__mmask16>(mask), value);
  }
};
#endif

#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
