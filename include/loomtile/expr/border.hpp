// What lies outside a tensor, for the operators that read there.
#pragma once

#include <cstdint>

#include "loomtile/expr/window.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What a read outside the operand gives.
enum class border_kind : std::uint8_t { constant, edge, reflect, wrap };

/// The index whose element stands at an index `outside` an axis, for a border that is no constant.
LOOMTILE_HOST_DEVICE constexpr index_t border_source(border_kind border, index_t outside,
                                                     index_t extent) {
  if (border == border_kind::edge || extent == 1) return outside < 0 ? 0 : extent - 1;
  const index_t period = border == border_kind::wrap ? extent : 2 * extent - 2;
  const index_t phase = (outside % period + period) % period;
  return phase < extent ? phase : period - phase;
}

/// A pad that only adds rows and columns to an image. A window that reads it can take those for
/// its own padding, and so needs no padded copy.
struct image_border {
  /// `window`, which has no padding, with this as its padding.
  constexpr window_spec around(window_spec window) const {
    if (!is_given) return window;
    window.rows.before = top, window.rows.after = bottom;
    window.columns.before = left, window.columns.after = right;
    return window;
  }

  bool is_given = false;
  border_kind kind = border_kind::constant;
  bool has_constant = false;  ///< in the pad's second operand
  int top = 0;
  int left = 0;
  int bottom = 0;
  int right = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
