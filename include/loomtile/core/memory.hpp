#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory_resource>
#include <utility>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// A cache line, and the widest vector.
inline constexpr index_t buffer_alignment = 64;

/// DLPack wants a tensor's memory aligned to this. Only buffers from `operator new` get it, since a
/// user's arena may have no room to spare.
inline constexpr index_t heap_alignment = 256;

/// The stride for pixels of `count` elements of `size` bytes. Those that are a multiple of 512
/// bytes apart would all fall into a few sets of a cache, so they get one more line.
constexpr index_t pixel_pitch(index_t count, index_t size) {
  return count > 0 && count * size % 512 == 0 ? count + buffer_alignment / size : count;
}

/// Where buffers come from. Null stands for `operator new`.
struct memory_source {
  std::pmr::memory_resource* resource = nullptr;
};

#if defined(__linux__)
/// Declared under a name of its own, since <sys/mman.h> would bring its many macros.
int advise_kernel(void* address, std::size_t bytes, int advice) noexcept asm("madvise");

/// Asks for huge pages within some bytes, as NumPy does. A layer that reads each of its weights
/// only a few times otherwise also waits for the page tables. A refusal changes only the speed.
inline void prefer_huge_pages(std::byte* data, std::size_t bytes) {
  constexpr std::size_t page = std::size_t{2} << 20;
  constexpr int huge_pages = 14;  // MADV_HUGEPAGE
  if (bytes < 2 * page) return;
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(data)) % page;
  advise_kernel(data + skipped, (bytes - skipped) / page * page, huge_pages);
}
#else
inline void prefer_huge_pages(std::byte* /*data*/, std::size_t /*bytes*/) {}
#endif

/// Owned, aligned bytes, which start as zeros unless `is_cleared` is false. All of the library's
/// large allocations are these. A copy comes from the same source.
class aligned_buffer {
 public:
  aligned_buffer() = default;

  // This and the destructor are flattened, or g++ would guess at the resource and link its guess.
  [[gnu::flatten]] LOOMTILE_COMPACT explicit aligned_buffer(index_t bytes,
                                                            memory_source source = {},
                                                            bool is_cleared = true)
      : size_(static_cast<std::size_t>(bytes)),
        resource_(source.resource != nullptr ? source.resource : std::pmr::new_delete_resource()) {
    if (size_ == 0) return;
    if (resource_ == std::pmr::new_delete_resource())
      alignment_ = size_ < least_aligned_by_hand ? heap_alignment : alignof(void*);
    data_ = static_cast<std::byte*>(resource_->allocate(block_size(), alignment_));
    if (is_aligned_by_hand()) {
      skipped_ = (0 - reinterpret_cast<std::uintptr_t>(data_)) % heap_alignment;
      data_ += skipped_;
      prefer_huge_pages(data_, size_);
    }
    if (is_cleared) std::memset(data_, 0, size_);
  }

  aligned_buffer(const aligned_buffer& other)
      : aligned_buffer(other.size(), {other.resource_}, false) {
    if (size_ > 0) std::memcpy(data_, other.data_, size_);
  }

  aligned_buffer(aligned_buffer&& other) noexcept { swap(other); }

  aligned_buffer& operator=(const aligned_buffer& other) { return *this = aligned_buffer(other); }
  /// Frees the old bytes at once, since their memory resource may be destroyed before `other` is.
  LOOMTILE_COMPACT aligned_buffer& operator=(aligned_buffer&& other) noexcept {
    aligned_buffer(std::move(other)).swap(*this);
    return *this;
  }

  [[gnu::flatten]] LOOMTILE_COMPACT ~aligned_buffer() {
    if (data_ != nullptr) resource_->deallocate(data_ - skipped_, block_size(), alignment_);
  }

  std::byte* data() const { return data_; }
  index_t size() const { return static_cast<index_t>(size_); }

 private:
  /// On the heap, larger buffers lie in a longer block that has no alignment. glibc cannot reuse a
  /// freed aligned block for the same request, so a result in a loop would take ten times its
  /// memory.
  static constexpr std::size_t least_aligned_by_hand = 64 << 10;

  bool is_aligned_by_hand() const { return alignment_ < buffer_alignment; }
  std::size_t block_size() const { return size_ + (is_aligned_by_hand() ? heap_alignment : 0); }

  void swap(aligned_buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(resource_, other.resource_);
    std::swap(alignment_, other.alignment_);
    std::swap(skipped_, other.skipped_);
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::pmr::memory_resource* resource_ = nullptr;
  std::uint16_t alignment_ = buffer_alignment;  ///< of the block
  std::uint16_t skipped_ = 0;                   ///< from the block to the data
};

}  // namespace detail

/// Pass this to `compile` or to a `tensor`, which then takes its memory from `resource`, as its
/// copies do. The resource must outlive them.
inline detail::memory_source memory_from(std::pmr::memory_resource& resource) {
  return {&resource};
}

}  // namespace loomtile::inline LOOMTILE_ISA
