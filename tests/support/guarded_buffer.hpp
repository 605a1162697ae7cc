// Memory beside a page that cannot be touched. One stray byte faults, even with no sanitizer, and
// even from an instruction that the sanitizers do not watch.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>

namespace support {

/// Which end of the buffer touches a guard page.
enum class guard : std::uint8_t { before, after };

class guarded_buffer {
 public:
  guarded_buffer(std::size_t bytes, guard side) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t usable = (bytes / page + 1) * page;
    const std::size_t mapped = usable + 2 * page;
    void* start = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
    mapping_ = {static_cast<std::byte*>(start), unmap{mapped}};
    pages_ = {mapping_.get() + page, usable};
    if (mprotect(pages_.data(), usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    data_ = pages_.data() + (side == guard::after ? usable - bytes : 0);
  }

  std::byte* data() const { return data_; }

  /// All that can be touched: the buffer, and the slack at its other end.
  std::span<std::byte> pages() const { return pages_; }

 private:
  struct unmap {
    void operator()(std::byte* start) const { munmap(start, bytes); }
    std::size_t bytes;
  };

  std::unique_ptr<std::byte, unmap> mapping_;
  std::span<std::byte> pages_;
  std::byte* data_ = nullptr;
};

}  // namespace support
