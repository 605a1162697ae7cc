#pragma once

#include <utility>

#include "loomtile/core/tensor_ref.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Nested loops that visit the elements of two tensors of different shapes in step.
struct common_loops {
  struct loop {
    index_t count = 1;
    index_t steps[2]{};
  };

  /// There are none where neither shape's axes divide the other's.
  LOOMTILE_NOINLINE bool find(const tensor_ref& from, const tensor_ref& to) {
    merged_axes axes[] = {{from}, {to}};
    while (axes[0].refill() && axes[1].refill()) {
      const index_t count = least(axes[0].count, axes[1].count);
      if (axes[0].count % count != 0 || axes[1].count % count != 0) return false;
      loops[depth++] = {count, {axes[0].take(count), axes[1].take(count)}};
    }
    // A short loop gives way to the first long one.
    for (int i = 1; i < depth && loops[0].count < 16; ++i) {
      if (loops[i].count > loops[0].count) std::swap(loops[0], loops[i]);
    }
    return true;
  }

  /// Calls `visit(from, to)` with the offsets at which the innermost loop starts.
  void for_each_run(auto visit) const {
    index_t turns[2 * max_rank]{};
    index_t offsets[2]{};
    for (int level = 0; level < depth || level == 0;) {
      visit(offsets[0], offsets[1]);
      for (level = 1; level < depth; ++level) {
        const bool wraps = ++turns[level] == loops[level].count;
        for (int side = 0; side < 2; ++side)
          offsets[side] += loops[level].steps[side] * (wraps ? 1 - turns[level] : 1);
        if (!wraps) break;
        turns[level] = 0;
      }
    }
  }

  loop loops[2 * max_rank];  ///< from the innermost
  int depth = 0;

 private:
  /// From the last, with those that continue one another as one.
  struct merged_axes {
    bool refill() {
      for (; axis > 0; count *= tensor.shape[--axis]) {
        if (count == 1) step = tensor.steps[axis - 1];
        if (tensor.shape[axis - 1] != 1 && tensor.steps[axis - 1] != step * count) break;
      }
      return count > 1;
    }
    /// Returns their step.
    index_t take(index_t taken) {
      count /= taken;
      return std::exchange(step, step * taken);
    }

    const tensor_ref& tensor;
    int axis = tensor.shape.rank();
    index_t count = 1;
    index_t step = 0;
  };
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
