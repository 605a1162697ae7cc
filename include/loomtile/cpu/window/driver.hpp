// The window core's driver. It cuts the output into rectangles, and hands each to the step's loop
// as flat rows. Most rectangles are read and written in place. Those that meet padding, and tensors
// with other strides, go through buffers in the first-level cache. It is no template.
#pragma once

#include <cstddef>

#include "loomtile/cpu/window/filters.hpp"
#include "loomtile/cpu/window/input.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class window_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const window_config& config) {
    return config.layout.tensor_at(
        1 + max_of(config.loop.buffer_count(), config.reader.buffer_count()));
  }

  LOOMTILE_SHARED static void run(const window_config& config, const step_call& call) {
    window_driver driver(config, call);
    const index_t height = config.layout.height;
    const output_range& wanted = call.wanted;
    const interval planes = wanted.channels.of(call.output().shape[1] / config.shape.channels);
    const index_t per_input = call.output().shape[1] / call.operand(0).shape[1];
    for (index_t item = wanted.items.begin; item < wanted.items.end; ++item) {
      for (index_t plane = planes.begin; plane < planes.end; plane = driver.outputs_.end) {
        const index_t channel = plane / per_input;
        driver.outputs_ = {plane, min_of((channel + 1) * per_input, planes.end)};
        for (index_t row = wanted.rows.begin; row < wanted.rows.end;) {
          const interval rows = driver.next_rows(row, height);
          driver.compute_rows({item, channel, rows, wanted.columns});
          row = rows.end;
        }
      }
    }
  }

 private:
  window_driver(const window_config& config, const step_call& call)
      : config_(config),
        shape_(config.shape),
        layout_(config.layout),
        call_(call),
        filter_bytes_(filter_bytes(shape_)),
        input_(config, call),
        rows_(input_.rows),
        columns_(input_.columns),
        output_(config.output, call.output(), shape_.channels) {
    block_.input = {}, block_.phase_stride = 0;
    is_all_flat_ = input_.is_flat() && output_.is_flat() && shape_.columns.stride == 1 &&
                   config.counted == nullptr && config.reduce_columns == nullptr;
    for (int place = 0; place < config.loop.operand_count; ++place) {
      operands_[place] = {config.loop.operands[place], call.epilogue_operand(place),
                          shape_.channels};
      is_all_flat_ = is_all_flat_ && operands_[place].is_flat();
    }
  }

  /// The outputs along an axis whose inputs are all in memory.
  interval interior(const placed_slide& axis) const {
    if (call_.comes_padded) return {0, axis.count};
    return {ceil_div(axis.before, axis.stride), axis.windows_in(axis.before + axis.extent)};
  }

  /// The rows to compute together from `row` on. Those that meet padding are as few as they can be,
  /// and the last reach back to make a whole tile.
  interval next_rows(index_t row, index_t most) const {
    const interval wanted = call_.wanted.rows;
    const index_t tile = shape_.tile_rows;
    index_t end = min_of(row + most, wanted.end);
    if (input_.is_flat()) {
      const interval inner = interior(rows_);
      if (row < inner.begin) {
        end = min_of(end, row + round_up(inner.begin - row, tile));
      } else if (end > inner.end && inner.end - row >= tile) {
        end = inner.end - (inner.end - row) % tile;
      }
    }
    return {max_of(min_of(row, end - tile), wanted.begin), end};
  }

  /// Computes the columns between the borders in place, if it can.
  LOOMTILE_PLAIN_FUNCTION void compute_rows(const rectangle& all) {
    const interval inner_rows = interior(rows_);
    const interval inner = interior(columns_);
    const index_t tile = shape_.tile_columns();
    const interval middle{
        all.columns.begin + round_up(max_of(inner.begin - all.columns.begin, 0), tile),
        all.columns.end - round_up(max_of(all.columns.end - inner.end, 0), tile)};
    if (!input_.is_flat() || middle.size() < tile || all.rows.size() < shape_.tile_rows ||
        all.rows.begin < inner_rows.begin || all.rows.end > inner_rows.end)
      return compute_strips(all, all.columns, false);
    compute_strips(all, middle, true);
    compute_strips(all, {all.columns.begin, middle.begin}, false);
    compute_strips(all, {middle.end, all.columns.end}, false);
  }

  LOOMTILE_PLAIN_FUNCTION void compute_strips(rectangle part, interval columns, bool in_place) {
    const index_t width = in_place && is_all_flat_ ? columns.size() : layout_.width;
    for (index_t column = columns.begin; column < columns.end; column += width) {
      const index_t end = min_of(column + width, columns.end);
      part.columns = {max_of(min_of(column, end - shape_.tile_columns()), columns.begin), end};
      const interval rows = whole_tiles(part.rows, shape_.tile_rows);
      const interval tiled = whole_tiles(part.columns, shape_.tile_columns());
      const rectangle needed{part.item, part.channel, rows_.inputs_for(rows),
                             columns_.inputs_for(tiled)};
      const block_function loop = in_place ? input_.read_in_place(needed, block_)
                                           : input_.read_padded(needed, part, block_);
      block_.rows = rows.size();
      const index_t lines = config_.reduce_columns == nullptr ? needed.rows.size() : rows.size();
      if (config_.reduce_columns != nullptr) reduce_columns(needed.columns.size());
      if (shape_.columns.stride > 1) deal_phases(lines, needed.columns.size());
      if (config_.counted != nullptr) count_taps(rows, tiled);
      block_.length = tiled.size() * shape_.channels;
      compute_outputs(loop, part, rows.end == part.rows.end && tiled.end == part.columns.end);
    }
  }

  static interval whole_tiles(interval part, index_t tile) {
    return {part.begin, max_of(part.end, part.begin + tile)};
  }

  /// Runs the loop for each output channel that reads the input at hand.
  void compute_outputs(block_function loop, rectangle part, bool is_whole) {
    for (part.channel = outputs_.begin; part.channel < outputs_.end; ++part.channel) {
      config_.loop.open(operands_, part, is_whole, layout_, layout_.pitch, call_.scratch, block_);
      const bool in_place = is_whole && output_.is_flat();
      block_.output = in_place ? output_.in_place(part)
                               : row_cursor{call_.scratch + layout_.tensor_at(0),
                                            layout_.pitch * config_.output.size};
      if (config_.has_filters) {
        const auto* const filter =
            reinterpret_cast<const filter_header*>(call_.packed + part.channel * filter_bytes_);
        block_.weights = reinterpret_cast<const float*>(filter + 1);
        block_.used_taps = filter->used_taps;
      }
      loop(block_);
      if (!in_place) output_.copy_from(block_.output, part);
    }
  }

  void reduce_columns(index_t columns) {
    block_.length = columns * shape_.channels;
    block_.output = {call_.scratch + layout_.input_bytes, layout_.input_pitch * config_.lanes.size};
    config_.reduce_columns(block_);
    block_.input = block_.output;
  }

  /// Deals each row's columns out by their remainder, which makes a stride a plain load.
  LOOMTILE_PLAIN_FUNCTION void deal_phases(index_t lines, index_t columns) {
    const index_t size = config_.lanes.size;
    const index_t stride = shape_.columns.stride;
    const index_t channels = shape_.channels;
    const row_cursor given = block_.input;
    block_.input = {call_.scratch + layout_.phases_at(), stride * layout_.phase_pitch * size};
    block_.phase_stride = layout_.phase_pitch;
    for (index_t phase = 0; phase < min_of(stride, columns); ++phase) {
      const index_t count = ceil_div(columns - phase, stride);
      std::byte* const to = block_.input.first + phase * layout_.phase_pitch * size;
      std::byte* const from = given.first + phase * channels * size;
      if (channels == 1) {
        config_.lanes.copy({to, block_.input.stride / size, 1},
                           {from, given.stride / size, stride, true}, lines, count);
        continue;
      }
      for (index_t row = 0; row < lines; ++row) {
        config_.lanes.copy({to + row * block_.input.stride, channels, 1},
                           {from + row * given.stride, stride * channels, 1}, count, channels);
      }
    }
  }

  LOOMTILE_PLAIN_FUNCTION void count_taps(interval rows, interval columns) {
    auto* const across = reinterpret_cast<float*>(call_.scratch + layout_.counts_at());
    float* const down = across + layout_.pitch;
    for (index_t row = rows.begin; row < rows.end; ++row)
      down[row - rows.begin] = static_cast<float>(config_.counted(rows_, row));
    auto whole = static_cast<float>(columns_.size);
    config_.lanes.copy({across, 0, 1}, {&whole, 0, 0}, 1, columns.size() * shape_.channels);
    const auto recount = [&](index_t first, index_t end) {
      for (index_t column = max_of(first, columns.begin); column < end; ++column) {
        for (index_t channel = 0; channel < shape_.channels; ++channel) {
          across[(column - columns.begin) * shape_.channels + channel] =
              static_cast<float>(config_.counted(columns_, column));
        }
      }
    };
    recount(0, min_of(ceil_div(columns_.before, columns_.stride), columns.end));
    recount(columns_.windows_in(columns_.before + columns_.extent), columns.end);
    block_.row_counts = down;
    block_.column_counts = across;
  }

  const window_config& config_;
  const window_shape& shape_;
  const window_layout& layout_;
  const step_call& call_;
  index_t filter_bytes_;
  window_input input_;
  const placed_slide& rows_;
  const placed_slide& columns_;
  flat_tensor output_;
  flat_tensor operands_[max_epilogue_operands];
  bool is_all_flat_;  ///< so a rectangle that meets no padding needs no buffer at all
  interval outputs_;  ///< the channels that read the same input
  row_block block_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
