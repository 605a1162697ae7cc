// Copies the data that a run binds on the host to the device, and its results back.
#pragma once

#include <cstdint>
#include <cstring>

#include "loomtile/cuda/memory.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Writes an input of rank 0 to the device. The number travels as a kernel argument, so a run need
/// not wait for a copy.
template <class Machine>
struct number_kernel {
  static constexpr int threads = 1;
  static constexpr int shared_bytes = 0;

  struct arguments {
    std::uint64_t* to;
    std::uint64_t bits;
  };

  LOOMTILE_DEVICE static void run(const arguments& given, float* /*shared*/) {
    Machine::store(given.to, given.bits);
  }
};

/// Device memory for one input or result. It grows to the largest data that it has held.
template <class Machine>
class staging_buffer {
 public:
  staging_buffer() = default;
  /// The buffer for a number is allocated at once, so that a run never has to.
  explicit staging_buffer(bool is_number) : memory_(is_number ? sizeof(std::uint64_t) : 0) {
    if (is_number) Machine::template load_kernel<number_kernel<Machine>>();
  }

  index_t bytes() const { return memory_.size(); }

  /// Redirects `tensor`, which has `size`-byte elements on the host, to this buffer. Data with no
  /// gaps keeps its strides, and other data is gathered on the host first.
  void replace(tensor_ref& tensor, index_t size) {
    host_ = tensor;
    size_ = size;
    span_ = span_of(tensor, size);
    const index_t dense_bytes = element_count(tensor.shape) * size;
    has_gaps_ = span_.above - span_.below > dense_bytes;
    if (has_gaps_) {
      span_ = {0, dense_bytes};
      tensor.strides = row_major(tensor.shape);
      if (gathered_.size() < dense_bytes) gathered_ = aligned_buffer(dense_bytes);
    }
    if (memory_.size() < moved_bytes()) memory_ = device_buffer<Machine>(moved_bytes());
    tensor.data = memory_.data() - span_.below;
  }

  void send_number(void* stream) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, host_.data, static_cast<std::size_t>(size_));
    Machine::template launch<number_kernel<Machine>>(
        1, stream, {reinterpret_cast<std::uint64_t*>(memory_.data()), bits});
  }

  void send(void* stream) const {
    if (has_gaps_) copy_densely(host_, size_, gathered_.data());
    if (moved_bytes() > 0) Machine::copy(memory_.data(), host_bytes(), moved_bytes(), stream);
  }

  void fetch(void* stream) const {
    if (moved_bytes() > 0) Machine::copy(host_bytes(), memory_.data(), moved_bytes(), stream);
  }

  /// Copies a gathered result to its strided place on the host. `fetch` must have finished.
  void scatter() const {
    if (!has_gaps_) return;
    strided_walk walk(host_.shape, host_.strides);
    for (index_t at = 0; at < moved_bytes(); at += size_) {
      std::memcpy(static_cast<std::byte*>(host_.data) + walk.next() * size_, gathered_.data() + at,
                  static_cast<std::size_t>(size_));
    }
  }

 private:
  index_t moved_bytes() const { return span_.above - span_.below; }
  std::byte* host_bytes() const {
    return has_gaps_ ? gathered_.data() : static_cast<std::byte*>(host_.data) + span_.below;
  }

  device_buffer<Machine> memory_;
  aligned_buffer gathered_;
  tensor_ref host_;
  index_t size_ = 0;
  byte_reach span_;
  bool has_gaps_ = false;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
