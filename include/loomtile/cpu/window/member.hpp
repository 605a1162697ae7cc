// One step of a window kernel during a run. It fills in the `row_block` that its tile is given.
#pragma once

#include <cstddef>

#include "loomtile/cpu/window/filters.hpp"
#include "loomtile/cpu/window/input.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class window_member {
 public:
  LOOMTILE_PLAIN_FUNCTION window_member(const window_step& step, const step_call& call,
                                        std::byte* scratch)
      : input(step, call, scratch),
        step_(step),
        filters_(call.packed),
        scratch_(scratch),
        output_(step.output, call.output(), step.shape.channels) {
    block.input = {}, block.phase_stride = 0;
    for (int place = 0; place < step.operands.count; ++place)
      operands_[place] = {step.operands.formats[place], call.epilogue_operand(place),
                          step.shape.channels};
  }

  /// Whether that holds for whole tiles whose input is read in place.
  bool needs_no_buffer() const {
    bool is_flat =
        output_.is_flat() && step_.shape.columns.stride == 1 && step_.reduce_columns == nullptr;
    for (int place = 0; place < step_.operands.count; ++place)
      is_flat = is_flat && operands_[place].is_flat();
    return is_flat;
  }

  bool has_whole_weights() const {
    return reinterpret_cast<const filter_header*>(filters_)->are_whole;
  }

  /// For the outputs `part`. The loop computes `tiles`, which may be more.
  LOOMTILE_PLAIN_FUNCTION void read_input(const rectangle& part, const rectangle& tiles,
                                          bool in_place) {
    const rectangle needed{part.item, part.channel, input.rows.inputs_for(tiles.rows),
                           input.columns.inputs_for(tiles.columns)};
    in_place ? input.read_in_place(needed, block) : input.read_padded(needed, part, block);
    block.rows = tiles.rows.size();
    const index_t lines = step_.reduce_columns == nullptr ? needed.rows.size() : block.rows;
    if (step_.reduce_columns != nullptr) reduce_columns(needed.columns.size());
    if (step_.shape.columns.stride > 1) deal_phases(lines, needed.columns.size());
    if (step_.counted != nullptr) count_taps(tiles.rows, tiles.columns, in_place);
    block.length = tiles.columns.size() * step_.shape.channels;
  }

  /// Finds the weights, the epilogue's operands and the place of one output channel.
  void open_channel(const rectangle& part, bool whole_tiles) {
    step_.operands.open(operands_, part, whole_tiles, step_.layout, step_.layout.pitch, scratch_,
                        block);
    block.output = writes_in_place(whole_tiles)
                       ? output_.in_place(part)
                       : row_cursor{scratch_ + step_.layout.tensor_at(0),
                                    step_.layout.pitch * step_.output.size};
    if (!step_.has_filters) return;
    const auto* const filter =
        reinterpret_cast<const filter_header*>(filters_ + part.channel * filter_bytes(step_.shape));
    block.weights = reinterpret_cast<const float*>(filter + 1);
    block.used_taps = filter->used_taps;
  }

  /// Call it after the loop.
  void close_channel(const rectangle& part, bool whole_tiles) const {
    if (!writes_in_place(whole_tiles)) output_.copy_from(block.output, part);
  }

  window_input input;
  row_block block;

 private:
  bool writes_in_place(bool whole_tiles) const {
    return step_.output.copy == nullptr || (whole_tiles && output_.is_flat());
  }

  void reduce_columns(index_t columns) {
    block.length = columns * step_.shape.channels;
    block.output = {scratch_ + step_.layout.input_bytes,
                    step_.layout.input_pitch * step_.lanes.size};
    step_.reduce_columns(block);
    block.input = block.output;
  }

  /// Deals each row's columns out by their remainder, which makes a stride a plain load.
  LOOMTILE_PLAIN_FUNCTION void deal_phases(index_t lines, index_t columns) {
    const index_t size = step_.lanes.size;
    const index_t stride = step_.shape.columns.stride;
    const index_t channels = step_.shape.channels;
    const row_cursor given = block.input;
    block.input = {scratch_ + step_.layout.phases_at(), stride * step_.layout.phase_pitch * size};
    block.phase_stride = step_.layout.phase_pitch;
    for (index_t phase = 0; phase < min_of(stride, columns); ++phase) {
      const index_t count = ceil_div(columns - phase, stride);
      std::byte* const to = block.input.first + phase * step_.layout.phase_pitch * size;
      std::byte* const from = given.first + phase * channels * size;
      if (channels == 1) {
        step_.lanes.copy({to, block.input.stride / size, 1},
                         {from, given.stride / size, stride, true}, lines, count);
        continue;
      }
      for (index_t row = 0; row < lines; ++row) {
        step_.lanes.copy({to + row * block.input.stride, channels, 1},
                         {from + row * given.stride, stride * channels, 1}, count, channels);
      }
    }
  }

  LOOMTILE_PLAIN_FUNCTION void count_taps(interval rows, interval columns, bool are_whole) {
    block.count_mask = are_whole ? 0 : -1;
    if (are_whole)
      rows.end = rows.begin + 1, columns.end = columns.begin + step_.shape.tile_columns();
    auto* const across = reinterpret_cast<float*>(scratch_ + step_.layout.counts_at());
    float* const down = across + step_.layout.pitch;
    for (index_t row = rows.begin; row < rows.end; ++row)
      down[row - rows.begin] = static_cast<float>(step_.counted(input.rows, row));
    auto whole = static_cast<float>(input.columns.size);
    step_.lanes.copy({across, 0, 1}, {&whole, 0, 0}, 1, columns.size() * step_.shape.channels);
    const auto recount = [&](index_t first, index_t end) {
      for (index_t column = max_of(first, columns.begin); column < end; ++column) {
        for (index_t channel = 0; channel < step_.shape.channels; ++channel) {
          across[(column - columns.begin) * step_.shape.channels + channel] =
              static_cast<float>(step_.counted(input.columns, column));
        }
      }
    };
    recount(0, min_of(ceil_div(input.columns.before, input.columns.stride), columns.end));
    recount(input.columns.windows_in(input.columns.before + input.columns.extent), columns.end);
    block.row_counts = down;
    block.column_counts = across;
  }

  const window_step& step_;
  const std::byte* filters_;
  std::byte* scratch_;
  flat_tensor output_;
  flat_tensor operands_[max_epilogue_operands];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
