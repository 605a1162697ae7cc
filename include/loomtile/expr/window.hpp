// The footprint of a windowed operator: which input rows and columns an output needs.
#pragma once

#include <cstdint>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/message.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

enum class padding_mode : std::uint8_t { given, same_upper, same_lower };

/// A window's movement along one axis.
struct slide {
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int before = 0;  ///< padding
  int after = 0;

  /// The distance from a window's first element to just past its last.
  LOOMTILE_HOST_DEVICE constexpr index_t reach() const { return index_t{size - 1} * dilation + 1; }
  /// The length of input, with padding, that `count` consecutive windows cover.
  LOOMTILE_HOST_DEVICE constexpr index_t span(index_t count) const {
    return (count - 1) * stride + reach();
  }
  /// The inverse of `span`: how many whole windows fit in `length`.
  LOOMTILE_HOST_DEVICE constexpr index_t windows_in(index_t length) const {
    return length < reach() ? 0 : (length - reach()) / stride + 1;
  }
  friend constexpr bool operator==(const slide&, const slide&) = default;
};

/// A slide over an axis of known extent, with its padding worked out.
struct placed_slide : slide {
  index_t extent = 0;
  index_t count = 0;  ///< of windows; below 1 if none fits

  /// The input index of element `tap` of window `window`. Outside [0, extent) is padding.
  LOOMTILE_HOST_DEVICE constexpr index_t input_at(index_t window, index_t tap) const {
    return window * stride - before + tap * dilation;
  }
  LOOMTILE_HOST_DEVICE constexpr bool inside(index_t input) const {
    return input >= 0 && input < extent;
  }
  /// The inputs that a range of windows covers. It includes any padding that they meet.
  constexpr interval inputs_for(interval windows) const {
    const index_t first = input_at(windows.begin, 0);
    return {first, first + span(windows.size())};
  }
};

/// A window over height and width.
struct window_spec {
  slide rows;
  slide columns;
  padding_mode mode = padding_mode::given;
  bool ceil = false;

  LOOMTILE_HOST_DEVICE constexpr placed_slide over_rows(index_t height) const {
    return place(rows, height);
  }
  LOOMTILE_HOST_DEVICE constexpr placed_slide over_columns(index_t width) const {
    return place(columns, width);
  }

  /// Whether each output reads just the input's pixel at its own place.
  constexpr bool is_pointwise() const {
    const auto is_one = [](const slide& axis) {
      return axis.size == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
    };
    return is_one(rows) && is_one(columns);
  }
  /// Whether `same_upper` or `same_lower` decides the padding, in place of `before` and `after`.
  constexpr bool pads_to_same() const { return mode != padding_mode::given; }
  /// Whether any window may reach past the image.
  constexpr bool has_padding() const {
    return pads_to_same() || ceil || rows.before != 0 || rows.after != 0 || columns.before != 0 ||
           columns.after != 0;
  }
  constexpr bool is_dilated() const { return rows.dilation != 1 || columns.dilation != 1; }

  friend constexpr bool operator==(const window_spec&, const window_spec&) = default;

  /// Adds the options that differ from the defaults, each after a comma.
  constexpr void describe(message& text) const {
    if (rows.stride != 1 || columns.stride != 1) {
      text.add({", stride<", rows.stride, ", ", columns.stride, ">"});
    }
    if (is_dilated()) {
      text.add({", dilation<", rows.dilation, ", ", columns.dilation, ">"});
    }
    if (rows.before != 0 || columns.before != 0 || rows.after != 0 || columns.after != 0) {
      text.add({", padding<", rows.before, ", ", columns.before, ", ", rows.after, ", ",
                columns.after, ">"});
    }
    if (mode == padding_mode::same_upper) text.add({", same_upper"});
    if (mode == padding_mode::same_lower) text.add({", same_lower"});
    if (ceil) text.add({", ceil_mode"});
  }

  /// `axis` is its `rows` or its `columns`.
  LOOMTILE_HOST_DEVICE constexpr placed_slide place(const slide& axis, index_t extent) const {
    placed_slide placed{axis, extent, dyn};
    if (extent == dyn) return placed;
    if (mode != padding_mode::given) {
      placed.count = ceil_div(extent, axis.stride);
      const auto total = static_cast<int>(max_of(0, axis.span(placed.count) - extent));
      placed.before = mode == padding_mode::same_upper ? total / 2 : total - total / 2;
      placed.after = total - placed.before;
      return placed;
    }
    const index_t padded = extent + axis.before + axis.after + (ceil ? axis.stride - 1 : 0);
    placed.count = extent == 0 ? 0 : axis.windows_in(padded);
    // Rounding up must not add a window that starts past the image.
    if (ceil && placed.count > 0 && placed.input_at(placed.count - 1, 0) >= extent) --placed.count;
    return placed;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
