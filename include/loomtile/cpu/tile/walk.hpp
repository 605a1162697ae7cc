// The order in which register tiles cover a rectangle of the output.
#pragma once

#include "loomtile/core/extents.hpp"
#include "loomtile/cpu/tile/shape.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A place in the output, with the offsets in bytes of its first input and its first output.
struct tile_position {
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
  tile_walk(const tile_shape& tile, bool stays_in_row, walk_strides input, walk_strides output)
      : input_(input),
        output_(output),
        width_(tile.columns_per_position()),
        mr_(tile.mr),
        stays_in_row_(stays_in_row),
        stride_(offset_of(0, mr_ * width_)) {
    LOOMTILE_PLAIN_LOOP
    for (int m = 0; m < mr_; ++m) straight_[m] = offset_of(0, m * width_);
  }

  /// Neither range may be empty. Offsets in bytes count from the rectangle's first output.
  void start(interval rows, interval columns) {
    rows_ = rows;
    columns_ = columns;
    resume_ = {rows.begin, columns.begin};
    last_advance_ = never;
    crooked_column_ = never;
  }

  /// Moves to the next tile, or returns false if none is left.
  LOOMTILE_INLINE bool next() {
    if (first_.column > last_advance_) return turn();
    first_.column += stride_.column;
    first_.input += stride_.input;
    first_.output += stride_.output;
    return true;
  }

  const tile_position& first() const { return first_; }
  /// The tile's positions, each counted from the first.
  const tile_position* positions() const { return positions_; }
  bool is_straight() const { return positions_ == straight_; }

 private:
  static constexpr index_t never = -max_elements;

  struct place {
    index_t row, column;
  };

  tile_position offset_of(index_t rows, index_t columns) const {
    return {rows, columns, rows * input_.row + columns * input_.column,
            rows * output_.row + columns * output_.column};
  }

  tile_position position_at(index_t row, index_t column) const {
    const tile_position offset = offset_of(row - rows_.begin, column - columns_.begin);
    return {row, column, offset.input, offset.output};
  }

  /// Finds a tile that is not just the one before, moved along its row.
  LOOMTILE_SHARED bool turn() {
    auto [row, column] = resume_;
    if (last_advance_ != never) column = first_.column + stride_.column;
    if (column >= columns_.end) ++row, column = columns_.begin;
    if (row >= rows_.end) return false;

    const index_t last_straight = columns_.end - stride_.column;
    if (column <= last_straight || (stays_in_row_ && last_straight >= columns_.begin)) {
      first_ = position_at(row, min_of(column, last_straight));
      positions_ = straight_;
      last_advance_ = last_straight - stride_.column;
      resume_.row = row;
      return true;
    }

    const index_t last_column = max_of(columns_.end - width_, columns_.begin);
    first_ = position_at(row, min_of(column, last_column));
    positions_ = crooked_;
    last_advance_ = never;
    // Tiles that start in the same column are alike, unless the rows end first.
    if (column != crooked_column_ || row + crooked_span_.row >= rows_.end) {
      crooked_column_ = column;
      index_t down = 0;
      LOOMTILE_PLAIN_LOOP
      for (int m = 0; m < mr_; ++m) {
        crooked_[m] = offset_of(down, min_of(column, last_column) - first_.column);
        column += width_;
        if (column >= columns_.end && row + down + 1 < rows_.end) ++down, column = columns_.begin;
      }
      crooked_span_ = {down, column};
    }
    resume_ = {row + crooked_span_.row, crooked_span_.column};
    return true;
  }

  walk_strides input_;
  walk_strides output_;
  index_t width_;  ///< of a position, in columns
  int mr_;
  bool stays_in_row_;
  tile_position stride_;  ///< from one straight tile to the next
  interval rows_;
  interval columns_;
  tile_position first_{};
  index_t last_advance_;    ///< the last column from which a straight tile can move along its row
  place resume_;            ///< where the next tile starts; only its row if this one is straight
  index_t crooked_column_;  ///< at which the tile in `crooked_` starts
  place crooked_span_;      ///< the rows that it goes down, and the column after it
  const tile_position* positions_;
  tile_position straight_[max_tile_vectors];
  tile_position crooked_[max_tile_vectors];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
