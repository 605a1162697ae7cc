#pragma once

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// What a stencil's function object is given: one window's values, row by row.
template <class V, int Rows, int Columns>
struct window_cells {
  static constexpr int rows = Rows;            ///< The window's height.
  static constexpr int columns = Columns;      ///< Its width.
  static constexpr int size = Rows * Columns;  ///< The number of its values.

  /// A value by its place, row by row.
  LOOMTILE_HOST_DEVICE V& operator[](int place) { return values[place]; }
  LOOMTILE_HOST_DEVICE const V& operator[](int place) const { return values[place]; }
  /// A value by its row and its column.
  LOOMTILE_HOST_DEVICE V& operator()(int row, int column) { return values[row * Columns + column]; }
  LOOMTILE_HOST_DEVICE const V& operator()(int row, int column) const {
    return values[row * Columns + column];
  }

  V values[size];  ///< All of them, row by row.
};

}  // namespace loomtile::inline LOOMTILE_ISA
