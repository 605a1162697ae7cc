// Tensors as the tuned cores see them.
#pragma once

#include <cstddef>

#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An address, and strides in elements along N, C, H, W. An axis that the tensor lacks has stride
/// zero.
struct image {
  void* data;
  index_t n, c, h, w;

  template <class T = float>
  LOOMTILE_INLINE T* at(index_t item, index_t channel, index_t row, index_t column) const {
    return static_cast<T*>(data) + (item * n + channel * c + row * h + column * w);
  }

  /// The same address, for elements of `size` bytes.
  std::byte* bytes_at(index_t size, index_t item, index_t row, index_t column) const {
    return static_cast<std::byte*>(data) + (item * n + row * h + column * w) * size;
  }
};

inline image image_of(const tensor_ref& tensor, const image_axes& axes) {
  const auto stride = [&](dim part) { return axes[part] < 0 ? 0 : tensor.strides[axes[part]]; };
  return {tensor.data, stride(dim::n), stride(dim::c), stride(dim::h), stride(dim::w)};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
