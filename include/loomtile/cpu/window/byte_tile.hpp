// The window core's register tile for filters of an image of bytes whose weights are small whole
// numbers, or those over a power of two: most derivatives, sharpeners and small blurs. It reads the
// bytes in place and sums in 16 bits. Floats give the very same values, so borders can use those.
#pragma once

#include "loomtile/cpu/window/byte_filters.hpp"
#include "loomtile/cpu/window/tiles.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `Sharers` is as in `filter_sums`.
template <class V, window_shape Shape, unsigned Sharers>
class byte_filter_tile : public window_tile<V, Shape> {
  using taps = byte_taps<V::lanes>;
  static constexpr index_t term_step = index_t{taps_in_lane(Shape.channels)} * Shape.channels;
  static constexpr index_t loaded_bytes =
      (Shape.byte_terms - 1) * term_step + byte_instructions<V::lanes>::reach;

 public:
  using window_tile<V, Shape>::rows;
  static constexpr int period = Shape.period();
  /// As in `loop_in_place`.
  static constexpr index_t overreach =
      ceil_div(max_of(loaded_bytes - V::lanes - Shape.halo(), 0), Shape.channels);

  LOOMTILE_INLINE explicit byte_filter_tile(const row_block& block)
      : input_(*block.sources), sums_(block, float_weights(Shape)) {}
  LOOMTILE_INLINE void start_row(index_t row) { top_ = input_.row(row * Shape.rows.stride); }

  LOOMTILE_INLINE void compute(V (&values)[rows], index_t element, int phase) {
    sums_.start(phase);
    LOOMTILE_UNROLLED
    for (int term = 0; term < Shape.byte_terms; ++term) {
      sums_.add_column(phase, term, [&](auto visit) LOOMTILE_INLINE {
        const std::byte* input = top_ + element + term * term_step;
        LOOMTILE_UNROLLED
        for (int line = 0; line < line_count<Shape>; ++line) {
          if (line > 0) input = address_barrier(input + input_.stride);
          visit(taps::template gather<Shape.channels>(reinterpret_cast<const u8*>(input)), line);
        }
      });
    }
    give(0, values);
  }

  /// As in `filter_tile`.
  LOOMTILE_INLINE void give(int filter, V (&values)[rows]) const {
    LOOMTILE_UNROLLED
    for (int row = 0; row < rows; ++row) values[row] = sums_.of(filter, row).to_floats();
    const float unit = *sums_.after_taps(filter);
    if (with_bits_of<i32>(unit) == with_bits_of<i32>(1.0F)) return;
    LOOMTILE_UNROLLED
    for (V& value : values) value = (value * V(unit)).value_barrier();
  }

 private:
  row_cursor input_;
  const std::byte* top_ = nullptr;
  filter_sums<taps, Shape.in_byte_terms(), Sharers, false, false, false> sums_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
