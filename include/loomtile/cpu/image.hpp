// Tensors as the tuned cores see them.
#pragma once

#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Strides in N, C, H, W. An axis that the tensor lacks has stride zero.
struct image {
  float* data = nullptr;
  index_t n = 0, c = 0, h = 0, w = 0;

  template <class T = float>
  LOOMTILE_INLINE T* at(index_t item, index_t channel, index_t row, index_t column) const {
    return reinterpret_cast<T*>(data) + (item * n + channel * c + row * h + column * w);
  }
};

/// `stride_of(axis)` gives the tensor's strides.
LOOMTILE_INLINE inline image image_of(void* data, const image_axes& axes, auto stride_of) {
  const auto stride = [&](dim part) { return axes[part] < 0 ? 0 : stride_of(axes[part]); };
  return {static_cast<float*>(data), stride(dim::n), stride(dim::c), stride(dim::h),
          stride(dim::w)};
}

inline image image_of(const tensor_ref& tensor, const image_axes& axes) {
  return image_of(tensor.data, axes, [&](int axis) { return tensor.strides[axis]; });
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
