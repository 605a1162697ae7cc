#pragma once

#include <cstdint>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/message.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// Whether a view's data is in the host's memory or a GPU's.
enum class memory_space : std::uint8_t { host, device };

/// Someone else's memory, seen as a tensor. It is checked when it is bound, where an error can
/// name the leaf.
template <class T, memory_space Space = memory_space::host>
  requires detail::plain_number<T>
class tensor_view {
 public:
  /// Where the data is.
  static constexpr memory_space space = Space;

  /// Takes the element whose indices are all zero. `view` and `device_view` deduce the type.
  constexpr tensor_view(T* data, const loomtile::extents& shape,
                        const loomtile::strides& element_strides)
      : data_(data), extents_(shape), strides_(element_strides) {}

  /// The element whose indices are all zero.
  LOOMTILE_HOST_DEVICE constexpr T* data() const { return data_; }
  /// The size of each axis.
  LOOMTILE_HOST_DEVICE constexpr const loomtile::extents& extents() const { return extents_; }
  /// The distance in elements between neighbours along each axis.
  LOOMTILE_HOST_DEVICE constexpr const loomtile::strides& strides() const { return strides_; }
  /// The number of axes.
  LOOMTILE_HOST_DEVICE constexpr int rank() const { return extents_.rank(); }
  /// The size of one axis, unchecked.
  LOOMTILE_HOST_DEVICE constexpr index_t extent(int axis) const { return extents_[axis]; }

  /// An element, by an index for each axis. Nothing is checked.
  LOOMTILE_HOST_DEVICE constexpr T& operator()(std::integral auto... index) const {
    [[maybe_unused]] int axis = 0;
    index_t offset = 0;
    ((offset += static_cast<index_t>(index) * strides_[axis++]), ...);
    return data_[offset];
  }

 private:
  T* data_;
  loomtile::extents extents_;
  loomtile::strides strides_;
};

/// A view with a row pitch, of a region of interest, or in any other order of axes. Strides count
/// elements, and may be negative. Those of an input may be zero.
template <class T>
  requires detail::plain_number<T>
constexpr tensor_view<T> view(T* data, const extents& shape, const strides& element_strides) {
  return {data, shape, element_strides};
}

/// A view of dense memory whose last axis varies fastest.
template <class T>
  requires detail::plain_number<T>
constexpr tensor_view<T> view(T* data, const extents& shape) {
  return {data, shape, detail::is_addressable(shape) ? detail::row_major(shape) : strides{}};
}

/// As `view`, for a GPU's memory, which `target::cuda` uses in place.
template <class T>
  requires detail::plain_number<T>
constexpr tensor_view<T, memory_space::device> device_view(T* data, const extents& shape,
                                                           const strides& element_strides) {
  return {data, shape, element_strides};
}

/// The same for dense memory whose last axis varies fastest.
template <class T>
  requires detail::plain_number<T>
constexpr tensor_view<T, memory_space::device> device_view(T* data, const extents& shape) {
  return {data, shape, view(data, shape).strides()};
}

}  // namespace loomtile::inline LOOMTILE_ISA
