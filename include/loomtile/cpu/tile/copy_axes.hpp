// A strided copy of any number of axes, as copies of matrices.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/cpu/simd/copy_matrix.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An extent, with its strides in elements on the two sides of a copy.
struct copied_axis {
  index_t count, buffer, tensor;
};

/// Copies between a buffer and a tensor. Axes that are adjacent on both sides count as one, so that
/// the matrices are as large as they can be.
class axes_copy {
 public:
  /// Call it for each axis, from the buffer's fastest to its slowest.
  LOOMTILE_SHARED void add(index_t count, index_t buffer, index_t tensor) {
    if (count == 1) return;
    if (rank_ > 0) {
      copied_axis& last = axes_[rank_ - 1];
      if (buffer == last.count * last.buffer && tensor == last.count * last.tensor) {
        last.count *= count;
        return;
      }
    }
    axes_[rank_++] = {count, buffer, tensor};
  }

  /// Call it once, after the last `add`. Elements have `size` bytes.
  LOOMTILE_SHARED_COMPACT void run(matrix_copy copy, index_t size, std::byte* buffer,
                                   std::byte* tensor, bool to_tensor) {
    while (rank_ < 2) axes_[rank_++] = {1, 0, 0};
    // A matrix has the buffer's fastest axis, and the tensor's if that is another.
    const bool transposes = axes_[0].tensor != 1;
    for (int axis = 2; axis < rank_; ++axis) {
      if (transposes ? axes_[axis].tensor == 1 : axes_[1].count * 4 < axes_[axis].count)
        std::swap(axes_[1], axes_[axis]);
    }
    index_t done[max_axes]{};
    for (int axis = 0; axis < rank_;) {
      const strided_matrix sides[] = {{buffer, axes_[1].buffer, axes_[0].buffer},
                                      {tensor, axes_[1].tensor, axes_[0].tensor}};
      copy(sides[to_tensor ? 1 : 0], sides[to_tensor ? 0 : 1], axes_[1].count, axes_[0].count);
      for (axis = 2; axis < rank_; ++axis) {
        const copied_axis& outer = axes_[axis];
        const bool wraps = ++done[axis] == outer.count;
        const index_t step = (wraps ? 1 - outer.count : 1) * size;
        buffer += step * outer.buffer;
        tensor += step * outer.tensor;
        if (!wraps) break;
        done[axis] = 0;
      }
    }
  }

 private:
  static constexpr int max_axes = 7;

  copied_axis axes_[max_axes];
  int rank_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
