#pragma once

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The offsets of a strided tensor's elements, last axis fastest. It can stop anywhere and go on,
/// which lets a file be read or written a chunk at a time.
class strided_walk {
 public:
  constexpr strided_walk(const extents& shape, const strides& element_strides)
      : shape_(shape), strides_(element_strides) {}

  /// The offset of the next element.
  constexpr index_t next() {
    const index_t current = offset_;
    for (int axis = shape_.rank() - 1; axis >= 0; --axis) {
      if (++index_[axis] < shape_[axis]) {
        offset_ += strides_[axis];
        break;
      }
      index_[axis] = 0;
      offset_ -= strides_[axis] * (shape_[axis] - 1);
    }
    return current;
  }

 private:
  extents shape_;
  strides strides_;
  index_t index_[max_rank]{};
  index_t offset_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
