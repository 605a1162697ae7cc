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
  window_input(const window_step& step, const step_call& call, std::byte* scratch)
      : rows(step.window.over_rows(call.operand(0).shape[2])),
        columns(step.window.over_columns(call.operand(0).shape[3])),
        step_(step),
        scratch_(scratch),
        tensor_(step.lanes, call.operand(0), step.shape.channels) {
    step.read_padding(call, &padding_);
    is_flat_ = has_reader() || tensor_.is_flat();
    for (int place = 0; place < step.reader.operands.count; ++place) {
      sources_[place] = {
          step.reader.operands.formats[place],
          step.reads_producer ? call.producer->epilogue_operand(place) : call.operand(0),
          step.shape.channels};
      is_flat_ = is_flat_ && sources_[place].is_flat();
    }
  }

  /// Whether a loop can read it in place, where it meets no padding.
  bool is_flat() const { return is_flat_; }

  /// Points `block` at the inputs `needed`, or at the operands of their prologue.
  void read_in_place(const rectangle& needed, row_block& block) {
    if (!has_reader()) {
      block.input = tensor_.in_place(needed);
      block.sources = &block.input;
      return;
    }
    for (int place = 0; place < step_.reader.operands.count; ++place)
      reading_.operands[place] = sources_[place].in_place(needed);
    block.sources = reading_.operands;
  }

  /// Points it at a copy. Of the inputs `needed`, it reads only those of the outputs `part`.
  LOOMTILE_PLAIN_FUNCTION void read_padded(const rectangle& needed, const rectangle& part,
                                           row_block& block) {
    const padded_part own{rows.extent, columns.extent, rows.inputs_for(part.rows),
                          columns.inputs_for(part.columns)};
    pitch_ = window_layout::pitch_for(step_.shape, needed.columns.size(), step_.lanes.size);
    block.input = {scratch_, pitch_ * step_.lanes.size};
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
    if (step_.write_border != nullptr) step_.write_border(*this, own);
  }

  /// Writes a border that repeats the image into the buffer. Most of that is in the buffer already.
  static void write_border(window_input& input, const padded_part& part) {
    const window_step& step = input.step_;
    const index_t channels = step.shape.channels;
    const index_t pitch = input.pitch_;
    const bordered_band to{
        part,           {input.scratch_, 0, 1, pitch, channels}, {}, 1, channels, step.lanes.size,
        step.lanes.copy};
    part.for_each_outside(step.border, [&](const border_run& down, const border_run& across) {
      const rectangle sources{input.needed_.item, input.needed_.channel, down.sources(),
                              across.sources()};
      image from = to.band;
      if (input.holds(sources)) {
        from.data = input.at(sources.rows.begin, sources.columns.begin);
      } else {
        from.data = input.scratch_ + step.layout.tensor_at(0);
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
  bool has_reader() const { return step_.reader.compute != nullptr; }

  bool holds(const rectangle& part) const {
    return part.rows.begin >= inside_.rows.begin && part.rows.end <= inside_.rows.end &&
           part.columns.begin >= inside_.columns.begin && part.columns.end <= inside_.columns.end;
  }

  std::byte* at(index_t row, index_t column) const {
    return scratch_ + ((row - needed_.rows.begin) * pitch_ +
                       (column - needed_.columns.begin) * step_.shape.channels) *
                          step_.lanes.size;
  }

  void pad(interval down, interval across) {
    if (down.empty() || across.empty()) return;
    step_.lanes.copy({at(down.begin, across.begin), pitch_, 1}, {&padding_, 0, 0}, down.size(),
                     across.size() * step_.shape.channels);
  }

  /// It may write up to a vector past the end of each row.
  LOOMTILE_PLAIN_FUNCTION void read(const rectangle& part, const row_cursor& to) {
    if (!has_reader()) return tensor_.copy_to(to, part);
    const index_t length = part.columns.size() * step_.shape.channels;
    step_.reader.operands.open(sources_, part, length >= step_.shape.lanes, step_.layout, pitch_,
                               scratch_, reading_);
    reading_.rows = part.rows.size();
    reading_.length = max_of(length, step_.shape.lanes);
    reading_.output = to;
    step_.reader.compute(reading_);
  }

  const window_step& step_;
  std::byte* scratch_;
  flat_tensor tensor_;
  flat_tensor sources_[max_epilogue_operands];  ///< the reader's
  bool is_flat_;
  std::uint64_t padding_ = 0;  ///< one lane, in the first bytes
  rectangle needed_;           ///< what the buffer has room for
  rectangle inside_;           ///< and what it holds of the image
  index_t pitch_ = 0;
  row_block reading_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
