// A contraction as a stack of matrix products. Which of its two operands an axis of the result
// indexes tells what that axis is.
#pragma once

#include "loomtile/expr/access.hpp"
#include "loomtile/plan/image_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// One operand of a contraction, by the axes of the result.
struct factor_axes {
  constexpr explicit factor_axes(const access_map& map) {
    for (const index_term& term : map)
      (term.kind == term_kind::reduced ? summed : own[term.result_axis]) = term.axis;
  }

  int own[max_rank]{-1, -1, -1, -1, -1, -1};  ///< the axis that moves with each, or -1
  int summed = -1;
};

/// The rows (M) index only the first operand, and the columns (N) only the second. All other axes
/// are the *stack*.
struct contraction_axes {
  constexpr contraction_axes(const access_map& first, const access_map& second)
      : left(first),
        right(second),
        result(first.result),
        rows(side_of(left, right)),
        columns(side_of(right, left)),
        terms(first.operand[left.summed]) {}

  /// For a stage, whose tiles should be bands of rows of one matrix.
  constexpr image_axes tiled() const {
    image_axes axes{{-1, -1, rows, -1}};
    for (int axis = 0; axis < result.rank(); ++axis) {
      if (axis == rows || axis == columns || result[axis] == 1) continue;
      axes[dim::w] = axes[dim::n];
      axes[dim::n] = axis;
    }
    return axes;
  }

  factor_axes left, right;
  extents result;
  int rows, columns;  ///< -1 where there is only one
  index_t terms;      ///< of each sum (K)

 private:
  /// Where broadcasts leave a choice, it is the last axis that is long, or else the longest.
  constexpr int side_of(const factor_axes& factor, const factor_axes& other) const {
    constexpr index_t long_enough = 16;
    int side = -1;
    index_t longest = 2;
    for (int axis = 0; axis < result.rank(); ++axis) {
      const index_t length = result[axis] == dyn ? long_enough : min_of(result[axis], long_enough);
      if (factor.own[axis] >= 0 && other.own[axis] < 0 && length >= longest)
        side = axis, longest = length;
    }
    return side;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
