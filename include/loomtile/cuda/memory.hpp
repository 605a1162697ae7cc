// Memory on the device, and copies to and from it.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "loomtile/cuda/simt.hpp"
#include "loomtile/exec/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Uninitialised memory on the device. A copy gets a buffer of the same size, but not the contents.
template <class Machine>
class device_buffer {
 public:
  device_buffer() = default;
  explicit device_buffer(index_t bytes)
      : device_(Machine::current_device()),
        data_(bytes == 0 ? nullptr : static_cast<std::byte*>(Machine::allocate(bytes))),
        size_(bytes) {}
  device_buffer(const device_buffer& other) : device_buffer(other.size_) {}
  device_buffer(device_buffer&& other) noexcept
      : device_(other.device_),
        data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)) {}
  device_buffer& operator=(const device_buffer& other) { return *this = device_buffer(other); }
  device_buffer& operator=(device_buffer&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~device_buffer() {
    if (data_ != nullptr) Machine::release(data_, device_);
  }

  std::byte* data() const { return data_; }
  index_t size() const { return size_; }
  int device() const { return device_; }

 private:
  int device_ = 0;
  std::byte* data_ = nullptr;
  index_t size_ = 0;
};

/// The place where kernels report a fault. It is mapped host memory, so the host reads it directly.
/// Each copy of a pipeline has its own.
template <class Machine>
class fault_slot {
 public:
  fault_slot() = default;
  fault_slot(const fault_slot& other) {
    if (other.slot_) open();
  }
  fault_slot(fault_slot&&) noexcept = default;
  fault_slot& operator=(const fault_slot& other) { return *this = fault_slot(other); }
  fault_slot& operator=(fault_slot&& other) noexcept {
    slot_.swap(other.slot_);
    return *this;
  }
  ~fault_slot() = default;

  void open() {
    slot_.get_deleter().device = Machine::current_device();
    slot_.reset(static_cast<fault*>(Machine::allocate_mapped(sizeof(fault))));
    *slot_ = fault::none;
  }

  fault* address() const { return slot_.get(); }

  /// Returns what was reported, and forgets it.
  fault take() const {
    volatile fault* slot = slot_.get();
    const fault found = *slot;
    if (found != fault::none) *slot = fault::none;
    return found;
  }

 private:
  struct releaser {
    void operator()(fault* slot) const { Machine::release_mapped(slot, device); }
    int device;
  };
  std::unique_ptr<fault, releaser> slot_;
};

/// The bytes that a checked tensor of `size`-byte elements spans.
inline byte_reach span_of(const tensor_ref& tensor, index_t size) {
  if (element_count(tensor.shape) == 0) return {};
  byte_reach span{0, size};
  for (int axis = 0; axis < tensor.shape.rank(); ++axis) {
    const index_t distance = tensor.strides[axis] * (tensor.shape[axis] - 1) * size;
    (distance < 0 ? span.below : span.above) += distance;
  }
  return span;
}

/// The counterpart of `host_memory` for a GPU.
template <class Machine>
struct device_memory {
  using buffer = device_buffer<Machine>;
  static buffer allocate(index_t bytes, memory_source /*of the host*/) { return buffer(bytes); }
  static constexpr index_t pixel_stride(index_t channels, index_t /*size*/) { return channels; }
  static constexpr bool reaches_params = false;

  /// Copies a tensor into a dense buffer on the device. `from` may be on the host or on the device.
  static void copy_in(tensor_ref from, index_t size, std::byte* to) {
    const index_t bytes = element_count(from.shape) * size;
    if (bytes == 0) return;
    aligned_buffer fetched;
    aligned_buffer gathered;
    if (from.strides != row_major(from.shape)) {
      if (!Machine::reach_of(from.data).host) {
        const byte_reach span = span_of(from, size);
        fetched = aligned_buffer(span.above - span.below);
        Machine::copy(fetched.data(), static_cast<std::byte*>(from.data) + span.below,
                      fetched.size(), nullptr);
        Machine::wait(nullptr);
        from.data = fetched.data() - span.below;
      }
      gathered = aligned_buffer(bytes);
      copy_densely(from, size, gathered.data());
      from.data = gathered.data();
    }
    Machine::copy(to, from.data, bytes, nullptr);
    Machine::wait(nullptr);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
