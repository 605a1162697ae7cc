// The order in which register tiles cover a rectangle of the output.
#pragma once

#include "loomtile/core/extents.hpp"
#include "loomtile/cpu/tile/shape.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A place in the output, with the offsets in bytes of its first input and its first output.
struct tile_position {
  LOOMTILE_INLINE tile_position operator+(const tile_position& other) const {
    return {row + other.row, column + other.column, input + other.input, output + other.output};
  }

  index_t row, column, input, output;
};

/// The bytes from one output row, and from one output column, to the next.
struct walk_strides {
  index_t row, column;
};

/// Every tile is whole, so a micro-kernel has no code for edges. Instead, some outputs are computed
/// twice: a row's last vector overlaps the one before it, and the last tile repeats its last
/// position.
///
/// A tile whose positions are neighbours in one row is *straight*. One that does not fit its row
/// runs on into the next, unless the walk `stays_in_row` and can move it back instead.
class tile_walk {
 public:
  /// Call this first, and again whenever the strides change.
  void configure(const tile_shape& tile, bool stays_in_row, walk_strides input,
                 walk_strides output) {
    input_ = input;
    output_ = output;
    width_ = tile.columns_per_position();
    mr_ = tile.mr;
    stays_in_row_ = stays_in_row;
    straight_known_ = 0;
  }

  /// Neither range may be empty. Offsets in bytes count from the rectangle's first output.
  void start(interval rows, interval columns) {
    rows_ = rows;
    columns_ = columns;
    first_ = {rows.begin, columns.begin, 0, 0};
    stride_ = {};
    last_move_ = never;
  }

  /// Moves to the next tile, or returns false if none is left.
  LOOMTILE_INLINE bool next() {
    if (first_.row + first_.column > last_move_) return turn();
    first_ = first_ + stride_;
    return true;
  }

  const tile_position& first() const { return first_; }
  /// The tile's positions, each counted from the first.
  const tile_position* positions() const { return positions_; }
  bool is_straight() const { return positions_ == straight_; }

 private:
  static constexpr index_t never = -max_elements;

  LOOMTILE_INLINE tile_position down(index_t rows) const {
    return {rows, 0, rows * input_.row, rows * output_.row};
  }
  LOOMTILE_INLINE tile_position across(index_t columns) const {
    return {0, columns, columns * input_.column, columns * output_.column};
  }

  /// Finds a tile that is not just the one before it, moved along a row or down a column.
  LOOMTILE_SHARED bool turn() {
    index_t row = first_.row + stride_.row;
    index_t column = first_.column + stride_.column;
    if (column >= columns_.end) ++row, column = columns_.begin;
    if (row >= rows_.end) return false;

    const index_t span = mr_ * width_;
    const bool is_straight =
        column + span <= columns_.end || (stays_in_row_ && span <= columns_.size());
    const index_t last_column =
        max_of(columns_.end - (is_straight ? span : width_), columns_.begin);
    column = min_of(column, last_column);
    first_ = first_ + down(row - first_.row) + across(column - first_.column);
    if (!is_straight) return bend(last_column);

    stride_ = across(span);
    last_move_ = row + last_column - span;
    positions_ = straight_;
    LOOMTILE_PLAIN_LOOP
    for (; straight_known_ < mr_; ++straight_known_)
      straight_[straight_known_] = across(straight_known_ * width_);
    return true;
  }

  /// Lists the positions of a tile that runs on into the next rows.
  LOOMTILE_INLINE bool bend(index_t last_column) {
    tile_position row_offset{};
    index_t column = first_.column;
    LOOMTILE_PLAIN_LOOP
    for (int m = 0; m < mr_; ++m) {
      bent_[m] = row_offset + across(min_of(column, last_column) - first_.column);
      column += width_;
      if (column < columns_.end || first_.row + row_offset.row + 1 == rows_.end) continue;
      row_offset = row_offset + down(1);
      column = columns_.begin;
    }
    stride_ = row_offset + across(column - first_.column);
    // If it takes whole rows, so do the tiles after it.
    last_move_ = stride_.column == 0 ? rows_.end - 2 * stride_.row + column : never;
    positions_ = bent_;
    return true;
  }

  walk_strides input_;
  walk_strides output_;
  index_t width_;  ///< of a position, in columns
  int mr_;
  int straight_known_;  ///< how many of `straight_` have been filled in
  bool stays_in_row_;
  interval rows_;
  interval columns_;
  tile_position first_;
  tile_position stride_;  ///< from this tile to the next
  index_t last_move_;     ///< while row + column is at most this, `stride_` gives the next tile
  const tile_position* positions_;
  tile_position straight_[max_tile_vectors];
  tile_position bent_[max_tile_vectors];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
