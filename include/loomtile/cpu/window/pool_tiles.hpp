// The window core's register tiles for pools.
#pragma once

#include <utility>

#include "loomtile/cpu/window/row_operands.hpp"
#include "loomtile/cpu/window/tiles.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// In place of a mean's count where that is smaller at the border.
inline constexpr int varying_count = 0;

/// Divides a tile's sums by `Count`, which is 1 for a pool that is no mean.
template <int Count, bool HasFma>
class pool_divisor {
 public:
  LOOMTILE_INLINE explicit pool_divisor(const row_block& block) : block_(block) {}
  LOOMTILE_INLINE void start_row(index_t row) { row_ = row; }

  template <class V, int Rows>
  LOOMTILE_INLINE void divide(V (&sums)[Rows], [[maybe_unused]] index_t element) const {
    if constexpr (Count != 1) {
      LOOMTILE_UNROLLED
      for (int row = 0; row < Rows; ++row) sums[row] = mean(sums[row], row_ + row, element);
    }
  }

 private:
  template <class V>
  LOOMTILE_INLINE V mean(V sum, [[maybe_unused]] index_t row,
                         [[maybe_unused]] index_t element) const {
    if constexpr (Count == varying_count) {
      return sum / (V(block_.row_counts[row]) * V::load(block_.column_counts + element));
    } else if constexpr (HasFma && (Count & (Count - 1)) != 0) {
      // A reciprocal in two parts rounds as the quotient does, so a mean of equal pixels is exact.
      // Both parts are positive, which keeps an infinite sum so.
      constexpr auto high = static_cast<float>((1 - 0x1p-23) / Count);
      constexpr auto low = static_cast<float>(1.0 / Count - double{high});
      return multiply_add(sum, V(high), sum * V(low));
    } else {
      return sum / V(float{Count});
    }
  }

  const row_block& block_;
  index_t row_ = 0;
};

/// Loads every tap, and reduces each line before it combines the lines.
template <class Reducer, class V, window_shape Shape, class Divisor>
class pool_tile : public window_tile<V, Shape> {
  using base = window_tile<V, Shape>;

 public:
  LOOMTILE_INLINE explicit pool_tile(const row_block& block) : base(block), divisor_(block) {}
  LOOMTILE_INLINE void start_row(index_t row) { base::start_row(row), divisor_.start_row(row); }

  LOOMTILE_INLINE void compute(V (&pooled)[base::rows], index_t element, int /*phase*/) const {
    this->for_each_line(element, [&](const auto* input, int line) LOOMTILE_INLINE {
      V across = this->load(input, 0);
      this->for_each_column(1, [&](int column) LOOMTILE_INLINE {
        across = Reducer::combine(across, this->load(input, column));
      });
      this->for_each_use(line, [&](int output, int tap) LOOMTILE_INLINE {
        pooled[output] = tap == 0 ? across : Reducer::combine(pooled[output], across);
      });
    });
    divisor_.divide(pooled, element);
  }

 private:
  Divisor divisor_;
};

/// For floats, and a window that is no wider than a vector. It reduces down the columns first, and
/// takes the window's other columns from the tile before, by shifting lanes. So it needs each input
/// just once, and computes that with `Prologue` from the block's `sources`.
template <class Reducer, class V, window_shape Shape, class Divisor, class Prologue, class Source>
class sliding_pool_tile : public window_tile<V, Shape> {
  using base = window_tile<V, Shape>;

 public:
  using base::rows;

  LOOMTILE_INLINE explicit sliding_pool_tile(const row_block& block)
      : base(block), divisor_(block), inputs_(block.sources) {}

  LOOMTILE_INLINE void start_row(index_t row) {
    divisor_.start_row(row);
    inputs_.start_row(row * Shape.rows.stride);
    next_element_ = -1;
  }

  LOOMTILE_INLINE void compute(V (&pooled)[rows], index_t element, int /*phase*/) {
    if (__builtin_expect(element != next_element_, 0)) {
      reduce_columns(before_, element);
      LOOMTILE_UNROLLED
      for (int row = 0; row < rows; ++row)
        before_[row] = V::template from_lane<halo>(before_[row], before_[row]);
    }
    V last[rows];
    reduce_columns(last, element + halo);
    LOOMTILE_UNROLLED
    for (int row = 0; row < rows; ++row) {
      pooled[row] = reduce_row(before_[row], last[row],
                               std::make_integer_sequence<int, Shape.columns.size - 1>{});
      before_[row] = last[row];
    }
    next_element_ = element + V::lanes;
    divisor_.divide(pooled, element);
  }

 private:
  /// The elements from a window's first column to its last.
  static constexpr int halo = (Shape.columns.size - 1) * Shape.channels;

  LOOMTILE_INLINE void reduce_columns(V (&reduced)[rows], index_t element) {
    inputs_.start_column(element);
    LOOMTILE_UNROLLED
    for (int line = 0; line < base::lines; ++line) {
      if (line > 0) inputs_.move_down();
      // The barrier keeps a product out of a multiply-add, as it is where it has been stored.
      const V value = V(Prologue::apply(inputs_, absent{})).value_barrier();
      this->for_each_use(line, [&](int output, int tap) LOOMTILE_INLINE {
        reduced[output] = tap == 0 ? value : Reducer::combine(reduced[output], value);
      });
    }
  }

  template <int... Column>
  LOOMTILE_INLINE static V reduce_row(V before, V last,
                                      std::integer_sequence<int, Column...> /*columns*/) {
    constexpr int first = V::lanes - halo;
    V reduced = last;
    ((reduced = Reducer::combine(
          reduced, V::template from_lane<first + Column * Shape.channels>(before, last))),
     ...);
    return reduced;
  }

  Divisor divisor_;
  Source inputs_;
  V before_[rows]{};  ///< its last lanes hold the columns before those of the next tile's last tap
  index_t next_element_ = -1;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
