// The window core's input: in place where it can be, and otherwise in a buffer, which gets the
// values of any prologue and the padding.
#pragma once

#include <cstddef>
#include <cstdint>

#include "loomtile/cpu/border.hpp"
#include "loomtile/cpu/window/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class window_input {
 public:
  window_input(const window_config& config, const step_call& call)
      : rows(config.window.over_rows(call.operand(0).shape[2])),
        columns(config.window.over_columns(call.operand(0).shape[3])),
        config_(config),
        call_(call),
        tensor_(config.lanes, call.operand(0), config.shape.channels) {
    config.read_padding(call, &padding_);
    is_flat_ = has_reader() ? config.loop_with_prologue != nullptr : tensor_.is_flat();
    for (int place = 0; place < config.reader.operand_count; ++place) {
      sources_[place] = {
          config.reader.operands[place],
          config.reads_producer ? call.producer->epilogue_operand(place) : call.operand(0),
          config.shape.channels};
      is_flat_ = is_flat_ && sources_[place].is_flat();
    }
  }

  /// Whether a loop can read it in place, where it meets no padding.
  bool is_flat() const { return is_flat_; }

  /// Points `block` at the inputs `needed`, and returns the loop that can read them there.
  block_function read_in_place(const rectangle& needed, row_block& block) {
    if (!has_reader()) {
      block.input = tensor_.in_place(needed);
      block.sources = &block.input;
      return config_.loop.compute;
    }
    for (int place = 0; place < config_.reader.operand_count; ++place)
      reading_.operands[place] = sources_[place].in_place(needed);
    block.sources = reading_.operands;
    return config_.loop_with_prologue;
  }

  /// The same with a copy. Of the inputs `needed`, it reads only those of the outputs `part`.
  LOOMTILE_PLAIN_FUNCTION block_function read_padded(const rectangle& needed, const rectangle& part,
                                                     row_block& block) {
    const padded_part own{rows.extent, columns.extent, rows.inputs_for(part.rows),
                          columns.inputs_for(part.columns)};
    const index_t size = config_.lanes.size;
    block.input = {call_.scratch, config_.layout.input_pitch * size};
    block.sources = &block.input;
    needed_ = inside_ = needed;
    inside_.rows = {max_of(own.rows.begin, 0), min_of(own.rows.end, rows.extent)};
    inside_.columns = {max_of(own.columns.begin, 0), min_of(own.columns.end, columns.extent)};
    if (inside_.rows.empty() || inside_.columns.empty()) {
      pad(needed.rows, needed.columns);
    } else {
      read(inside_, {at(inside_.rows.begin, inside_.columns.begin), block.input.stride});
      pad({needed.rows.begin, inside_.rows.begin}, needed.columns);
      pad({inside_.rows.end, needed.rows.end}, needed.columns);
      pad(inside_.rows, {needed.columns.begin, inside_.columns.begin});
      pad(inside_.rows, {inside_.columns.end, needed.columns.end});
    }
    if (config_.write_border != nullptr) config_.write_border(*this, own);
    return config_.loop.compute;
  }

  /// Writes a border that repeats the image into the buffer. Most of that is in the buffer already.
  static void write_border(window_input& input, const padded_part& part) {
    const window_config& config = input.config_;
    const index_t channels = config.shape.channels;
    const index_t pitch = config.layout.input_pitch;
    const bordered_band to{part,
                           {input.call_.scratch, 0, 1, pitch, channels},
                           {},
                           1,
                           channels,
                           config.lanes.size,
                           config.lanes.copy};
    part.for_each_outside(config.border, [&](const border_run& down, const border_run& across) {
      const rectangle sources{input.needed_.item, input.needed_.channel, down.sources(),
                              across.sources()};
      image from = to.band;
      if (input.holds(sources)) {
        from.data = input.at(sources.rows.begin, sources.columns.begin);
      } else {
        from.data = input.call_.scratch + config.layout.tensor_at(0);
        input.read(sources, {static_cast<std::byte*>(from.data), pitch * to.size});
      }
      from.data = from.bytes_at(to.size, 0, down.source - sources.rows.begin,
                                across.source - sources.columns.begin);
      to.write(down, across, from);
    });
  }

  placed_slide rows;
  placed_slide columns;

 private:
  bool has_reader() const { return config_.reader.compute != nullptr; }

  bool holds(const rectangle& part) const {
    return part.rows.begin >= inside_.rows.begin && part.rows.end <= inside_.rows.end &&
           part.columns.begin >= inside_.columns.begin && part.columns.end <= inside_.columns.end;
  }

  std::byte* at(index_t row, index_t column) const {
    return call_.scratch + ((row - needed_.rows.begin) * config_.layout.input_pitch +
                            (column - needed_.columns.begin) * config_.shape.channels) *
                               config_.lanes.size;
  }

  void pad(interval down, interval across) {
    if (down.empty() || across.empty()) return;
    config_.lanes.copy({at(down.begin, across.begin), config_.layout.input_pitch, 1},
                       {&padding_, 0, 0}, down.size(), across.size() * config_.shape.channels);
  }

  /// It may write up to a vector past the end of each row.
  LOOMTILE_PLAIN_FUNCTION void read(const rectangle& part, const row_cursor& to) {
    if (!has_reader()) return tensor_.copy_to(to, part);
    const index_t length = part.columns.size() * config_.shape.channels;
    config_.reader.open(sources_, part, length >= config_.shape.lanes, config_.layout,
                        config_.layout.input_pitch, call_.scratch, reading_);
    reading_.rows = part.rows.size();
    reading_.length = max_of(length, config_.shape.lanes);
    reading_.output = to;
    config_.reader.compute(reading_);
  }

  const window_config& config_;
  const step_call& call_;
  flat_tensor tensor_;
  flat_tensor sources_[max_epilogue_operands];  ///< the reader's
  bool is_flat_;
  std::uint64_t padding_ = 0;  ///< one lane, in the first bytes
  rectangle needed_;           ///< what the buffer has room for
  rectangle inside_;           ///< and what it holds of the image
  row_block reading_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
