// The order in which register tiles cover a box of the output.
#pragma once

#include "loomtile/cpu/tile/box.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A place in the output, with the offsets in bytes of its first input and its first output.
struct tile_position {
  LOOMTILE_INLINE tile_position operator+(const tile_position& other) const {
    return {item + other.item, row + other.row, column + other.column, input + other.input,
            output + other.output};
  }

  index_t item, row, column, input, output;
};

/// The bytes from one item, output row and output column to the next.
struct walk_strides {
  LOOMTILE_INLINE index_t offset(index_t items, index_t rows, index_t columns) const {
    return items * item + rows * row + columns * column;
  }

  index_t item, row, column;
};

/// Every tile is whole, so a micro-kernel has no code for edges. Instead, some outputs are computed
/// twice: a row's last vector overlaps the one before it, and the last tile repeats its last
/// position.
///
/// A tile whose positions are neighbours in one row is *straight*. One that does not fit its row
/// runs on into the next rows and items, unless the walk `stays_in_row` and can move it back.
class tile_walk {
 public:
  /// Call this first, and again whenever the strides change. A position has `width` columns.
  void configure(int mr, index_t width, bool stays_in_row, walk_strides input,
                 walk_strides output) {
    input_ = input;
    output_ = output;
    width_ = width;
    mr_ = mr;
    stays_in_row_ = stays_in_row;
    straight_known_ = 0;
  }

  /// The box must not be empty. Offsets in bytes count from item, row and column 0.
  void start(const pixel_box& box) {
    items_end_ = box.items.end;
    rows_ = {box.rows.begin, box.rows.end};
    columns_ = {box.columns.begin, box.columns.end};
    first_ = {box.items.begin, rows_.begin, columns_.begin, 0, 0};
    stride_ = {};
    last_move_ = never;
  }

  /// Moves to the next tile, or returns false if none is left.
  LOOMTILE_INLINE bool next() {
    if (first_.item + first_.row + first_.column > last_move_) return turn();
    first_ = first_ + stride_;
    return true;
  }

  const tile_position& first() const { return first_; }
  /// The tile's positions, each counted from the first.
  const tile_position* positions() const { return positions_; }
  bool is_straight() const { return positions_ == straight_; }

  /// These two are for a micro-kernel that has no tiles, and so never calls `next`.
  pixel_box box() const { return {{first_.item, items_end_}, rows_, columns_}; }
  LOOMTILE_INLINE tile_position at(index_t item, index_t row, index_t column) const {
    return {item, row, column, input_.offset(item, row, column), output_.offset(item, row, column)};
  }

 private:
  static constexpr index_t never = -max_elements;

  /// Finds a tile that is not just the one before it, moved along one axis.
  LOOMTILE_SHARED bool turn() {
    index_t item = first_.item + stride_.item;
    index_t row = first_.row + stride_.row;
    index_t column = first_.column + stride_.column;
    if (column >= columns_.end) ++row, column = columns_.begin;
    if (row >= rows_.end) ++item, row = rows_.begin;
    if (item >= items_end_) return false;

    const index_t span = mr_ * width_;
    const bool is_straight =
        column + span <= columns_.end || (stays_in_row_ && span <= columns_.size());
    const index_t last_column =
        max_of(columns_.end - (is_straight ? span : width_), columns_.begin);
    first_ = at(item, row, min_of(column, last_column));
    if (!is_straight) return bend(last_column);

    stride_ = at(0, 0, span);
    last_move_ = item + row + last_column - span;
    positions_ = straight_;
    LOOMTILE_PLAIN_LOOP
    for (; straight_known_ < mr_; ++straight_known_)
      straight_[straight_known_] = at(0, 0, straight_known_ * width_);
    return true;
  }

  /// Lists the positions of a tile that runs on.
  LOOMTILE_INLINE bool bend(index_t last_column) {
    tile_position line{};  // from the first position to its column in the current row
    index_t column = first_.column;
    LOOMTILE_PLAIN_LOOP
    for (int m = 0; m < mr_; ++m) {
      bent_[m] = line + at(0, 0, min_of(column, last_column) - first_.column);
      column += width_;
      if (column < columns_.end) continue;
      if (first_.row + line.row + 1 < rows_.end) {
        line = line + at(0, 1, 0);
      } else if (first_.item + line.item + 1 < items_end_) {
        line = line + at(1, 1 - rows_.size(), 0);
      } else {
        continue;
      }
      column = columns_.begin;
    }
    stride_ = line + at(0, 0, column - first_.column);
    // If it takes whole rows of one item, or whole items, so do the tiles after it.
    last_move_ = stride_.column != 0 ? never
                 : stride_.item == 0 ? first_.item + rows_.end - 2 * stride_.row + column
                 : stride_.row == 0  ? items_end_ - 2 * stride_.item + first_.row + column
                                     : never;
    positions_ = bent_;
    return true;
  }

  walk_strides input_;
  walk_strides output_;
  index_t width_;
  int mr_;
  int straight_known_;  ///< how many of `straight_` have been filled in
  bool stays_in_row_;
  index_t items_end_;
  interval rows_;
  interval columns_;
  tile_position first_;
  tile_position stride_;  ///< from this tile to the next
  index_t last_move_;  ///< while item + row + column is at most this, `stride_` gives the next tile
  const tile_position* positions_;
  tile_position straight_[max_tile_vectors];
  tile_position bent_[max_tile_vectors];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
