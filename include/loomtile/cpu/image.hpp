// Tensors as the tuned cores see them, and how a step's outputs map to its input.
#pragma once

#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Strides in N, C, H, W. An axis that the tensor lacks has stride zero.
struct image {
  float* data = nullptr;
  index_t n = 0, c = 0, h = 0, w = 0;

  LOOMTILE_INLINE float* at(index_t item, index_t channel, index_t row, index_t column) const {
    return data + (item * n + channel * c + row * h + column * w);
  }
};

/// `stride_of(axis)` gives the tensor's strides.
LOOMTILE_INLINE inline image image_of(void* data, const image_axes& axes, auto stride_of) {
  const auto stride = [&](dim part) { return axes[part] < 0 ? 0 : stride_of(axes[part]); };
  return {static_cast<float*>(data), stride(dim::n), stride(dim::c), stride(dim::h),
          stride(dim::w)};
}

inline image image_of(const tensor_ref& tensor, const image_axes& axes) {
  return image_of(tensor.data, axes, [&](int axis) { return tensor.steps[axis]; });
}

/// Along one axis: the core's window, then the epilogue's pool. Cells are counted from the start of
/// the padding.
struct sweep {
  placed_slide window;
  slide pool;
  index_t outputs = 0;

  /// The cells from one output's first to the next one's.
  constexpr index_t pitch() const { return index_t{window.stride} * pool.stride; }
  /// The cells from an output's first to the first of one member of its pool window.
  constexpr index_t member(index_t place) const { return place * pool.dilation * window.stride; }
  /// The cells that one output needs.
  constexpr index_t reach() const { return member(pool.size - 1) + window.reach(); }
  /// The cells that `count` outputs need.
  constexpr index_t span(index_t count) const { return (count - 1) * pitch() + reach(); }

  constexpr bool meets_padding() const {
    return window.before > 0 || span(outputs) > window.extent;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
