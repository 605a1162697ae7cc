// Rows that move through a buffer: those of a stage's band, or of a stream's block.
#pragma once

#include <cstddef>
#include <cstring>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Which rows of an endless tensor a buffer holds. Each of its `items` has `capacity` rows, of
/// which it uses the first `room`.
struct held_rows {
  /// Moves on to the rows `needed`, and keeps those of them that it holds already. They move to the
  /// front only once there is no room after them. Returns the first that is new.
  index_t advance_to(std::byte* memory, interval needed) {
    const index_t fresh = held.empty() ? needed.begin : max_of(held.end, needed.begin);
    if (fresh == needed.begin) {
      front = fresh;
    } else if (needed.end - front > room) {
      move_to_front(memory, {needed.begin, fresh});
    }
    held = {needed.begin, max_of(needed.end, fresh)};
    return fresh;
  }

  /// Where a row starts, in bytes.
  index_t offset_of(index_t item, index_t row) const {
    return (item * capacity + row - front) * row_bytes;
  }

  index_t items = 0;
  index_t capacity = 0;
  index_t room = 0;
  index_t row_bytes = 0;
  index_t front = 0;  ///< the row at the start of each item
  interval held;

 private:
  void move_to_front(std::byte* memory, interval rows) {
    for (index_t item = 0; rows.begin > front && item < items; ++item) {
      std::memmove(memory + offset_of(item, front), memory + offset_of(item, rows.begin),
                   static_cast<std::size_t>(rows.size() * row_bytes));
    }
    front = rows.begin;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
