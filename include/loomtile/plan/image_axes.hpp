// Tensors of any rank, seen as N, C, H, W.
#pragma once

#include "loomtile/expr/op.hpp"
#include "loomtile/schedule/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct image_extents {
  index_t n = 1, c = 1, h = 1, w = 1;
};

/// For each of N, C, H, W, the axis of a tensor that plays that part, or -1.
struct image_axes {
  constexpr int operator[](dim part) const { return of[static_cast<int>(part)]; }
  constexpr int& operator[](dim part) { return of[static_cast<int>(part)]; }

  constexpr image_extents pick(const extents& shape) const {
    const auto extent = [&](int part) { return of[part] < 0 ? 1 : shape[of[part]]; };
    return {extent(0), extent(1), extent(2), extent(3)};
  }

  /// Whether the columns are an axis of items outside the other, as a batch is outside its heads. A
  /// tile then takes one column.
  constexpr bool has_outer_items() const {
    return (*this)[dim::w] >= 0 && (*this)[dim::w] < (*this)[dim::n];
  }

  friend constexpr bool operator==(const image_axes&, const image_axes&) = default;

  int of[4];
};

/// A matrix product is a 1x1 convolution whose channels come last and whose pixels are its rows.
constexpr image_axes image_axes_for(pattern form, int rank) {
  if (form != pattern::matrix_product) {
    return {{rank > 0 ? 0 : -1, rank > 1 ? 1 : -1, rank > 2 ? 2 : -1, rank > 3 ? 3 : -1}};
  }
  if (rank <= 2) return {{-1, rank - 1, rank - 2, -1}};
  return {{0, rank - 1, 1, rank > 3 ? 2 : -1}};
}

/// For a formula: the last of the axes that may be cut are its rows and columns, and the first its
/// items.
constexpr image_axes image_axes_among(int rank, unsigned whole_axes) {
  int cut[max_rank]{};
  int count = 0;
  for (int axis = 0; axis < rank; ++axis) {
    if (((whole_axes >> axis) & 1U) == 0) cut[count++] = axis;
  }
  if (count < 2) return {{-1, -1, count == 1 ? cut[0] : -1, -1}};
  return {{count > 2 ? cut[0] : -1, count > 3 ? cut[1] : -1, cut[count - 2], cut[count - 1]}};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
