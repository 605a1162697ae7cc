// Puts a reduction's loops in the order of its operand's memory.
#pragma once

#include <utility>

#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct reduction_loop {
  bool is_reduced() const { return result_axis < 0; }

  index_t count = 1;
  int axis = 0;  ///< the operand's
  int result_axis = 0;
};

/// The three inner loops of a reduction, and the rest. Axes that continue one another are one loop,
/// which goes by the innermost of them and counts on past its extent.
///
/// Whatever affects the order in which elements are combined follows from the whole tensor, and
/// never from the box that is wanted.
class reduction_nest {
  using loop = reduction_loop;

 public:
  /// `strides` are the operand's. `continues(outer, inner)` says whether two loops can be one.
  reduction_nest(const access_map& access, const index_t* strides, const box& wanted,
                 auto continues)
      : other_kept(ones(access.operand.rank())), other_reduced(other_kept) {
    loop loops[max_rank];
    const int count = sort_loops(access, strides, wanted, loops);
    move_colours_out(access, loops, count);
    is_along = count > 0 && loops[0].is_reduced();
    for (int i = 0; i < count && !loops[i].is_reduced(); ++i)
      whole_length *= access.operand[loops[i].axis];

    for (int i = 0; i < count;) {
      const bool is_first = i == 0;
      loop merged = loops[i];
      while (++i < count && loops[i].is_reduced() == merged.is_reduced() &&
             continues(loops[i], merged))
        merged.count *= loops[i].count;
      loop& own = is_first ? columns : merged.is_reduced() ? rows : groups;
      if (is_first || own.count == 1) {
        own = merged;
      } else {
        (merged.is_reduced() ? other_reduced : other_kept)[merged.axis] = merged.count;
      }
    }
  }

  /// The result's position for one of the operand, moved on by some groups and columns.
  position in_result(const position& at, index_t group, index_t column) const {
    position result;
    for (int axis = 0; axis < other_kept.rank(); ++axis) {
      if (result_axes_[axis] >= 0) result[result_axes_[axis]] = at[axis];
    }
    result[groups.result_axis] += group;
    if (!is_along) result[columns.result_axis] += column;
    return result;
  }

  loop groups;   ///< kept
  loop rows;     ///< reduced
  loop columns;  ///< of the elements that lie closest together, whether reduced or kept
  extents other_kept, other_reduced;
  position origin;           ///< in the operand
  bool is_along = false;     ///< the columns are reduced
  index_t whole_length = 1;  ///< the outputs between two rows, in the whole tensor

 private:
  static extents ones(int rank) {
    extents shape = extents::zeros(rank);
    for (int axis = 0; axis < rank; ++axis) shape[axis] = 1;
    return shape;
  }

  /// One loop for each axis that is longer than 1, from the innermost. Returns their number.
  int sort_loops(const access_map& access, const index_t* strides, const box& wanted, loop* loops) {
    const auto distance = [&](const loop& which) {
      const index_t stride = strides[which.axis];
      return stride == 0 ? max_elements : max_of(stride, -stride);
    };
    int count = 0;
    for (int axis = access.operand.rank() - 1; axis >= 0; --axis) {
      const int result_axis = result_axes_[axis] = access.result_axis_moving(axis);
      if (result_axis >= 0) origin[axis] = wanted.origin[result_axis];
      if (access.operand[axis] == 1) continue;
      loops[count] = {result_axis < 0 ? access.operand[axis] : wanted.shape[result_axis], axis,
                      result_axis};
      for (int i = count++; i > 0 && distance(loops[i]) < distance(loops[i - 1]); --i)
        std::swap(loops[i], loops[i - 1]);
    }
    return count;
  }

  /// A pixel's few colours would fill little of a vector. They are dealt out to planes instead, and
  /// reduced across those.
  static void move_colours_out(const access_map& access, loop* loops, int count) {
    if (count < 2 || !loops[0].is_reduced() || loops[0].count > 4 || loops[1].is_reduced() ||
        access.operand[loops[1].axis] < 32)
      return;
    for (int i = 1; i < count && !loops[i].is_reduced(); ++i) std::swap(loops[i - 1], loops[i]);
  }

  int result_axes_[max_rank]{};  ///< by the operand's axis; -1 where that is reduced
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
