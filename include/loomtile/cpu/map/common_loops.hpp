#pragma once

#include <utility>

#include "loomtile/core/tensor_ref.hpp"
#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Nested loops that visit the elements of two tensors of different shapes in step.
struct common_loops {
  struct loop {
    index_t count = 1;
    index_t strides[2]{};
  };

  /// Over `part` of `to`. There are none where neither shape's axes divide the other's, or where an
  /// axis that `part` cuts short would take several loops.
  LOOMTILE_NOINLINE bool find(const tensor_ref& from, const tensor_ref& to, const box& part) {
    merged_axes source{from, from.shape};
    merged_axes target{to, part.shape};
    while (source.refill() && target.refill()) {
      const index_t count = min_of(source.count, target.count);
      if (source.count % count != 0 || target.count % count != 0) return false;
      loop& next = loops[depth_++] = {count, {source.take(count), target.take(count)}};
      if (!target.is_cut(target.axis)) continue;
      if (target.count > 1) return false;
      next.count = part.shape[target.axis];
      for (int side = 0; side < 2; ++side)
        starts_[side] += part.origin[target.axis] * next.strides[side];
    }
    // A short loop gives way to the first long one.
    for (int i = 1; i < depth_ && loops[0].count < 16; ++i) {
      if (loops[i].count > loops[0].count) std::swap(loops[0], loops[i]);
    }
    return true;
  }

  /// Whether one loop writes adjacent elements and another reads them, each at least `side` times.
  /// If so, they become the first and the second.
  LOOMTILE_NOINLINE bool find_transposition(index_t side) {
    for (int writing = 0; writing < depth_; ++writing) {
      for (int reading = 0; reading < depth_; ++reading) {
        if (reading == writing || loops[writing].strides[1] != 1 ||
            loops[reading].strides[0] != 1 ||
            min_of(loops[writing].count, loops[reading].count) < side)
          continue;
        std::swap(loops[0], loops[writing]);
        std::swap(loops[1], loops[reading == 0 ? writing : reading]);
        return true;
      }
    }
    return false;
  }

  /// Calls `visit(from, to)` with the offsets at which the first `inner` loops start.
  void for_each_start(int inner, auto visit) const {
    index_t turns[2 * max_rank]{};
    index_t offsets[] = {starts_[0], starts_[1]};
    while (true) {
      visit(offsets[0], offsets[1]);
      for (int level = inner;; ++level) {
        if (level >= depth_) return;
        const bool wraps = ++turns[level] == loops[level].count;
        for (int side = 0; side < 2; ++side)
          offsets[side] += loops[level].strides[side] * (wraps ? 1 - turns[level] : 1);
        if (!wraps) break;
        turns[level] = 0;
      }
    }
  }

  loop loops[2 * max_rank];  ///< from the innermost

 private:
  /// From the last, with those that continue one another as one. An axis that is cut stands alone.
  struct merged_axes {
    bool refill() {
      for (; axis > 0; count *= tensor.shape[--axis]) {
        if (count == 1) {
          stride = tensor.strides[axis - 1];
        } else if (is_cut(axis) || is_cut(axis - 1) ||
                   (tensor.shape[axis - 1] != 1 && tensor.strides[axis - 1] != stride * count)) {
          break;
        }
      }
      return count > 1;
    }
    /// Returns their step.
    index_t take(index_t taken) {
      count /= taken;
      return std::exchange(stride, stride * taken);
    }
    bool is_cut(int which) const { return wanted[which] != tensor.shape[which]; }

    const tensor_ref& tensor;
    const extents& wanted;
    int axis = tensor.shape.rank();
    index_t count = 1;
    index_t stride = 0;
  };

  int depth_ = 0;
  index_t starts_[2]{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
