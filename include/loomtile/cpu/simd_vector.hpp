// The wrapper over xsimd, which holds every intrinsic of the library. `array_vector` says what each
// operation means. Those that xsimd lacks in some version, or defines differently between versions
// and processors, are written here.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/cpu/array_vector.hpp"
#include "loomtile/cpu/processor.hpp"

#if (defined(__SSE2__) || defined(__aarch64__)) && !defined(__CUDACC__)
#define LOOMTILE_USES_XSIMD
#if !__has_include(<xsimd/xsimd.hpp>)
#error "loomtile's CPU target needs xsimd 8.1 or later on the include path (Debian: libxsimd-dev)"
#endif
#include <xsimd/xsimd.hpp>
#endif

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The xsimd architecture for a width, with its operations on raw registers. `larger(a, b)` is `b`
/// unless `a` is greater, and `keep_nan(value, source)` is NaN wherever `source` is.
template <int Lanes>
struct instructions;

template <int Lanes>
class simd_vector;

#if defined(LOOMTILE_USES_XSIMD)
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

template <int Lanes>
class simd_vector {
  using machine = instructions<Lanes>;
  using raw = typename machine::raw;
  using batch = xsimd::batch<float, typename machine::arch>;

 public:
  static constexpr int lanes = Lanes;
  static constexpr bool has_masks = requires(const float* from) { machine::load(from, 0U); };

  simd_vector() = default;
  LOOMTILE_INLINE explicit simd_vector(float value) : value_(batch(value)) {}

  LOOMTILE_INLINE static simd_vector load(const float* from) {
    return of(batch::load_unaligned(from));
  }
  LOOMTILE_INLINE void store(float* to) const { batch(value_).store_unaligned(to); }

  LOOMTILE_INLINE static simd_vector load_first(const float* from, int count) {
    if constexpr (has_masks) {
      return of(machine::load(from, (1U << count) - 1));
    } else {
      simd_vector result(0.0F);
      for (int i = 0; i < Lanes; ++i) {
        if (i < count) result.value_[i] = from[i];
      }
      return result;
    }
  }

  LOOMTILE_INLINE void store_first(float* to, int count) const {
    if constexpr (has_masks) {
      machine::store(to, (1U << count) - 1, value_);
    } else {
      float all[Lanes];
      store(all);
      // Pieces of fixed size, because a loop would become a call to memcpy.
      const float* from = all;
      const auto copy_piece = [&](int size) LOOMTILE_INLINE {
        if (size > Lanes || (count & size) == 0) return;
        __builtin_memcpy(to, from, static_cast<std::size_t>(size) * sizeof(float));
        to += size;
        from += size;
      };
      copy_piece(8), copy_piece(4), copy_piece(2), copy_piece(1);
    }
  }

  LOOMTILE_INLINE static simd_vector load_spaced(const float* from, index_t stride) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) LOOMTILE_INLINE {
      return of(raw{from[Lane * stride]...});
    }(std::make_integer_sequence<int, Lanes>{});
  }

  LOOMTILE_INLINE static simd_vector load_every_second(const float* from) {
    return every_second(load(from).value_, load(from + Lanes - 1).value_,
                        std::make_integer_sequence<int, Lanes>{});
  }

  LOOMTILE_INLINE static simd_vector load_every_second(const float* from, int count) {
    const int cells = 2 * count - 1;
    return every_second(load_first(from, cells < Lanes ? cells : Lanes).value_,
                        load_first(from + Lanes - 1, cells < Lanes ? 0 : cells - Lanes + 1).value_,
                        std::make_integer_sequence<int, Lanes>{});
  }

  LOOMTILE_INLINE static void transpose_square(const float* from, index_t from_stride, float* to,
                                               index_t to_stride) {
    using quad = xsimd::batch<float, instructions<4>::arch>;
    const auto row = [&](index_t i)
                         LOOMTILE_INLINE { return quad::load_unaligned(from + i * from_stride); };
    const quad low[] = {xsimd::zip_lo(row(0), row(2)), xsimd::zip_lo(row(1), row(3))};
    const quad high[] = {xsimd::zip_hi(row(0), row(2)), xsimd::zip_hi(row(1), row(3))};
    xsimd::zip_lo(low[0], low[1]).store_unaligned(to);
    xsimd::zip_hi(low[0], low[1]).store_unaligned(to + to_stride);
    xsimd::zip_lo(high[0], high[1]).store_unaligned(to + 2 * to_stride);
    xsimd::zip_hi(high[0], high[1]).store_unaligned(to + 3 * to_stride);
  }

  LOOMTILE_INLINE simd_vector kept() const {
    raw value = value_;
#if defined(__FMA__) && !defined(__clang__)
    asm("" : "+v"(value));  // hides that it equals memory, from which g++ would load it again
#endif
    return of(value);
  }

  LOOMTILE_INLINE void accumulate(simd_vector a, simd_vector b) {
#if defined(__FMA__) && !defined(__clang__)
    // Given the intrinsic, g++ moves sums between registers until a tile that just fits spills.
    asm volatile("vfmadd231ps {%2, %1, %0|%0, %1, %2}"
                 : "+v"(value_)
                 : "v"(a.value_), "v"(b.value_));
#else
    *this = multiply_add(a, b, *this);
#endif
  }

  LOOMTILE_INLINE friend simd_vector operator+(simd_vector a, simd_vector b) {
    return of(batch(a.value_) + batch(b.value_));
  }
  LOOMTILE_INLINE friend simd_vector operator-(simd_vector a, simd_vector b) {
    return of(batch(a.value_) - batch(b.value_));
  }
  LOOMTILE_INLINE friend simd_vector operator*(simd_vector a, simd_vector b) {
    return of(batch(a.value_) * batch(b.value_));
  }
  LOOMTILE_INLINE friend simd_vector operator/(simd_vector a, simd_vector b) {
    return of(batch(a.value_) / batch(b.value_));
  }
  LOOMTILE_INLINE friend simd_vector multiply_add(simd_vector a, simd_vector b, simd_vector c) {
    if constexpr (requires { machine::fused(a.value_, b.value_, c.value_); }) {
      return of(machine::fused(a.value_, b.value_, c.value_));
    } else {
      return of(xsimd::fma(batch(a.value_), batch(b.value_), batch(c.value_)));
    }
  }
  LOOMTILE_INLINE friend simd_vector maximum(simd_vector a, simd_vector b) {
    return of(machine::keep_nan(machine::larger(a.value_, b.value_), a.value_));
  }
  LOOMTILE_INLINE friend simd_vector at_least(simd_vector value, simd_vector floor) {
    return of(machine::larger(floor.value_, value.value_));
  }

 private:
  LOOMTILE_INLINE static simd_vector of(raw value) {
    simd_vector result;
    result.value_ = value;
    return result;
  }

  /// `high` starts at the last lane of `low`.
  template <int... Lane>
  LOOMTILE_INLINE static simd_vector every_second(raw low, raw high,
                                                  std::integer_sequence<int, Lane...> /*lanes*/) {
    if constexpr (requires { machine::every_second(low, high); }) {
      return of(machine::every_second(low, high));
    } else {
      return of(__builtin_shufflevector(low, high, (2 * Lane + (2 * Lane >= Lanes ? 1 : 0))...));
    }
  }

  raw value_;
};
#endif

template <processor Processor, int Lanes>
using vector_for = std::conditional_t<Processor.uses_arrays,
                                      array_vector<Lanes, Processor.has_masks>, simd_vector<Lanes>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
