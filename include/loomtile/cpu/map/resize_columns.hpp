// The first half of a linear resize: one block of an input row, with its columns resized, as
// floats.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/cpu/map/nest.hpp"
#include "loomtile/cpu/map/packed_columns.hpp"
#include "loomtile/cpu/map/shuffled_columns.hpp"
#include "loomtile/cpu/map/tables.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Picks and blends small pixels in one pass.
#if defined(LOOMTILE_PERMUTES_LANES) && defined(__AVX512BW__)
using pixel_blender = shuffled_columns;
#else
using pixel_blender = packed_columns;
#endif
using pixel_blend = void (*)(const pixel_blender&, float* to, const std::byte* from);

/// For elements of type `T` in memory, or null.
template <class V, class T, bool OfIntegers, class Blender = pixel_blender>
constexpr pixel_blend pixel_blend_for() {
  constexpr bool fits = std::same_as<T, float> || (std::integral<T> && sizeof(T) <= 2);
  if constexpr (fits && Blender::template suits<V>) {
    return &Blender::template blend<V, T, OfIntegers>;
  } else {
    return nullptr;
  }
}

struct resize_config {
  const map_program* read;   ///< picks inputs, as floats
  map_function blend;        ///< of the tensors: the result, two values, and the fraction
  pixel_blend blend_pixels;  ///< does both for small pixels; null unless they are read as stored
  const map_program* write;  ///< blends three such sources, and applies the epilogue
  matrix_copy copy;          ///< of floats
  bool has_prologue;
};

/// How a buffer holds a block: densely, and in the direction of the input's axes.
struct block_layout {
  std::byte* origin_in(float* buffer) const { return reinterpret_cast<std::byte*>(buffer + start); }

  tensor_ref tensor;
  index_t start = 0;   ///< where the block's first element lies
  index_t size = 0;    ///< in elements
  index_t length = 0;  ///< the same in whole vectors
};

class column_resizer {
 public:
  /// `room` is two buffers.
  LOOMTILE_COMPACT column_resizer(const resize_config& config, const step_call& call, float* room,
                                  index_t buffer_floats)
      : config_(config),
        inputs_(*config.read),
        nest_(inputs_),
        rank_(call.operand(0).shape.rank()),
        right_values_(room),
        block_fractions_(room + buffer_floats) {
    inputs_.bind_sources(call, config.has_prologue);
    order_axes();
  }

  /// The axes, from the input's nearest elements.
  const int* order() const { return order_; }

  /// The blocks that follow have `count` columns from `first`, along the axis of `term`.
  LOOMTILE_COMPACT void take_columns(const access_map& map, const index_term& term, index_t first,
                                     index_t count) {
    axis_ = term.axis;
    left_.resample(term.resample, map.operand[axis_], map.result[axis_], first, count, fractions_);
    // A column that lies on an input has that as both its neighbours.
    for (index_t i = 0; i < count; ++i)
      right_.indices[i] = left_.indices[i] + (fractions_[i] != 0 ? 1 : 0);
    right_.table = {right_.indices, 0, right_.indices[count - 1], true};
  }

  /// The blocks that follow have this shape.
  LOOMTILE_COMPACT const block_layout& take_shape(const extents& shape) {
    const pixel_row row = find_lines(shape);
    in_one_pass_ = config_.blend_pixels != nullptr && row.pixel > 0 && row.pixel < 16 &&
                   blender_.plan(row, config_.read->lanes, block_fractions_);
    layout_ = {{nullptr, shape, strides::zeros(rank_)}, 0, 1};
    if (in_one_pass_) {
      if (channel_axis_ >= 0 && !pixel_blender::makes_planes) lay(channel_axis_);
      lay(axis_);
      if (channel_axis_ >= 0 && pixel_blender::makes_planes) lay(channel_axis_);
    }
    for (int place = 0; place < rank_; ++place) {
      const int axis = order_[place];
      if (!in_one_pass_ || (axis != axis_ && axis != channel_axis_)) lay(axis);
    }
    layout_.length = round_up(layout_.size, config_.read->lanes);
    if (!in_one_pass_) plan_picks(shape);
    return layout_;
  }

  /// The block at `source`, whose index along the columns it sets. The block that is `ahead`
  /// further along `row_axis` will be needed soon.
  LOOMTILE_KERNEL void resize(position& source, float* to, int row_axis, index_t ahead) {
    source[axis_] = left_.base;
    if (in_one_pass_ || line_count_ == 1) go_through_lines(source, to, ahead * strides_[row_axis]);
    if (in_one_pass_) return;
    for (const bool is_right : {false, true}) {
      table_ = (is_right ? right_ : left_).table;
      inputs_.data[0] = layout_.origin_in(is_right ? right_values_ : to);
      nest_.run({}, source);
    }
    blend(to, to, right_values_, block_fractions_, false);
  }

  /// Of whole buffers. A fraction that `is_uniform` is one number.
  void blend(float* to, float* below, float* above, float* fractions, bool is_uniform) const {
    const auto cursor = [](float* first, bool uniform) {
      return map_cursor{reinterpret_cast<std::byte*>(first), 0, uniform};
    };
    const map_cursor tensors[] = {cursor(to, false), cursor(below, false), cursor(above, false),
                                  cursor(fractions, is_uniform)};
    config_.blend(tensors, 1, layout_.length);
  }

  /// Blends take whole vectors, so a buffer's spare lanes must hold numbers.
  void clear_spare_lanes(float* buffer) const {
    std::memset(buffer + layout_.size, 0,
                static_cast<std::size_t>(layout_.length - layout_.size) * sizeof(float));
  }

