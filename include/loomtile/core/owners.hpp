// Small stand-ins for `std::vector` and the smart pointers. Each use of those in a header lengthens
// the build of every file that includes it, even one that never calls that code.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An array whose size never changes, such as one indexed by node or by step.
template <class T>
class table {
 public:
  table() = default;
  LOOMTILE_COMPACT explicit table(int size)
      : items_(new T[static_cast<std::size_t>(size)]()), size_(size) {}
  LOOMTILE_COMPACT table(const table& other) : table(other.size_) {
    for (int index = 0; index < size_; ++index) (*this)[index] = other[index];
  }
  table(table&& other) noexcept
      : items_(std::exchange(other.items_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  table& operator=(const table& other) { return *this = table(other); }
  table& operator=(table&& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~table() { delete[] items_; }

  T& operator[](int index) { return data()[index]; }
  const T& operator[](int index) const { return data()[index]; }
  int size() const { return size_; }
  T* data() { return items_; }
  const T* data() const { return items_; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }

 private:
  T* items_ = nullptr;
  int size_ = 0;
};

/// Owns one object from `new`, or none.
template <class T>
class owned {
 public:
  owned() = default;
  explicit owned(T* object) : object_(object) {}
  owned(owned&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  /// Deletes the old object at once.
  owned& operator=(owned&& other) noexcept {
    owned old(std::move(other));
    std::swap(object_, old.object_);
    return *this;
  }
  LOOMTILE_COMPACT ~owned() { delete object_; }

  explicit operator bool() const { return object_ != nullptr; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }

 private:
  T* object_ = nullptr;
};

/// A constant that its copies share, on any threads. The last of them deletes it.
template <class T>
class shared_constant {
 public:
  shared_constant() = default;
  template <class... Arguments>
  explicit shared_constant(std::in_place_t /*tag*/, const Arguments&... arguments)
      : block_(new block{T(arguments...)}) {}
  shared_constant(const shared_constant& other) noexcept : block_(other.block_) {
    if (block_ != nullptr) ++block_->owners;
  }
  shared_constant(shared_constant&& other) noexcept
      : block_(std::exchange(other.block_, nullptr)) {}
  shared_constant& operator=(shared_constant other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  LOOMTILE_COMPACT ~shared_constant() {
    if (block_ != nullptr && --block_->owners == 0) delete block_;
  }

  explicit operator bool() const { return block_ != nullptr; }
  const T* operator->() const { return &block_->value; }

 private:
  struct block {
    T value;
    std::atomic<int> owners = 1;
  };

  block* block_ = nullptr;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
