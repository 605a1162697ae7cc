// Boxes of output pixels, and how a driver cuts them into parts that fit its buffers.
#pragma once

#include "loomtile/core/extents.hpp"
#include "loomtile/cpu/tile/shape.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct pixel_extents {
  index_t items, rows, columns;
};

struct pixel_box {
  constexpr bool empty() const { return items.empty() || rows.empty() || columns.empty(); }
  constexpr pixel_extents size() const { return {items.size(), rows.size(), columns.size()}; }

  interval items, rows, columns;
};

/// How many of `total` lines to take at a time, where there is room for `most` and each has `each`
/// positions. Parts are even, and if possible whole tiles, so that nothing is computed twice.
LOOMTILE_SHARED_COMPACT index_t lines_at_once(index_t total, index_t most, index_t each, int mr) {
  if (total <= most) return total;
  if (most <= 1) return 1;
  index_t period = 1;
  while (period * each % mr != 0) ++period;
  const index_t even = ceil_div(total, ceil_div(total, most));
  return period > most ? even : min_of(round_up(even, period), most - most % period);
}

/// Goes through the parts of a box that have at most the given extents, the columns fastest.
class box_parts {
 public:
  /// A last part of fewer than `least_columns` reaches back into the one before it.
  box_parts(const pixel_box& whole, const pixel_extents& size, index_t least_columns = 1)
      : whole_(whole),
        size_(size),
        last_column_(max_of(whole.columns.end - least_columns, whole.columns.begin)),
        next_{whole.items.begin, whole.rows.begin, whole.columns.begin} {}

  /// Gives the next part, or returns false if none is left.
  LOOMTILE_SHARED bool next(pixel_box& part) {
    if (next_.items >= whole_.items.end) return false;
    part = {{next_.items, min_of(next_.items + size_.items, whole_.items.end)},
            {next_.rows, min_of(next_.rows + size_.rows, whole_.rows.end)},
            {min_of(next_.columns, last_column_),
             min_of(next_.columns + size_.columns, whole_.columns.end)}};
    if ((next_.columns += size_.columns) < whole_.columns.end) return true;
    next_.columns = whole_.columns.begin;
    if ((next_.rows += size_.rows) < whole_.rows.end) return true;
    next_.rows = whole_.rows.begin;
    next_.items += size_.items;
    return true;
  }

 private:
  const pixel_box& whole_;
  pixel_extents size_;
  index_t last_column_;
  pixel_extents next_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