 private:
  /// By the strides of the source that moves with most axes.
  LOOMTILE_COMPACT void order_axes() {
    int most = -1;
    for (int place = 1; place < config_.read->count; ++place) {
      int moving = 0;
      for (const index_t stride : inputs_.strides[place]) moving += stride != 0 ? 1 : 0;
      if (moving > most) strides_ = inputs_.strides[source_ = place];
      most = moving > most ? moving : most;
    }
    const auto distance = [&](int axis) { return magnitude_of(strides_[axis]); };
    for (int axis = 0; axis < rank_; ++axis) {
      int place = axis;
      for (; place > 0 && distance(order_[place - 1]) >= distance(axis); --place)
        order_[place] = order_[place - 1];
      order_[place] = axis;
    }
  }

  /// Makes `axis` the next in the buffers.
  LOOMTILE_COMPACT void lay(int axis) {
    const index_t extent = layout_.tensor.shape[axis];
    const bool is_reversed = strides_[axis] < 0 && axis != axis_;
    layout_.tensor.strides[axis] = is_reversed ? -layout_.size : layout_.size;
    if (is_reversed) layout_.start += (extent - 1) * layout_.size;
    layout_.size *= extent;
  }

  LOOMTILE_COMPACT void plan_picks(const extents& shape) {
    map_turns turns[max_rank];
    for (int axis = 0; axis < rank_; ++axis)
      turns[axis] = turns_along(axis, shape[axis], axis == axis_ ? &table_ : nullptr);
    inputs_.bind(0, layout_.tensor);
    nest_.prepare(turns, rank_);
    clear_spare_lanes(right_values_);
    clear_spare_lanes(block_fractions_);
    const index_t repeats = layout_.tensor.strides[axis_];
    for (index_t done = 0; done < layout_.size; done += repeats * shape[axis_])
      config_.copy({block_fractions_ + done, repeats, 1}, {fractions_, 1, 0}, shape[axis_],
                   repeats);
  }

  /// A *line* is the columns, with the channels of each pixel where those are adjacent.
  LOOMTILE_COMPACT pixel_row find_lines(const extents& shape) {
    const index_t pixel = strides_[axis_];
    lines_ = shape;
    const index_t columns = std::exchange(lines_[axis_], 1);
    channel_axis_ = -1;
    for (int axis = 0; axis < rank_; ++axis) {
      if (lines_[axis] > 1 && lines_[axis] <= pixel && magnitude_of(strides_[axis]) == 1)
        channel_axis_ = axis;
    }
    const index_t channels = channel_axis_ < 0 ? 1 : std::exchange(lines_[channel_axis_], 1);
    first_channel_ = channel_axis_ >= 0 && strides_[channel_axis_] < 0 ? channels - 1 : 0;
    line_axis_ = 0;
    for (int axis = 1; axis < rank_; ++axis) {
      if (lines_[axis] > lines_[line_axis_]) line_axis_ = axis;
    }
    line_count_ = std::exchange(lines_[line_axis_], 1);
    const index_t size = config_.read->tensors[source_].size;
    const index_t end = right_.table.largest * pixel + channels;
    // Short lines follow one another closely enough, and of sparse ones only a part is read.
    fetched_bytes_ = end * size >= 512 && end * size <= 64 * columns ? end * size : 0;
    return {left_.indices, fractions_, columns, channels, pixel, size, end};
  }

  /// Fetches each line's successor, `ahead` elements on, since the processor cannot foresee the
  /// jumps from row to row. Blends the lines too, if that takes one pass.
  void go_through_lines(const position& source, float* to, index_t ahead) const {
    const index_t size = config_.read->tensors[source_].size;
    const index_t start = inputs_.offset(source_, source) - first_channel_;
    for_each_position(lines_, [&](const position& line) LOOMTILE_INLINE {
      index_t place = layout_.start;
      if (first_channel_ > 0) place += first_channel_ * layout_.tensor.strides[channel_axis_];
      for (int axis = 0; axis < rank_; ++axis) place += line[axis] * layout_.tensor.strides[axis];
      const index_t first = start + inputs_.offset(source_, line);
      for (index_t i = 0; i < line_count_; ++i) {
        const std::byte* const from =
            inputs_.data[source_] + (first + i * strides_[line_axis_]) * size;
        for (index_t byte = 0; byte < fetched_bytes_; byte += 64)
          __builtin_prefetch(from + ahead * size + byte);
        if (in_one_pass_)
          config_.blend_pixels(blender_, to + place + i * layout_.tensor.strides[line_axis_], from);
      }
    });
  }

  const resize_config& config_;
  map_operands inputs_;
  map_nest nest_;
  int rank_;
  int axis_ = 0;    ///< of the columns
  int source_ = 1;  ///< the one that moves with most axes
  const index_t* strides_ = inputs_.strides[1];
  int order_[max_rank]{};
  block_layout layout_;

  table_buffer left_;
  table_buffer right_;
  float fractions_[table_buffer::capacity];  ///< by column

  index_table table_{};  ///< the one that the nest picks by
  float* right_values_;
  float* block_fractions_;  ///< by element

  bool in_one_pass_ = false;
  pixel_blender blender_;
  int line_axis_ = 0;  ///< the longest of the block's other axes
  index_t line_count_ = 1;
  extents lines_;  ///< the rest of them
  index_t fetched_bytes_ = 0;
  int channel_axis_ = -1;      ///< of a line's channels, if there are several
  index_t first_channel_ = 0;  ///< the one that comes first in memory
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
