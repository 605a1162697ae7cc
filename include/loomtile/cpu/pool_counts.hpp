#pragma once

#include "loomtile/expr/window.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What a pool's `finish` divides by, for a vector whose lanes are `Columns` neighbouring windows,
/// or channels of one.
template <class Pool, class V, int Columns>
class pool_counts {
 public:
  LOOMTILE_INLINE static V at(const placed_slide& rows, const placed_slide& columns, index_t row,
                              index_t column) {
    constexpr int height = Pool::window.rows.size;
    constexpr int width = Pool::window.columns.size;
    const bool interior = rows.cell(row, 0) >= 0 && rows.cell(row, height - 1) < rows.extent &&
                          columns.cell(column, 0) >= 0 &&
                          columns.cell(column + Columns - 1, width - 1) < columns.extent;
    return interior ? V(static_cast<float>(height * width)) : at_border(rows, columns, row, column);
  }

 private:
  LOOMTILE_NOINLINE static V at_border(placed_slide rows, placed_slide columns, index_t row,
                                       index_t column) {
    const auto count = [&](int lane) {
      return static_cast<float>(Pool::counted(rows, row) * Pool::counted(columns, column + lane));
    };
    if constexpr (Columns == 1) {
      return V(count(0));
    } else {
      float counts[V::lanes];
      for (int lane = 0; lane < V::lanes; ++lane) counts[lane] = count(lane);
      return V::load(counts);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
