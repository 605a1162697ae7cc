// Tensors as the tiled kernels see them.
#pragma once

#include <cstdint>

#include "loomtile/cuda/loops.hpp"
#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The tiled kernels count along each axis in `int`, and may go a tile past its end.
inline constexpr index_t longest_axis = index_t{1} << 30;

struct point {
  int n, c, h, w;
};

/// Where the pixel with this number lies in a tile that is numbered through columns, rows and
/// images.
template <int Images, int Rows, int Columns>
LOOMTILE_DEVICE point pixel_in(int pixel) {
  const unsigned line = static_cast<unsigned>(pixel) / Columns;
  const unsigned item = Images == 1 ? 0 : line / Rows;
  return {static_cast<int>(item), 0, static_cast<int>(line - item * Rows),
          pixel - static_cast<int>(line * Columns)};
}

/// Strides in N, C, H, W. An axis that the tensor lacks has stride zero.
struct image {
  void* data;
  index_t n, c, h, w;
  bool has_quads;  ///< whether each quad can be moved by one aligned access

  /// `place` is never negative, so its indices are multiplied as unsigned, which takes fewer
  /// instructions.
  LOOMTILE_DEVICE index_t offset_of(point place) const {
    const auto times = [](int index, index_t stride) {
      return static_cast<unsigned>(index) * stride;
    };
    return times(place.n, n) + times(place.c, c) + times(place.h, h) + times(place.w, w);
  }
  template <class T>
  LOOMTILE_DEVICE T* at(point place) const {
    return static_cast<T*>(data) + offset_of(place);
  }
};

/// `on_fours` says whether each of the kernel's quads starts at a multiple of four channels.
LOOMTILE_COMPACT inline image image_of(const strided_tensor& tensor, const image_axes& axes,
                                       bool on_fours) {
  const auto stride = [&](dim part) { return axes[part] < 0 ? 0 : tensor.strides[axes[part]]; };
  image result{tensor.data, stride(dim::n), stride(dim::c), stride(dim::h), stride(dim::w), false};
  result.has_quads = on_fours && result.c == 1 && (result.n | result.h | result.w) % 4 == 0 &&
                     reinterpret_cast<std::uintptr_t>(result.data) % sizeof(quad) == 0;
  return result;
}

LOOMTILE_COMPACT inline image image_of(tensor_ref tensor, const image_axes& axes, bool on_fours) {
  for (int axis = 0; axis < tensor.shape.rank(); ++axis) {
    if (tensor.shape[axis] == 1) tensor.strides[axis] = 0;
  }
  return image_of(strided(tensor, 0), axes, on_fours);
}

/// Sums of bytes are i32, and are kept as the bits of floats.
LOOMTILE_DEVICE std::uint32_t word_of(float held) { return with_bits_of<std::uint32_t>(held); }
LOOMTILE_DEVICE float add_words(float a, float b) {
  return with_bits_of<float>(word_of(a) + word_of(b));
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
