#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <utility>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A cache line, and the widest vector.
inline constexpr index_t buffer_alignment = 64;

/// Owned, aligned bytes that start as zeros. All of the library's large allocations are these.
class aligned_buffer {
 public:
  aligned_buffer() = default;

  LOOMTILE_NOINLINE explicit aligned_buffer(index_t bytes)
      : size_(static_cast<std::size_t>(bytes)) {
    if (size_ == 0) return;
    data_ = static_cast<std::byte*>(::operator new(size_, alignment));
    std::memset(data_, 0, size_);
  }

  aligned_buffer(const aligned_buffer& other) : aligned_buffer(other.size()) {
    if (size_ > 0) std::memcpy(data_, other.data_, size_);
  }

  aligned_buffer(aligned_buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

  aligned_buffer& operator=(const aligned_buffer& other) { return *this = aligned_buffer(other); }
  aligned_buffer& operator=(aligned_buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }

  ~aligned_buffer() { ::operator delete(data_, alignment); }

  std::byte* data() const { return data_; }
  index_t size() const { return static_cast<index_t>(size_); }

 private:
  static constexpr std::align_val_t alignment{buffer_alignment};

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
