// Resizes the columns of an image with small pixels by a plan of shuffles, which fetches both
// neighbours of each output.
#pragma once

#include <concepts>
#include <cstddef>

#include "loomtile/cpu/map/pixel_row.hpp"
#include "loomtile/cpu/simd/float_vector.hpp"
#include "loomtile/cpu/simd/shuffle_plan.hpp"
#include "loomtile/ops/reindexing/blend.hpp"

#if defined(LOOMTILE_PERMUTES_LANES) && defined(__AVX512BW__)
namespace loomtile::inline LOOMTILE_ISA::detail {

/// Floats take one vector for each neighbour. Narrower elements take the halves of each lane.
class shuffled_columns {
 public:
  static constexpr bool makes_planes = false;
  template <class V>
  static constexpr bool suits = std::same_as<V, simd_vector<float, 16>>;

  /// Returns whether it can resize such rows. `fractions` is room for one for each element.
  LOOMTILE_SHARED bool plan(const pixel_row& row, index_t /*lanes*/, float* fractions) {
    const index_t spacing = 4 / row.size;
    if (row.channels >= lanes || row.end < lanes * spacing) return false;
    length_ = row.columns * row.channels;
    fractions_ = fractions;
    plan_.start(row.size, row.end);
    const index_t to_above = row.size == 4 ? lanes : spacing / 2;
    index_t offsets[shuffle_plan::vector_bytes];
    for (index_t& offset : offsets) offset = shuffle_plan::blank;
    for (index_t first = 0, column = 0, channel = 0; first < length_; first += lanes) {
      for (index_t lane = 0; lane < lanes; ++lane) {  // Spare lanes repeat the last element.
        const index_t below = row.left[column] * row.pixel + channel;
        const float fraction = fractions[first + lane] = row.fractions[column];
        offsets[lane * spacing] = below;
        offsets[lane * spacing + to_above] = below + (fraction != 0 ? row.pixel : 0);
        if (first + lane + 1 < length_ && ++channel == row.channels) channel = 0, ++column;
      }
      if (!plan_.add(offsets) || (row.size == 4 && !plan_.add(offsets + lanes))) return false;
    }
    return true;
  }

  template <class V, class T, bool OfIntegers>
  LOOMTILE_KERNEL static void blend(const shuffled_columns& own, float* to, const std::byte* row) {
    const T* const from = reinterpret_cast<const T*>(row);
    const float* const fractions = own.fractions_;
    const index_t length = own.length_;
    shuffle_plan::reader plan(own.plan_);
    const auto blended = [&](index_t vector) LOOMTILE_INLINE {
      const V fraction = V::load(fractions + vector * lanes);
      if constexpr (std::same_as<T, float>) {
        const auto below = with_bits_of<V>(plan.pick(from));
        return blend_op<OfIntegers>::apply(below, with_bits_of<V>(plan.pick(from)), fraction);
      } else {
        const auto both = reinterpret_cast<words>(plan.pick(from));
        const auto below = simd_vector<i32, lanes>::of(both).template wrapped_to<T>().to_floats();
        auto above = simd_vector<i32, lanes>::of(both >> 16);
        if constexpr (std::signed_integral<T>) above = above.template wrapped_to<T>();
        return blend_op<OfIntegers>::of_finite(below, above.to_floats(), fraction);
      }
    };
    const index_t whole = length / lanes;
    LOOMTILE_PLAIN_LOOP
    for (index_t vector = 0; vector < whole; ++vector) blended(vector).store(to + vector * lanes);
    if (length % lanes > 0)
      blended(whole).store_first(to + whole * lanes, static_cast<int>(length % lanes));
  }

 private:
  static constexpr int lanes = 16;
  using words = compiler_vector<std::uint32_t, lanes>::type;

  shuffle_plan plan_;
  const float* fractions_;
  index_t length_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
#endif
