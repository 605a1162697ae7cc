// A tensor as a caller might hold it: at any strides, among poison, and against a guard page. Its
// element type is a run-time value, so code that uses it is compiled once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "loomtile/core/tensor.hpp"
#include "loomtile/core/tensor_ref.hpp"
#include "loomtile/core/view.hpp"
#include "support/guarded_buffer.hpp"

namespace support {

namespace lt = loomtile;

enum class layout : std::uint8_t {
  dense,
  pitched,        ///< a gap after each row
  region,         ///< a gap after every axis, as in a part of a larger tensor
  bottom_up,      ///< rows are dense, and every other stride is negative
  reversed,       ///< every stride is negative
  channels_last,  ///< axis 1 varies fastest
  every_second,   ///< a gap after each element
  transposed,     ///< the first axis varies fastest, and the last slowest
};

constexpr std::string_view name_of(layout order) {
  constexpr std::string_view names[] = {"dense",    "pitched",       "region",       "bottom_up",
                                        "reversed", "channels_last", "every_second", "transposed"};
  return names[static_cast<int>(order)];
}

inline lt::strides strides_for(const lt::extents& shape, layout order) {
  lt::strides steps = lt::detail::row_major(shape);
  const int last = shape.rank() - 1;
  const bool interleaves = order == layout::channels_last && last >= 1;
  lt::index_t step = order == layout::every_second ? 2 : 1;
  const auto lay = [&](int axis) {
    const bool backwards = order == layout::reversed || (order == layout::bottom_up && axis < last);
    const bool gap = order == layout::region || (order == layout::pitched && axis == last);
    steps[axis] = backwards ? -step : step;
    step *= shape[axis] + (gap ? 3 : 0);
  };
  if (interleaves) lay(1);
  for (int axis = last; axis >= 0; --axis) {
    if (!interleaves || axis != 1) lay(order == layout::transposed ? last - axis : axis);
  }
  return steps;
}

/// Calls `visit` with a zero of the element type.
inline void with_element(lt::detail::dtype type, auto visit) {
  using enum lt::detail::dtype;
  if (type == f32) visit(lt::f32{});
  if (type == u8) visit(lt::u8{});
  if (type == i8) visit(lt::i8{});
  if (type == u16) visit(lt::u16{});
  if (type == i16) visit(lt::i16{});
  if (type == i32) visit(lt::i32{});
  if (type == i64) visit(lt::i64{});
  if (type == f16) visit(lt::f16{});
  if (type == bf16) visit(lt::bf16{});
  if (type == boolean) visit(bool{});
}

/// As floats these bytes are NaN, which spoils every result that a stray read reaches.
inline constexpr std::byte input_poison{0xFF};
/// As floats these are 1.3e36. NaN would hide an unwritten element where NaN is expected.
inline constexpr std::byte output_poison{0x7B};

class placed_tensor {
 public:
  /// The elements start as poison too.
  placed_tensor(lt::detail::dtype type, const lt::extents& shape, layout order, guard side,
                std::byte poison)
      : type_(type),
        shape_(shape),
        steps_(strides_for(shape, order)),
        buffer_(bytes_of(reach(-1) + reach(1) + (is_empty() ? 0 : 1)), side),
        origin_(buffer_.data() + bytes_of(reach(-1))),
        poison_(poison) {
    std::memset(buffer_.pages().data(), static_cast<int>(poison), buffer_.pages().size());
    lt::detail::for_each_position(shape, [&](const lt::detail::position& at) {
      lt::index_t offset = 0;
      for (int axis = 0; axis < shape.rank(); ++axis) offset += at[axis] * steps_[axis];
      cells_.push_back(origin_ + offset * size_of(type));
    });
  }

  template <class T>
  lt::tensor_view<T> view() const {
    return lt::view(reinterpret_cast<T*>(origin_), shape_, steps_);
  }

  /// The same elements in the `mirror`, or without one in place.
  template <class T>
  auto device_view() const {
    std::byte* origin = mirror == nullptr ? origin_ : mirror + (origin_ - pages().data());
    return lt::device_view(reinterpret_cast<T*>(origin), shape_, steps_);
  }

  std::span<std::byte> pages() const { return buffer_.pages(); }

  /// Doubles hold every float, and every integer that a test makes.
  void assign(const lt::tensor<double>& values) {
    with_element(type_, [&]<class T>(T /*zero*/) {
      for (std::size_t i = 0; i < cells_.size(); ++i)
        *reinterpret_cast<T*>(cells_[i]) = static_cast<T>(
            static_cast<std::conditional_t<lt::detail::half_float<T>, float, T>>(values[i]));
    });
  }

  lt::tensor<double> values() const {
    lt::tensor<double> result(shape_);
    with_element(type_, [&]<class T>(T /*zero*/) {
      for (std::size_t i = 0; i < cells_.size(); ++i)
        result[i] = static_cast<double>(*reinterpret_cast<const T*>(cells_[i]));
    });
    return result;
  }

  /// Whether every byte between and around the elements is still poison.
  bool surroundings_are_untouched() const {
    const std::span<std::byte> pages = buffer_.pages();
    std::vector<std::byte> expected(pages.size(), poison_);
    for (const std::byte* cell : cells_)
      std::memcpy(expected.data() + (cell - pages.data()), cell, bytes_of(1));
    return std::memcmp(expected.data(), pages.data(), pages.size()) == 0;
  }

  mutable std::byte* mirror = nullptr;  ///< a copy of `pages` in a device's memory

 private:
  bool is_empty() const { return lt::detail::element_count(shape_) == 0; }
  std::size_t bytes_of(lt::index_t count) const {
    return static_cast<std::size_t>(count * size_of(type_));
  }

  /// How many elements the view reaches from its origin, upward (1) or downward (-1).
  lt::index_t reach(int direction) const {
    lt::index_t sum = 0;
    for (int axis = 0; axis < shape_.rank() && !is_empty(); ++axis)
      sum += lt::detail::max_of(0, direction * steps_[axis]) * (shape_[axis] - 1);
    return sum;
  }

  lt::detail::dtype type_;
  lt::extents shape_;
  lt::strides steps_;
  guarded_buffer buffer_;
  std::byte* origin_;
  std::byte poison_;
  std::vector<std::byte*> cells_;  ///< last axis fastest
};

inline placed_tensor placed_input(lt::detail::dtype type, const lt::tensor<double>& values,
                                  layout order = layout::dense, guard side = guard::after) {
  placed_tensor placed(type, values.extents(), order, side, input_poison);
  placed.assign(values);
  return placed;
}

}  // namespace support
