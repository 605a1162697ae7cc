// Tensors as the tiled kernels see them.
#pragma once

#include <cstdint>

#include "loomtile/cuda/simt.hpp"
#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The tiled kernels count along each axis in `int`, and may go a tile past its end.
inline constexpr index_t longest_axis = index_t{1} << 30;

struct point {
  int n, c, h, w;
};

/// Strides in N, C, H, W. An axis that the tensor lacks has stride zero.
struct image {
  float* data;
  index_t n, c, h, w;
  bool has_quads;  ///< the quads that a kernel takes are each sixteen aligned bytes

  LOOMTILE_DEVICE float* at(point place) const {
    return data + (place.n * n + place.c * c + place.h * h + place.w * w);
  }
};

/// `stride_of(axis)` gives the tensor's strides. `on_fours` says whether each of the kernel's quads
/// starts at a multiple of four channels.
image image_of(const tensor_ref& tensor, const image_axes& axes, bool on_fours, auto stride_of) {
  const auto stride = [&](dim part) { return axes[part] < 0 ? 0 : stride_of(axes[part]); };
  image result{static_cast<float*>(tensor.data),
               stride(dim::n),
               stride(dim::c),
               stride(dim::h),
               stride(dim::w),
               false};
  result.has_quads = on_fours && result.c == 1 && (result.n | result.h | result.w) % 4 == 0 &&
                     reinterpret_cast<std::uintptr_t>(result.data) % sizeof(quad) == 0;
  return result;
}

inline image image_of(const tensor_ref& tensor, const image_axes& axes, bool on_fours) {
  return image_of(tensor, axes, on_fours,
                  [&](int axis) { return tensor.shape[axis] == 1 ? 0 : tensor.steps[axis]; });
}

/// The first `count` channels from `from` on. The rest are zero.
template <class Machine>
LOOMTILE_DEVICE quad load_channels(const image& tensor, const float* from, int count) {
  if (tensor.has_quads && count >= 4) return Machine::load(reinterpret_cast<const quad*>(from));
  quad values{};
  LOOMTILE_UNROLL()
  for (int i = 0; i < 4; ++i) {
    if (i < count) values[i] = Machine::load(from + i * tensor.c);
  }
  return values;
}

template <class Machine>
LOOMTILE_DEVICE void store_channels(const image& tensor, float* to, int count, quad values) {
  if (tensor.has_quads && count >= 4) return Machine::store(reinterpret_cast<quad*>(to), values);
  LOOMTILE_UNROLL()
  for (int i = 0; i < 4; ++i) {
    if (i < count) Machine::store(to + i * tensor.c, values[i]);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
