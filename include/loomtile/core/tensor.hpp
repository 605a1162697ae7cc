#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/memory.hpp"
#include "loomtile/core/message.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// A tag for the functions of a source of params that only `compile` should call.
struct for_compile {};

/// Asks for a tensor that a run is about to fill.
struct new_result {
  extents shape;
  bool is_cleared;
};

}  // namespace detail

/// A dense tensor that owns its elements, last axis fastest. It is a contiguous range, and a copy
/// of it copies the elements.
template <class T = float>
  requires detail::plain_number<T>
class tensor {
 public:
  /// The type of an element.
  using value_type = T;

  /// No elements: the extents are `{0}`.
  tensor() = default;

  /// Zeros of this shape. It is a template so that `tensor({3})` is not ambiguous with the copy
  /// constructor.
  template <std::same_as<loomtile::extents> Extents = loomtile::extents>
  explicit tensor(const Extents& shape) : tensor(shape, detail::memory_source{}) {}

  /// The same in the caller's memory: `tensor({3}, memory_from(resource))`.
  template <std::same_as<detail::memory_source> Source>
  tensor(const loomtile::extents& shape, Source source)
      : extents_(shape), bytes_(bytes_for(shape), source) {}

  template <std::same_as<detail::new_result> Result>
  explicit tensor(const Result& result)
      : extents_(result.shape), bytes_(bytes_for(result.shape), {}, result.is_cleared) {}

  tensor(const tensor&) = default;
  tensor(tensor&& other) noexcept
      : extents_(std::exchange(other.extents_, {0})), bytes_(std::move(other.bytes_)) {}
  /// Takes a copy of the other's extents and elements.
  tensor& operator=(const tensor& other) { return *this = tensor(other); }
  /// Takes the other's elements, and leaves it with none.
  tensor& operator=(tensor&& other) noexcept {
    extents_ = std::exchange(other.extents_, {0});
    bytes_ = std::move(other.bytes_);
    return *this;
  }
  ~tensor() = default;

  /// The first element.
  T* data() { return reinterpret_cast<T*>(bytes_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(bytes_.data()); }
  /// The number of elements.
  std::size_t size() const { return static_cast<std::size_t>(bytes_.size()) / sizeof(T); }
  /// Whether it has no elements.
  bool empty() const { return size() == 0; }

  /// The size of each axis.
  const loomtile::extents& extents() const { return extents_; }
  /// The number of axes.
  int rank() const { return extents_.rank(); }
  /// The size of one axis. It throws if there is no such axis.
  index_t extent(int axis) const {
    if (axis < 0 || axis >= rank()) detail::fail({"tensor ", extents_, " has no axis ", axis});
    return extents_[axis];
  }

  /// The start of the elements, in storage order.
  T* begin() { return data(); }
  /// The end of the elements.
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }

  /// The element at a position in storage order, unchecked.
  T& operator[](std::integral auto position) { return data()[position]; }
  const T& operator[](std::integral auto position) const { return data()[position]; }

  /// The element with one index for each axis, checked.
  T& operator()(std::integral auto... index) { return data()[position_of({index...})]; }
  const T& operator()(std::integral auto... index) const { return data()[position_of({index...})]; }

 private:
  LOOMTILE_COMPACT static index_t bytes_for(const loomtile::extents& shape) {
    detail::require_addressable("tensor", shape);
    return detail::element_count(shape) * index_t{sizeof(T)};
  }

  index_t position_of(const strides& index) const {
    bool inside = index.rank() == rank();
    index_t position = 0;
    for (int axis = 0; inside && axis < rank(); ++axis) {
      inside = index[axis] >= 0 && index[axis] < extents_[axis];
      if (inside) position = position * extents_[axis] + index[axis];
    }
    if (!inside) detail::fail({"the index ", index, " is outside the tensor ", extents_});
    return position;
  }

  loomtile::extents extents_{0};
  detail::aligned_buffer bytes_;
};

}  // namespace loomtile::inline LOOMTILE_ISA
