// Resizes the columns of an image whose pixels are so small that one load of 8 bytes holds both
// neighbours of an output: planes of any type, and interleaved bytes with up to four channels.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "loomtile/cpu/map/pixel_row.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/ops/reindexing/blend.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class packed_columns {
 public:
  /// Each channel of the result is a row of its own.
  static constexpr bool makes_planes = true;

  /// Returns whether it should resize such rows. Permutations pick floats more quickly, unless the
  /// columns shrink to half.
  bool plan(const pixel_row& row, index_t lanes, float* /*fractions*/) {
    row_ = row;
    return (row.pixel + row.channels) * row.size <= load_bytes &&
           row.end * row.size >= load_bytes && row.columns >= lanes &&
           (row.size < 4 || row.end >= 2 * row.columns - 1);
  }

#if defined(LOOMTILE_USES_XSIMD)
  template <class V>
  static constexpr bool suits =
      std::endian::native == std::endian::little && std::same_as<V, simd_vector<float, V::lanes>>;

  template <class V, class T, bool OfIntegers>
  LOOMTILE_KERNEL static void blend(const packed_columns& own, float* to, const std::byte* from) {
    constexpr int lanes = V::lanes;
    const pixel_row row = own.row_;  // a local copy cannot alias the stores
    for (index_t i = 0; i < row.columns; i += lanes) {
      const index_t first = min_of(i, row.columns - lanes);
      words<lanes> below;
      words<lanes> above;
      load_neighbours<lanes>(below, above, from, row.left + first, row.pixel * index_t{sizeof(T)},
                             row.end * index_t{sizeof(T)} - load_bytes,
                             std::make_integer_sequence<int, lanes / 2>{});
      const V fractions = V::load(row.fractions + first);
      LOOMTILE_PLAIN_LOOP
      for (index_t channel = 0; channel < row.channels; ++channel) {
        blend_op<OfIntegers>::apply(take_element<V, T>(below), take_element<V, T>(above), fractions)
            .store(to + channel * row.columns + first);
      }
    }
  }

 private:
  template <int Lanes>
  using words = typename compiler_vector<std::uint32_t, Lanes>::type;

  LOOMTILE_INLINE static std::uint64_t load(const std::byte* from) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, from, sizeof bytes);
    return bytes;
  }

  /// Puts a pixel into each lane. No load starts after the byte `last_load`.
  template <int Lanes, int... Half>
  LOOMTILE_INLINE static void load_neighbours(words<Lanes>& below, words<Lanes>& above,
                                              const std::byte* from, const i32* left,
                                              index_t pixel_bytes, index_t last_load,
                                              std::integer_sequence<int, Half...> /*halves*/) {
    using pairs = typename compiler_vector<std::uint64_t, Lanes / 2>::type;
    pairs loaded[2];
    if (left[Lanes - 1] * pixel_bytes <= last_load) [[likely]] {
      loaded[0] = pairs{load(from + left[Half] * pixel_bytes)...};
      loaded[1] = pairs{load(from + left[Lanes / 2 + Half] * pixel_bytes)...};
    } else {
      std::uint64_t near_end[Lanes];
      LOOMTILE_PLAIN_LOOP
      for (int lane = 0; lane < Lanes; ++lane) {
        const index_t wanted = left[lane] * pixel_bytes;
        const index_t start = min_of(wanted, last_load);
        near_end[lane] = load(from + start) >> 8 * (wanted - start);
      }
      std::memcpy(loaded, near_end, sizeof loaded);
    }
    const auto low_words = [&](int shift) LOOMTILE_INLINE {
      return __builtin_shufflevector(reinterpret_cast<words<Lanes>>(loaded[0] >> shift),
                                     reinterpret_cast<words<Lanes>>(loaded[1] >> shift),
                                     (2 * Half)..., (Lanes + 2 * Half)...);
    };
    below = low_words(0);
    above = low_words(static_cast<int>(8 * pixel_bytes));
  }

  /// Shifts the lowest element out of each lane.
  template <class V, class T>
  LOOMTILE_INLINE static V take_element(words<V::lanes>& pixels) {
    if constexpr (std::same_as<T, float>) {
      return with_bits_of<V>(pixels);
    } else {
      const auto all = simd_vector<i32, V::lanes>::of(pixels);
      pixels >>= 8 * sizeof(T);
      return all.template wrapped_to<T>().to_floats();
    }
  }
#else
  template <class V>
  static constexpr bool suits = false;
#endif

 private:
  static constexpr index_t load_bytes = 8;

  pixel_row row_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
