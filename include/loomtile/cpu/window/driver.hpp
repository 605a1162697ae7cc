// The window core's driver. It cuts the output into rectangles, and hands each to the step's loop
// as flat rows. Most rectangles are read and written in place. Those that meet padding, and tensors
// with other strides, go through buffers in the first-level cache. It is no template.
#pragma once

#include <cstddef>
#include <new>

#include "loomtile/cpu/window/member.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class window_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const window_config& config) {
    index_t bytes = 0;
    for (int i = 0; i < config.count; ++i) bytes += config.steps[i]->scratch_bytes();
    return bytes;
  }

  LOOMTILE_SHARED static void run(const window_config& config, const step_call& call) {
    window_driver driver(config, call);
    const output_range& wanted = call.wanted;
    const interval planes = wanted.channels.of(call.output().shape[1] / driver.shape_.channels);
    const index_t per_input = call.output().shape[1] / call.operand(0).shape[1];
    for (index_t item = wanted.items.begin; item < wanted.items.end; ++item) {
      for (index_t plane = planes.begin; plane < planes.end; plane = driver.outputs_.end) {
        const index_t channel = plane / per_input;
        driver.outputs_ = {plane, min_of((channel + 1) * per_input, planes.end)};
        for (index_t row = wanted.rows.begin; row < wanted.rows.end;) {
          const interval rows = driver.next_rows(row);
          driver.compute_rows({item, channel, rows, wanted.columns});
          row = rows.end;
        }
      }
    }
  }

 private:
  window_driver(const window_config& config, const step_call& call)
      : config_(config),
        shape_(config.steps[0]->shape),
        layout_(config.steps[0]->layout),
        call_(call),
        comes_padded_(call.comes_padded) {
    bool reads_in_place = true;
    bool sums_bytes = config.of_bytes.run != nullptr;
    std::byte* scratch = call.scratch;
    for (int i = 0; i < config.count; ++i) {
      window_member& member = *new (&members_[i]) window_member(
          *config.steps[i], i == 0 ? call : call.companions[i - 1], scratch);
      scratch += config.steps[i]->scratch_bytes();
      if (i > 0) members_[0].block.companions[i - 1] = &member.block;
      reads_in_place = reads_in_place && member.input.is_flat();
      is_all_flat_ = is_all_flat_ && member.needs_no_buffer();
      // Windows that are read in place count as whole.
      comes_padded_ = comes_padded_ && config.steps[i]->counted == nullptr;
      sums_bytes = sums_bytes && member.has_whole_weights();
    }
    in_place_ = sums_bytes ? config.of_bytes : config.in_place;
    if (reads_in_place && in_place_.run != nullptr) find_middle();
  }

  const placed_slide& rows() const { return members_[0].input.rows; }
  const placed_slide& columns() const { return members_[0].input.columns; }

  /// The outputs along an axis whose inputs are all in memory, with `spare` more after them.
  interval interior(const placed_slide& axis, index_t spare = 0) const {
    if (comes_padded_) return {0, axis.count};
    return {ceil_div(axis.before, axis.stride), axis.windows_in(axis.before + axis.extent - spare)};
  }

  /// Finds the outputs that can be read in place. The columns on either side are whole tiles.
  LOOMTILE_COMPACT void find_middle() {
    const interval all = call_.wanted.columns;
    const interval inner = interior(columns(), in_place_.overreach);
    const index_t tile = shape_.tile_columns();
    const index_t left = round_up(max_of(inner.begin - all.begin, 0), tile);
    const index_t right = round_up(max_of(all.end - inner.end, 0), tile);
    middle_columns_ = {all.begin + left, all.end - right};
    if (middle_columns_.size() < tile) return;
    middle_rows_ = interior(rows());
    if (!is_all_flat_) return;
    // Only the sides need a buffer then, and they are so narrow that it holds many rows.
    const index_t size = config_.steps[0]->lanes.size;
    const index_t pitch =
        window_layout::pitch_for(shape_, columns().span(max_of(max_of(left, right), 1)), size);
    const index_t fitting =
        min_of(rows().windows_in(layout_.input_bytes / (pitch * size)), window_layout::most_rows);
    middle_height_ = max_of(fitting - fitting % shape_.tile_rows, middle_height_);
  }

  bool is_in_middle(interval part) const {
    return part.size() >= shape_.tile_rows && part.begin >= middle_rows_.begin &&
           part.end <= middle_rows_.end;
  }

  /// The rows to compute together from `row` on. Those that meet padding are as few as they can be,
  /// and the last reach back to make a whole tile.
  interval next_rows(index_t row) const {
    const interval wanted = call_.wanted.rows;
    const index_t tile = shape_.tile_rows;
    const interval middle{row, min_of(min_of(row + middle_height_, wanted.end), middle_rows_.end)};
    if (is_in_middle(middle))
      return {row, middle.end == wanted.end ? middle.end : middle.end - middle.size() % tile};
    index_t end = min_of(row + layout_.height, wanted.end);
    if (row < middle_rows_.begin) end = min_of(end, row + round_up(middle_rows_.begin - row, tile));
    return {max_of(min_of(row, end - tile), wanted.begin), end};
  }

  LOOMTILE_PLAIN_FUNCTION void compute_rows(const rectangle& all) {
    if (!is_in_middle(all.rows)) return compute_strips(all, all.columns, false);
    compute_strips(all, middle_columns_, true);
    compute_strips(all, {all.columns.begin, middle_columns_.begin}, false);
    compute_strips(all, {middle_columns_.end, all.columns.end}, false);
  }

  LOOMTILE_PLAIN_FUNCTION void compute_strips(rectangle part, interval all, bool in_place) {
    const index_t tile = shape_.tile_columns();
    const index_t width = in_place && is_all_flat_ ? all.size() : layout_.width;
    for (index_t column = all.begin; column < all.end; column += width) {
      const index_t end = min_of(column + width, all.end);
      part.columns = {max_of(min_of(column, end - tile), all.begin), end};
      const rectangle tiles{part.item, part.channel, at_least(part.rows, shape_.tile_rows),
                            at_least(part.columns, tile)};
      for (int i = 0; i < config_.count; ++i) {
        if ((2 * config_.sharers >> i & 1U) == 0) members_[i].read_input(part, tiles, in_place);
      }
      compute_outputs(in_place ? in_place_.run : config_.loop, part,
                      tiles.rows.end == part.rows.end && tiles.columns.end == part.columns.end);
    }
  }

  static interval at_least(interval part, index_t size) {
    return {part.begin, max_of(part.end, part.begin + size)};
  }

  /// Runs the loop for each output channel that reads the input at hand.
  void compute_outputs(block_function loop, rectangle part, bool is_whole) {
    for (part.channel = outputs_.begin; part.channel < outputs_.end; ++part.channel) {
      for (int i = 0; i < config_.count; ++i) members_[i].open_channel(part, is_whole);
      loop(members_[0].block);
      for (int i = 0; i < config_.count; ++i) members_[i].close_channel(part, is_whole);
    }
  }

  const window_config& config_;
  const window_shape& shape_;
  const window_layout& layout_;
  const step_call& call_;
  bool comes_padded_;
  loop_in_place in_place_;
  bool is_all_flat_ = true;  ///< so a rectangle that is read in place needs no buffer at all
  interval middle_rows_;     ///< empty if nothing can be read in place
  interval middle_columns_;
  index_t middle_height_ = layout_.height;  ///< of a rectangle there
  interval outputs_;                        ///< the channels that read the same input

  union {  // so that only those in use are ever written
    // NOLINTNEXTLINE(readability-identifier-naming): it is private
    window_member members_[1 + max_window_companions];
  };
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
