// The window core's register tiles for pools.
#pragma once

#include "loomtile/cpu/window/tiles.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// In place of a mean's count where that is smaller at the border.
inline constexpr int varying_count = 0;

/// Divides a tile's sums by `Count`, which is 1 for a pool that is no mean.
template <int Count>
class pool_divisor {
 public:
  LOOMTILE_INLINE explicit pool_divisor([[maybe_unused]] const row_block& block) {
    if constexpr (Count == varying_count)
      row_counts_ = block.row_counts, column_counts_ = block.column_counts,
      mask_ = block.count_mask;
  }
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
      return sum / (V(row_counts_[row & mask_]) * V::load(column_counts_ + (element & mask_)));
    } else {
      return sum / V(float{Count});
    }
  }

  const float* row_counts_ = nullptr;
  const float* column_counts_ = nullptr;
  index_t mask_ = 0;
  index_t row_ = 0;
};

/// Loads every tap, and reduces each line before it combines the lines.
template <class Reducer, class V, window_shape Shape, class Divisor>
class pool_tile : public loading_tile<V, Shape> {
  using base = loading_tile<V, Shape>;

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

}  // namespace loomtile::inline LOOMTILE_ISA::detail
