// Replaces every form of operator new and delete. A sanitizer has its own, so any form that was
// left out would escape the count, or be paired with the wrong partner.
#include "exec/allocations.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

using std::align_val_t;
using std::nothrow_t;
using std::size_t;

constexpr align_val_t usual{__STDCPP_DEFAULT_NEW_ALIGNMENT__};
thread_local exec_test::allocations so_far;
thread_local std::ptrdiff_t held = 0;
thread_local std::ptrdiff_t until_failure = -1;

// Not inlined, or g++ would warn that memory from `new` reaches `free`.
[[gnu::noinline]] void release(void* memory) {
  held -= memory != nullptr ? 1 : 0;
  std::free(memory);
}

[[gnu::noinline]] void* try_allocate(size_t size, align_val_t alignment) {
  if (until_failure-- == 0) return nullptr;
  ++held;
  ++so_far.count;
  so_far.bytes += size;
  void* memory = nullptr;
  const auto boundary = static_cast<size_t>(std::max(alignment, usual));
  return posix_memalign(&memory, boundary, std::max(size, size_t{1})) == 0 ? memory : nullptr;
}

void* allocate(size_t size, align_val_t alignment) {
  void* const memory = try_allocate(size, alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

exec_test::allocations exec_test::allocations_so_far() { return so_far; }
std::ptrdiff_t exec_test::blocks_held() { return held; }
void exec_test::fail_allocation_after(std::ptrdiff_t count) { until_failure = count; }

void* operator new(size_t size) { return allocate(size, usual); }
void* operator new(size_t size, align_val_t to) { return allocate(size, to); }
void* operator new(size_t size, const nothrow_t&) noexcept { return try_allocate(size, usual); }
void* operator new(size_t size, align_val_t to, const nothrow_t&) noexcept {
  return try_allocate(size, to);
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, size_t) noexcept { release(memory); }
void operator delete(void* memory, align_val_t) noexcept { release(memory); }
void operator delete(void* memory, size_t, align_val_t) noexcept { release(memory); }
void operator delete(void* memory, const nothrow_t&) noexcept { release(memory); }
void operator delete(void* memory, align_val_t, const nothrow_t&) noexcept { release(memory); }

void* operator new[](size_t size) { return allocate(size, usual); }
void* operator new[](size_t size, align_val_t to) { return allocate(size, to); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return try_allocate(size, usual); }
void* operator new[](size_t size, align_val_t to, const nothrow_t&) noexcept {
  return try_allocate(size, to);
}
void operator delete[](void* memory) noexcept { release(memory); }
void operator delete[](void* memory, size_t) noexcept { release(memory); }
void operator delete[](void* memory, align_val_t) noexcept { release(memory); }
void operator delete[](void* memory, size_t, align_val_t) noexcept { release(memory); }
void operator delete[](void* memory, const nothrow_t&) noexcept { release(memory); }
void operator delete[](void* memory, align_val_t, const nothrow_t&) noexcept { release(memory); }

TEST_CASE("the counter sees every form of operator new") {
  const auto allocate_with = [](auto... form) {
    void* volatile memory = ::operator new(1, form...);
    ::operator delete(memory, form...);
    memory = ::operator new[](2, form...);
    ::operator delete[](memory, form...);
  };
  const exec_test::allocations seen = exec_test::allocations_in([&] {
    allocate_with();
    allocate_with(std::nothrow);
    allocate_with(align_val_t{64});
    allocate_with(align_val_t{64}, std::nothrow);
  });
  CHECK(seen.count == 8);
  CHECK(seen.bytes == 12);
}
