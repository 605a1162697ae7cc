// Sums of products of bytes in 16 bits, where one instruction takes several taps of a window's row.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/cpu/simd/float_vector.hpp"
#include "loomtile/cpu/simd/integer_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For a register of `Lanes` floats, if the processor has them:
///
///   load(from)       `reach` bytes, so that part p of 16 bytes starts at `from + p * part_step`
///   products(a, b)   those of unsigned and signed bytes, added in pairs
///   add_pairs(a)     the sum of each pair of those, in 32 bits
template <int Lanes>
struct byte_instructions {};

#if defined(LOOMTILE_USES_XSIMD) && defined(__SSSE3__)
template <>
struct byte_instructions<4> {
  using raw = __m128i;
  static constexpr int reach = 16;
  static constexpr int part_step = 0;

  LOOMTILE_INLINE static raw load(const u8* from) { return load_bytes<raw>(from, reach); }
  LOOMTILE_INLINE static raw products(raw a, raw b) { return _mm_maddubs_epi16(a, b); }
  LOOMTILE_INLINE static raw add_pairs(raw a) { return _mm_madd_epi16(a, _mm_set1_epi16(1)); }
};
#endif

#if defined(LOOMTILE_USES_XSIMD) && defined(__AVX2__)
template <>
struct byte_instructions<8> {
  using raw = __m256i;
  static constexpr int reach = 16;
  static constexpr int part_step = 0;

  LOOMTILE_INLINE static raw load(const u8* from) {
    return _mm256_broadcastsi128_si256(load_bytes<__m128i>(from, reach));
  }
  LOOMTILE_INLINE static raw products(raw a, raw b) { return _mm256_maddubs_epi16(a, b); }
  LOOMTILE_INLINE static raw add_pairs(raw a) { return _mm256_madd_epi16(a, _mm256_set1_epi16(1)); }
};
#endif

#if defined(LOOMTILE_USES_XSIMD) && defined(__AVX512BW__)
template <>
struct byte_instructions<16> {
  using raw = __m512i;
  static constexpr int reach = 32;
  static constexpr int part_step = 4;

  LOOMTILE_INLINE static raw load(const u8* from) {
    const auto words = load_bytes<compiler_vector<i32, 8>::type>(from, reach);
    return reinterpret_cast<raw>(
        __builtin_shufflevector(words, words, 0, 1, 2, 3, 1, 2, 3, 4, 2, 3, 4, 5, 3, 4, 5, 6));
  }
  LOOMTILE_INLINE static raw products(raw a, raw b) { return _mm512_maddubs_epi16(a, b); }
  LOOMTILE_INLINE static raw add_pairs(raw a) { return _mm512_madd_epi16(a, _mm512_set1_epi16(1)); }
};
#endif

/// Whether there are `byte_taps` that give the vector of floats `V`.
template <class V>
concept has_byte_taps = std::same_as<V, simd_vector<float, V::lanes>> &&
                        requires { byte_instructions<V::lanes>::reach; };

/// How many taps that are `distance` bytes apart a lane can take, up to a distance of 4.
constexpr int taps_in_lane(int distance) { return distance <= 2 ? 4 : 3; }

/// Where a lane has each of those, and the reverse. Even and odd taps are summed apart, which
/// shares the weight of a bell evenly between the two sums.
constexpr int byte_for_tap(int tap) { return tap % 2 * 2 + tap / 2; }

#if defined(LOOMTILE_USES_XSIMD)
/// Each lane holds four pixels, or four weights, or else two sums of their products.
template <int Lanes>
class byte_taps {
  using machine = byte_instructions<Lanes>;
  using raw = typename machine::raw;

 public:
  using value_type = i16;
  static constexpr int lanes = Lanes;

  byte_taps() = default;

  /// Weights, from where a float for each lane would be.
  LOOMTILE_INLINE static byte_taps load(const float* from) {
    return of(load_bytes<raw>(from, 4 * Lanes));
  }

  /// Lane i gets the pixels i, i + `Distance` and so on. Where it takes only three, its fourth
  /// weight must be zero.
  template <int Distance>
  LOOMTILE_INLINE static byte_taps gather(const u8* from) {
    const auto given =
        reinterpret_cast<typename compiler_vector<u8, 4 * Lanes>::type>(machine::load(from));
    return [&]<int... Byte>(std::integer_sequence<int, Byte...>) LOOMTILE_INLINE {
      return of(
          __builtin_shufflevector(given, given,
                                  (Byte / 16 * (16 - machine::part_step) + Byte / 4 +
                                   byte_for_tap(Byte % 4) % taps_in_lane(Distance) * Distance)...));
    }(std::make_integer_sequence<int, 4 * Lanes>{});
  }

  /// Weights are used straight from memory.
  LOOMTILE_INLINE byte_taps in_register() const { return *this; }

  /// No sum may leave the range of 16 bits.
  LOOMTILE_INLINE void accumulate(byte_taps pixels, byte_taps weights) {
    using sums = typename compiler_vector<i16, 2 * Lanes>::type;
    *this = of(reinterpret_cast<sums>(native_) +
               reinterpret_cast<sums>(machine::products(pixels.native_, weights.native_)));
#if defined(__AVX2__) && !defined(__clang__)
    // Or else g++ would compute all the products first, and spill them.
    asm volatile("" : "+v"(native_));
#endif
  }

  LOOMTILE_INLINE simd_vector<float, Lanes> to_floats() const {
    return simd_vector<i32, Lanes>::of(machine::add_pairs(native_)).to_floats();
  }

 private:
  LOOMTILE_INLINE static byte_taps of(auto bits) {
    byte_taps result;
    result.native_ = reinterpret_cast<raw>(bits);
    return result;
  }

  raw native_;
};
#else
template <int Lanes>
class byte_taps;
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
