// Tensors as the tiled kernels see them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "loomtile/cuda/simt.hpp"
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
  float* data;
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
  template <class T = float>
  LOOMTILE_DEVICE T* at(point place) const {
    return reinterpret_cast<T*>(data) + offset_of(place);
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
                  [&](int axis) { return tensor.shape[axis] == 1 ? 0 : tensor.strides[axis]; });
}

/// Kernels keep every element in a float register. An i32 is kept as its bits, and other types by
/// their value.
template <class T>
LOOMTILE_DEVICE float held_as_float(T value) {
  if constexpr (std::is_same_v<T, i32>) return with_bits_of<float>(value);
  return static_cast<float>(value);
}
template <class T>
LOOMTILE_DEVICE T held_value(float held) {
  if constexpr (std::is_same_v<T, i32>) return with_bits_of<i32>(held);
  return static_cast<T>(held);
}

/// Loads up to four channels, starting at `from`. Those past `count` are zero.
template <class Machine, class T>
LOOMTILE_DEVICE quad load_channels(const image& tensor, const T* from, int count) {
  four<T> values{};
  if (tensor.has_quads && count >= 4) {
    values = Machine::load(reinterpret_cast<const four<T>*>(from));
  } else {
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) {
      if (i < count) values[i] = Machine::load(from + i * tensor.c);
    }
  }
  return {{held_as_float(values[0]), held_as_float(values[1]), held_as_float(values[2]),
           held_as_float(values[3])}};
}

template <class Machine, class T>
LOOMTILE_DEVICE void store_channels(const image& tensor, T* to, int count, quad held) {
  const four<T> values{{held_value<T>(held[0]), held_value<T>(held[1]), held_value<T>(held[2]),
                        held_value<T>(held[3])}};
  if (tensor.has_quads && count >= 4) return Machine::store(reinterpret_cast<four<T>*>(to), values);
  LOOMTILE_UNROLL()
  for (int i = 0; i < 4; ++i) {
    if (i < count) Machine::store(to + i * tensor.c, values[i]);
  }
}

LOOMTILE_DEVICE std::uint32_t word_of(float held) { return with_bits_of<std::uint32_t>(held); }
LOOMTILE_DEVICE float add_words(float a, float b) {
  return with_bits_of<float>(word_of(a) + word_of(b));
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
