// The order in which the Winograd core takes the patches of a box of the output.
#pragma once

#include "loomtile/cpu/tile/box.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Neighbouring patches in one row, by their first output after the pool.
struct patch_run {
  index_t item, row, column;
  index_t count;
};

/// The point at infinity serves only a patch's last row or column, so patches that overhang the
/// box can do without it. If the walk `sorts` them, those that need it come together:
///
///   1 1 1 0     0 and 1 have their last row
///   1 1 1 0     1 and 2 have their last column
///   2 2 2 3
class patch_walk {
 public:
  LOOMTILE_COMPACT patch_walk(const pixel_box& box, index_t patch_rows, index_t patch_columns,
                              bool sorts)
      : patch_rows_(patch_rows), patch_columns_(patch_columns) {
    const auto& [items, rows, columns] = box;
    const index_t bottom = rows.end - (sorts ? rows.size() % patch_rows : 0);
    const index_t right = columns.end - (sorts ? columns.size() % patch_columns : 0);
    for (int kind = 0; kind < kinds; ++kind) {
      pixel_box& own = boxes_[kind] = box;
      (kind < 2 ? own.rows.end : own.rows.begin) = bottom;
      (kind == 1 || kind == 2 ? own.columns.end : own.columns.begin) = right;
      ends_[kind] =
          (kind == 0 ? 0 : ends_[kind - 1]) + items.size() * ceil_div(own.rows.size(), patch_rows) *
                                                  ceil_div(own.columns.size(), patch_columns);
    }
  }

  /// Where the walk has got to. It starts before the first patch.
  struct cursor {
    patch_run run{};
    int kind = -1;
  };

  /// The patches that must have their last row, their last column, both or neither.
  interval having(bool last_row, bool last_column) const {
    return {last_column ? ends_[0] : 0, ends_[last_row ? 1 : last_column ? 2 : 3]};
  }

  /// Moves on to the next run, of at most `most` patches. There must be one.
  LOOMTILE_PLAIN_FUNCTION const patch_run& next(cursor& at, index_t most) const {
    patch_run& run = at.run;
    if (at.kind < 0 || !moves_within(boxes_[at.kind], run)) {
      while (boxes_[++at.kind].empty()) {
      }
      const pixel_box& box = boxes_[at.kind];
      run = {box.items.begin, box.rows.begin, box.columns.begin, 0};
    }
    run.count = min_of(most, ceil_div(boxes_[at.kind].columns.end - run.column, patch_columns_));
    return run;
  }

 private:
  static constexpr int kinds = 4;

  bool moves_within(const pixel_box& box, patch_run& run) const {
    if ((run.column += run.count * patch_columns_) < box.columns.end) return true;
    run.column = box.columns.begin;
    if ((run.row += patch_rows_) < box.rows.end) return true;
    run.row = box.rows.begin;
    return ++run.item < box.items.end;
  }

  index_t patch_rows_;
  index_t patch_columns_;
  pixel_box boxes_[kinds];
  index_t ends_[kinds];  ///< the patches of each kind and the earlier ones
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
