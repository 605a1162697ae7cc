// The driver of a linear resize, which it does an axis at a time.
//
// The last axis that is resized holds the *columns*. The other resized axes choose a *row*, which
// has the columns and all axes that are not resized. Rows are cut into blocks that fit the
// first-level cache. The driver resizes the columns of each input row that is needed, keeps the
// last two such rows, and blends those into the output. That is the order of the definition, so
// integers round in the same way.
#pragma once

#include <utility>

#include "loomtile/cpu/map/resize_columns.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class resize_driver {
 public:
  static index_t scratch_bytes(const step_call& call) {
    const index_t levels = max_of(call.output().shape.rank() - 2, 0);
    return (first_level_buffer + 2 * levels) * buffer_floats * index_t{sizeof(float)};
  }

  LOOMTILE_SHARED_COMPACT static void run(const resize_config& config, const step_call& call) {
    const box wanted = box_of(call);
    if (element_count(wanted.shape) > 0) resize_driver(config, call).cut_blocks(wanted);
  }

 private:
  static constexpr index_t block_floats = 2048;
  /// Buffers are a little apart, so that they do not compete for the same sets of the cache.
  static constexpr index_t buffer_floats = block_floats + 80;
  /// Two buffers hold the rows that are kept, and two serve the columns. Then come two for each
  /// axis of rows but the last.
  static constexpr int first_level_buffer = 4;

  /// The rows that an output lies between.
  struct neighbours {
    float* below;
    float* above;
    float fraction;
  };

  LOOMTILE_COMPACT resize_driver(const resize_config& config, const step_call& call)
      : map_(call.access(0)),
        scratch_(reinterpret_cast<float*>(call.scratch)),
        columns_(config, call, buffer(2), buffer_floats),
        outputs_(*config.write),
        nest_(outputs_),
        rank_(map_.result.rank()) {
    outputs_.bind_step(call);
    column_term_ = {.axis = rank_ - 1, .resample = &stay};
    for (const index_term& term : map_) {
      if (term.kind != term_kind::resampled || is_idle(term)) continue;
      if (column_term_.kind == term_kind::resampled) row_terms_[row_axes_++] = column_term_;
      column_term_ = term;
    }
    if (row_axes_ == 0) return;
    const int axis = row_terms_[row_axes_ - 1].axis;
    rows_ahead_ = max_of((2 * map_.operand[axis] / map_.result[axis] + 1) / 2, 2);
  }

  static resampled_place stay(index_t output, index_t /*inputs*/, index_t /*outputs*/) {
    return {output};
  }

  LOOMTILE_NOINLINE resampled_place locate(const index_term& term, index_t output) const {
    return term.resample(output, map_.operand[term.axis], map_.result[term.axis]);
  }

  /// Whether each output is the input at its own index. Places are linear but for their ends.
  LOOMTILE_COMPACT bool is_idle(const index_term& term) const {
    const index_t last = map_.result[term.axis] - 1;
    for (const index_t output : {index_t{0}, min_of(1, last), max_of(last - 1, 0), last}) {
      const resampled_place place = locate(term, output);
      if (place.index != output || place.fraction != 0) return false;
    }
    return true;
  }

  float* buffer(int number) const { return scratch_ + number * buffer_floats; }

  /// A block has enough of the output's nearest elements to transpose, and then grows along the
  /// input's nearest.
  LOOMTILE_COMPACT extents block_for(const extents& row) const {
    const int* const order = columns_.order();
    extents block = row;
    int nearest = order[0];
    for (int axis = 0; axis < rank_; ++axis) {
      block[axis] = 1;
      if (row[axis] > 1 && magnitude_of(outputs_.strides[0][axis]) == 1) nearest = axis;
    }
    const auto grow = [&](int axis, index_t most) {
      if (axis == column_term_.axis)
        most = min_of(most, table_buffer::room_for(map_.operand[axis]));
      block[axis] = ceil_div(row[axis], ceil_div(row[axis], most));
    };
    grow(nearest, 16);
    for (int place = 0; place < rank_; ++place)
      grow(order[place], block_floats * block[order[place]] / element_count(block));
    return block;
  }

  LOOMTILE_COMPACT void cut_blocks(const box& wanted) {
    extents row = wanted.shape;
    extents rows = row;
    for (int axis = 0; axis < rank_; ++axis) rows[axis] = 1;
    for (int level = 0; level < row_axes_; ++level)
      std::swap(row[row_terms_[level].axis], rows[row_terms_[level].axis]);
    const extents block = block_for(row);
    extents blocks = row;
    for (int axis = 0; axis < rank_; ++axis) blocks[axis] = ceil_div(row[axis], block[axis]);

    const int along = column_term_.axis;
    blocks[along] = 1;
    for (index_t column = 0; column < row[along]; column += block[along]) {
      columns_.take_columns(map_, column_term_, wanted.origin[along] + column,
                            min_of(block[along], row[along] - column));
      extents prepared;
      for_each_position(blocks, [&](const position& number) {
        box part = wanted;
        for (int axis = 0; axis < rank_; ++axis) {
          const index_t start = axis == along ? column : number[axis] * block[axis];
          part.origin[axis] += start;
          part.shape[axis] = min_of(block[axis], row[axis] - start);
        }
        if (std::exchange(prepared, part.shape) != part.shape) prepare(part.shape);
        resize_block(part.origin, rows);
      });
    }
  }

  LOOMTILE_COMPACT void prepare(const extents& shape) {
    layout_ = &columns_.take_shape(shape);
    columns_.clear_spare_lanes(buffer(0));
    columns_.clear_spare_lanes(buffer(1));
    const int source = outputs_.program.first_source;
    outputs_.bind(source, layout_->tensor);
    outputs_.bind(source + 1, layout_->tensor);
    outputs_.bind(source + 2, {&row_fraction_, {}, {}});
    map_turns turns[max_rank];
    for (int axis = 0; axis < rank_; ++axis) turns[axis] = turns_along(axis, shape[axis]);
    nest_.prepare(turns, rank_);
  }

  LOOMTILE_KERNEL void resize_block(const position& origin, const extents& rows) {
    kept_[0] = kept_[1] = -1;
    const int source = outputs_.program.first_source;
    input_ = origin;
    position at;
    for_each_position(rows, [&](const position& row) LOOMTILE_INLINE {
      for (int axis = 0; axis < rank_; ++axis) at[axis] = origin[axis] + row[axis];
      const neighbours pair =
          row_axes_ > 0 ? rows_around(0, at) : neighbours{input_row(), buffer(0), 0};
      outputs_.data[source] = layout_->origin_in(pair.below);
      outputs_.data[source + 1] = layout_->origin_in(pair.above);
      row_fraction_ = pair.fraction;
      nest_.run(at, {});
    });
  }

  /// For the output at `at`, along the axis of rows `level`.
  LOOMTILE_KERNEL neighbours rows_around(int level, const position& at) {
    const index_term& term = row_terms_[level];
    const resampled_place place = locate(term, at[term.axis]);
    float* rows[2]{};
    for (int side = 0; side < (place.fraction == 0 ? 1 : 2); ++side) {
      input_[term.axis] = place.index + side;
      if (level + 1 == row_axes_) {
        rows[side] = input_row();
      } else {
        neighbours inner = rows_around(level + 1, at);
        rows[side] = buffer(first_level_buffer + 2 * level + side);
        columns_.blend(rows[side], inner.below, inner.above, &inner.fraction, true);
      }
    }
    return {rows[0], rows[place.fraction == 0 ? 0 : 1], place.fraction};
  }

  /// The row at `input_`, with its columns resized. Even rows are kept in one buffer, and odd rows
  /// in the other.
  LOOMTILE_NOINLINE float* input_row() {
    index_t number = 0;
    for (int level = 0; level < row_axes_; ++level)
      number = number * map_.operand[row_terms_[level].axis] + input_[row_terms_[level].axis];
    const auto slot = static_cast<int>(number & 1);
    if (std::exchange(kept_[slot], number) != number) {
      const int axis = row_terms_[max_of(row_axes_ - 1, 0)].axis;
      const bool has_more = input_[axis] + rows_ahead_ < map_.operand[axis];
      columns_.resize(input_, buffer(slot), axis, has_more ? rows_ahead_ : 0);
    }
    return buffer(slot);
  }

  access_map map_;
  float* scratch_;
  column_resizer columns_;
  map_operands outputs_;
  map_nest nest_;
  int rank_;
  index_term column_term_;
  index_term row_terms_[max_rank];
  int row_axes_ = 0;
  const block_layout* layout_ = nullptr;
  float row_fraction_ = 0;
  position input_;
  index_t rows_ahead_ = 0;  ///< from an input row to one that is needed soon
  index_t kept_[2]{};       ///< the numbers of the rows in the first two buffers
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
