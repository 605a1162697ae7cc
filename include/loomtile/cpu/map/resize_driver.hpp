// The driver of a linear resize, which it does an axis at a time.
//
// The last axis that is resized holds the *columns*. The other resized axes choose a *row*, which
// has the columns and all axes that are not resized. Rows are cut into blocks that fit the
// first-level cache. For a block of each input row that is needed, the driver picks every column's
// two neighbours as floats, and blends them. It keeps the last two such rows, and blends those into
// the output. That is the order of the definition, so integers round in the same way.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/cpu/map/nest.hpp"
#include "loomtile/cpu/map/tables.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct resize_config {
  const map_program* read;   ///< picks inputs, as floats
  map_function blend;        ///< of the tensors: the result, two values, and the fraction
  const map_program* write;  ///< blends those three sources, and applies the epilogue
  bool has_prologue;
};

class resize_driver {
 public:
  static constexpr index_t block_floats = 2048;

  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const step_call& call) {
    const int rank = call.output().shape.rank();
    return (first_level_buffer + 2 * max_of(rank - 2, 0)) * buffer_floats * index_t{sizeof(float)};
  }

  LOOMTILE_SHARED_COMPACT static void run(const resize_config& config, const step_call& call) {
    const box wanted = box_of(call);
    if (element_count(wanted.shape) == 0) return;
    resize_driver driver(config, call);
    driver.cut_blocks(wanted);
  }

 private:
  /// Buffers are a little apart, so that they do not compete for the same sets of the cache.
  static constexpr index_t buffer_floats = block_floats + 80;
  /// The two rows that are kept come first. Each further resized axis has two from the last on.
  static constexpr int right_buffer = 2;
  static constexpr int fraction_buffer = 3;
  static constexpr int first_level_buffer = 4;

  LOOMTILE_COMPACT resize_driver(const resize_config& config, const step_call& call)
      : config_(config),
        map_(call.access(0)),
        scratch_(reinterpret_cast<float*>(call.scratch)),
        inputs_(*config.read),
        outputs_(*config.write),
        reading_(inputs_),
        writing_(outputs_),
        rank_(map_.result.rank()) {
    inputs_.bind_sources(call, config.has_prologue);
    outputs_.bind_step(call);
    for (const index_term& term : map_) {
      if (term.kind != term_kind::resampled || is_idle(term)) continue;
      if (columns_.resample != &stay) row_terms_[row_axes_++] = columns_;
      columns_ = term;
    }
    if (columns_.resample == &stay) columns_.axis = rank_ - 1;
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

  /// Sorts the axes by the strides of the source that moves with most of them.
  LOOMTILE_COMPACT void order_axes() {
    int most = -1;
    for (int place = 1; place < config_.read->count; ++place) {
      int moving = 0;
      for (const index_t stride : inputs_.strides[place]) moving += stride != 0 ? 1 : 0;
      if (moving > most) most = moving, input_strides_ = inputs_.strides[place];
    }
    const auto distance = [&](int axis) { return magnitude_of(input_strides_[axis]); };
    for (int axis = 0; axis < rank_; ++axis) {
      int place = axis;
      for (; place > 0 && distance(order_[place - 1]) >= distance(axis); --place)
        order_[place] = order_[place - 1];
      order_[place] = axis;
    }
  }

  /// A block has enough of the output's nearest elements to transpose, and then grows along the
  /// input's nearest.
  LOOMTILE_COMPACT extents block_for(const extents& row) const {
    extents block = row;
    int nearest = order_[0];
    for (int axis = 0; axis < rank_; ++axis) {
      block[axis] = 1;
      if (row[axis] > 1 && magnitude_of(outputs_.strides[0][axis]) == 1) nearest = axis;
    }
    const auto grow = [&](int axis, index_t most) {
      if (axis == columns_.axis) most = min_of(most, table_buffer::room_for(map_.operand[axis]));
      block[axis] = ceil_div(row[axis], ceil_div(row[axis], most));
    };
    grow(nearest, 16);
    for (int place = 0; place < rank_; ++place)
      grow(order_[place], block_floats * block[order_[place]] / element_count(block));
    return block;
  }

  LOOMTILE_COMPACT void cut_blocks(const box& wanted) {
    order_axes();
    extents row = wanted.shape;
    extents rows = row;
    for (int axis = 0; axis < rank_; ++axis) rows[axis] = 1;
    for (int level = 0; level < row_axes_; ++level)
      std::swap(row[row_terms_[level].axis], rows[row_terms_[level].axis]);
    const extents block = block_for(row);
    extents blocks = row;
    for (int axis = 0; axis < rank_; ++axis) blocks[axis] = ceil_div(row[axis], block[axis]);

    const int along = columns_.axis;
    blocks[along] = 1;
    for (index_t column = 0; column < row[along]; column += block[along]) {
      make_tables(wanted.origin[along] + column, min_of(block[along], row[along] - column));
      shape_ = {};
      for_each_position(blocks, [&](const position& number) {
        box part = wanted;
        for (int axis = 0; axis < rank_; ++axis) {
          const index_t start = axis == along ? column : number[axis] * block[axis];
          part.origin[axis] += start;
          part.shape[axis] = min_of(block[axis], row[axis] - start);
        }
        if (part.shape != shape_) prepare(part.shape);
        resize_block(part.origin, rows);
      });
    }
  }

  /// A column that lies on an input has that as both its neighbours.
  LOOMTILE_COMPACT void make_tables(index_t first, index_t count) {
    const int axis = columns_.axis;
    left_.resample(columns_.resample, map_.operand[axis], map_.result[axis], first, count,
                   fractions_);
    right_.table = {right_.indices, 0, 0};
    for (index_t i = 0; i < count; ++i) {
      right_.indices[i] = left_.indices[i] + (fractions_[i] != 0 ? 1 : 0);
      right_.table.largest = static_cast<i32>(max_of(right_.table.largest, right_.indices[i]));
    }
  }

  /// A buffer holds a block densely, with its axes in the order and direction of the input's.
  LOOMTILE_COMPACT void prepare(const extents& shape) {
    shape_ = shape;
    tensor_ref dense{nullptr, shape, strides::zeros(rank_)};
    map_turns turns[max_rank];
    index_t size = 1;
    start_ = 0;
    for (int place = 0; place < rank_; ++place) {
      const int axis = order_[place];
      const bool is_reversed = input_strides_[axis] < 0 && axis != columns_.axis;
      dense.strides[axis] = is_reversed ? -size : size;
      if (is_reversed) start_ += (shape[axis] - 1) * size;
      size *= shape[axis];
      turns[axis] = turns_along(axis, shape[axis]);
    }
    const int source = config_.write->first_source;
    outputs_.bind(source, dense);
    outputs_.bind(source + 1, dense);
    outputs_.bind(source + 2, {&row_fraction_, {}, {}});
    writing_.prepare(turns, rank_);
    inputs_.bind(0, dense);
    turns[columns_.axis].table = &table_;
    reading_.prepare(turns, rank_);

    // Blends take whole vectors, whose spare lanes hold zeros.
    length_ = round_up(size, config_.read->lanes);
    for (int number = 0; number < first_level_buffer; ++number) {
      std::memset(buffer(number) + size, 0,
                  static_cast<std::size_t>(length_ - size) * sizeof(float));
    }
    const index_t repeats = dense.strides[columns_.axis];
    const index_t columns = shape[columns_.axis];
    for (index_t done = 0; done < size; done += repeats * columns) {
      matrix_copy_of<float>({buffer(fraction_buffer) + done, repeats, 1}, {fractions_, 1, 0},
                            columns, repeats);
    }
  }

  void blend(float* to, float* below, float* above, float* fractions, bool is_uniform) const {
    const auto cursor = [](float* first, bool uniform) {
      return map_cursor{reinterpret_cast<std::byte*>(first), 0, uniform};
    };
    const map_cursor tensors[] = {cursor(to, false), cursor(below, false), cursor(above, false),
                                  cursor(fractions, is_uniform)};
    config_.blend(tensors, 1, length_);
  }

  /// The input row at `source`, with its columns resized.
  LOOMTILE_KERNEL float* input_row(const position& source) {
    const index_t own = row_axes_ == 0 ? 0 : source[row_terms_[row_axes_ - 1].axis];
    const int slot = static_cast<int>(own % 2);
    index_t number = 0;
    for (int level = 0; level < row_axes_; ++level)
      number = number * map_.operand[row_terms_[level].axis] + source[row_terms_[level].axis];
    if (std::exchange(held_[slot], number) == number) return buffer(slot);
    for (const bool is_right : {false, true}) {
      table_ = (is_right ? right_ : left_).table;
      inputs_.data[0] = bytes_at(buffer(is_right ? right_buffer : slot));
      reading_.run({}, source);
    }
    blend(buffer(slot), buffer(slot), buffer(right_buffer), buffer(fraction_buffer), false);
    return buffer(slot);
  }

  struct neighbours {
    float* below;
    float* above;
    float fraction;
  };

  /// The two rows that the output at `at` lies between, along the row axis `level`.
  LOOMTILE_KERNEL neighbours rows_around(int level, const position& at, position source) {
    const index_term& term = row_terms_[level];
    const resampled_place place = locate(term, at[term.axis]);
    float* rows[2]{};
    for (int side = 0; side < (place.fraction == 0 ? 1 : 2); ++side) {
      source[term.axis] = place.index + side;
      if (level + 1 == row_axes_) {
        rows[side] = input_row(source);
      } else {
        neighbours inner = rows_around(level + 1, at, source);
        rows[side] = buffer(first_level_buffer + 2 * level + side);
        blend(rows[side], inner.below, inner.above, &inner.fraction, true);
      }
    }
    return {rows[0], rows[place.fraction == 0 ? 0 : 1], place.fraction};
  }

  std::byte* bytes_at(float* block) const { return reinterpret_cast<std::byte*>(block + start_); }

  LOOMTILE_KERNEL void resize_block(const position& origin, const extents& rows) {
    held_[0] = held_[1] = -1;
    position source = origin;
    source[columns_.axis] = left_.base;
    for_each_position(rows, [&](position at) {
      for (int axis = 0; axis < rank_; ++axis) at[axis] += origin[axis];
      const neighbours pair =
          row_axes_ > 0 ? rows_around(0, at, source) : neighbours{input_row(source), buffer(0), 0};
      outputs_.data[config_.write->first_source] = bytes_at(pair.below);
      outputs_.data[config_.write->first_source + 1] = bytes_at(pair.above);
      row_fraction_ = pair.fraction;
      writing_.run(at, {});
    });
  }

  const resize_config& config_;
  access_map map_;
  float* scratch_;
  map_operands inputs_;
  map_operands outputs_;
  map_nest reading_;
  map_nest writing_;
  int rank_;
  index_term columns_{.resample = &stay};
  index_term row_terms_[max_rank];
  int row_axes_ = 0;
  const index_t* input_strides_ = inputs_.strides[0];
  int order_[max_rank]{};  ///< the axes, from the input's nearest elements

  table_buffer left_;
  table_buffer right_;
  float fractions_[table_buffer::capacity];
  index_table table_{};  ///< the one that is being read by
  float row_fraction_ = 0;

  extents shape_;       ///< of the block that the nests are prepared for
  index_t start_ = 0;   ///< where its first element lies in a buffer
  index_t length_ = 0;  ///< of a buffer, in whole vectors
  index_t held_[2]{};   ///< the numbers of the rows that are kept
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
