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

#if defined(LOOMTILE_USES_XSIMD) && defined(__AVX512BW__)
/// A register of elements of 1, 2 or 4 bytes, whose lanes are filled from *windows* of memory.
struct masked_lanes {
  using raw = compiler_vector<long long, 8>::type;
  using selection = std::uint64_t;

  static constexpr index_t window_bytes(index_t /*size*/) { return 64; }
  /// Of the lanes that have a bit in `mask`.
  LOOMTILE_INLINE static selection select(std::uint64_t mask, index_t /*size*/) { return mask; }
  /// Makes a lane's bytes of `places` name the element `index` of a window.
  LOOMTILE_INLINE static void name(std::uint8_t* lane, index_t index, index_t /*size*/) {
    *lane = static_cast<std::uint8_t>(index);
  }

  LOOMTILE_INLINE static raw load(const void* from) { return _mm512_loadu_si512(from); }
  LOOMTILE_INLINE static void store(void* to, raw value) { _mm512_storeu_si512(to, value); }

  template <class T>
  LOOMTILE_INLINE static raw filled(T value) {
    return reinterpret_cast<raw>(typename compiler_vector<T, 64 / sizeof(T)>::type{} + value);
  }

  template <class T>
  LOOMTILE_INLINE static void store(T* to, selection mask, raw value) {
    if constexpr (sizeof(T) == 4) _mm512_mask_storeu_epi32(to, static_cast<__mmask16>(mask), value);
    if constexpr (sizeof(T) == 2) _mm512_mask_storeu_epi16(to, static_cast<__mmask32>(mask), value);
    if constexpr (sizeof(T) == 1) _mm512_mask_storeu_epi8(to, mask, value);
  }

  /// Each lane of `value` that is in `mask` becomes `from[places[lane]]`. A whole window is read.
  template <class T>
  LOOMTILE_INLINE static raw merge(raw value, selection mask, const T* from, raw places) {
    const raw given = load(from);
    if constexpr (sizeof(T) == 4) {
      return _mm512_mask_permutexvar_epi32(value, static_cast<__mmask16>(mask), places, given);
    } else if constexpr (sizeof(T) == 2) {
      return _mm512_mask_permutexvar_epi16(value, static_cast<__mmask32>(mask), places, given);
    } else {
#if defined(__AVX512VBMI__)
      return _mm512_mask_permutexvar_epi8(value, mask, places, given);
#else
      // Even and odd lanes each fetch the pair that holds their byte, and then choose within it.
      constexpr long long low = 0x0606040402020000;
      constexpr long long high = low + 0x0808080808080808;
      const raw within =
          (places & filled<std::uint8_t>(1)) | raw{low, high, low, high, low, high, low, high};
      const raw even = _mm512_permutexvar_epi16(_mm512_srli_epi16(places, 1), given);
      const raw odd = _mm512_permutexvar_epi16(_mm512_srli_epi16(places, 9), given);
      const raw both = _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(odd, within),
                                                0x5555555555555555, even, within);
      return _mm512_mask_mov_epi8(value, mask, both);
#endif
    }
  }
};
#elif defined(LOOMTILE_PERMUTES_LANES)
/// The same for AVX2, which shuffles narrow elements only within 16 bytes.
struct masked_lanes {
  using raw = compiler_vector<long long, 4>::type;
  using selection = raw;

  static constexpr index_t window_bytes(index_t size) { return size == 4 ? 32 : 16; }
  static selection select(std::uint64_t mask, index_t size) {
    compiler_vector<std::uint8_t, 32>::type bytes{};
    for (int byte = 0; byte < 32; ++byte) bytes[byte] = ((mask >> byte / size) & 1) != 0 ? 0xFF : 0;
    return reinterpret_cast<raw>(bytes);
  }
  LOOMTILE_INLINE static void name(std::uint8_t* lane, index_t index, index_t size) {
    lane[0] = static_cast<std::uint8_t>(size == 2 ? 2 * index : index);
    if (size == 2) lane[1] = static_cast<std::uint8_t>(2 * index + 1);
  }

  LOOMTILE_INLINE static raw load(const void* from) { return load_bytes<__m256i>(from, 32); }
  LOOMTILE_INLINE static void store(void* to, raw value) { store_bytes(to, value, 32); }

  template <class T>
  LOOMTILE_INLINE static raw filled(T value) {
    return reinterpret_cast<raw>(typename compiler_vector<T, 32 / sizeof(T)>::type{} + value);
  }

  /// The other lanes are read and written back, so no other thread may own them.
  LOOMTILE_INLINE static void store(void* to, selection mask, raw value) {
    store(to, _mm256_blendv_epi8(load(to), value, mask));
  }

  template <class T>
  LOOMTILE_INLINE static raw merge(raw value, selection mask, const T* from, raw places) {
    if constexpr (sizeof(T) == 4) {
      return _mm256_blendv_epi8(value, _mm256_permutevar8x32_epi32(load(from), places), mask);
    } else {
      const raw given = _mm256_broadcastsi128_si256(load_bytes<__m128i>(from, 16));
      return _mm256_blendv_epi8(value, _mm256_shuffle_epi8(given, places), mask);
    }
  }
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
