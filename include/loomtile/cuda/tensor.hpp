// What `device_tensor` is, on any `Machine`.
#pragma once

#include <concepts>
#include <span>
#include <utility>

#include "loomtile/core/tensor.hpp"
#include "loomtile/core/view.hpp"
#include "loomtile/cuda/memory.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Machine, element T>
class basic_device_tensor {
 public:
  /// Leaves the elements unset. It is a template so that `({3})` is not ambiguous.
  template <std::same_as<loomtile::extents> Extents = loomtile::extents>
  explicit basic_device_tensor(const Extents& shape) : extents_(shape), memory_(bytes_for(shape)) {}

  /// A copy of a `tensor` on the host.
  template <std::same_as<tensor<T>> Tensor>
  explicit basic_device_tensor(const Tensor& on_host) : basic_device_tensor(on_host.extents()) {
    copy_from({on_host.data(), on_host.size()});
  }

  basic_device_tensor(basic_device_tensor&& other) noexcept
      : extents_(std::exchange(other.extents_, {0})), memory_(std::move(other.memory_)) {}
  /// Takes the other's memory. A device tensor cannot be copied.
  basic_device_tensor& operator=(basic_device_tensor&& other) noexcept {
    std::swap(extents_, other.extents_);
    std::swap(memory_, other.memory_);
    return *this;
  }
  ~basic_device_tensor() = default;

  /// The size of each axis.
  const loomtile::extents& extents() const { return extents_; }
  /// The first element, in the device's memory.
  T* data() { return reinterpret_cast<T*>(memory_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(memory_.data()); }
  /// A `device_view` of all of it, to bind.
  auto view() { return device_view(data(), extents_); }
  auto view() const { return device_view(data(), extents_); }

  /// Takes as many elements as it has, last axis fastest.
  void copy_from(std::span<const T> on_host) {
    if (static_cast<index_t>(on_host.size_bytes()) != memory_.size())
      fail({"device_tensor: ", extents_, " has ", element_count(extents_),
            " elements, and was given ", static_cast<index_t>(on_host.size())});
    copy(data(), on_host.data());
  }

  /// A copy on the host.
  tensor<T> to_host() const {
    tensor<T> result(extents_);
    copy(result.data(), data());
    return result;
  }

 private:
  static index_t bytes_for(const loomtile::extents& shape) {
    require_addressable("device_tensor", shape);
    return element_count(shape) * index_t{sizeof(T)};
  }

  void copy(T* to, const T* from) const {
    if (memory_.size() == 0) return;
    if (const int current = Machine::current_device(); current != memory_.device())
      fail({"device_tensor: it is on device ", memory_.device(), ", and the current device is ",
            current, ". Call cudaSetDevice first"});
    Machine::wait_for_all();
    Machine::copy(to, from, memory_.size(), nullptr);
    Machine::wait(nullptr);
  }

  loomtile::extents extents_;
  device_buffer<Machine> memory_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
