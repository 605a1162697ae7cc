// Finds the inputs of Winograd's patches, with their padding, and transforms them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "loomtile/cpu/winograd/config.hpp"
#include "loomtile/cpu/winograd/walk.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class patch_reader {
 public:
  LOOMTILE_COMPACT patch_reader(const winograd_config& config, const step_call& call,
                                const winograd_layout& layout, const winograd_scratch& scratch)
      : config_(config),
        call_(call),
        layout_(layout),
        band_(call.scratch + scratch.band),
        zeros_(call.scratch + scratch.zeros),
        inputs_(reinterpret_cast<float*>(call.scratch + scratch.inputs)),
        input_(image_of(call.operand(0), winograd_config::axes)),
        reads_in_place_(!config.converts && input_.c == 1 &&
                        layout.input_channels >= layout.input_lanes),
        rows_(ending_with(layout.rows, call.wanted.rows)),
        columns_(ending_with(layout.columns, call.wanted.columns)),
        padded_inputs_(layout.padded_inputs()),
        point_stride_(layout.point_stride()),
        step_(layout.patch_columns() * layout.columns.pitch()),
        pixels_(reinterpret_cast<index_t*>(call.scratch + scratch.pixels)),
        padded_pixels_(reinterpret_cast<index_t*>(call.scratch + scratch.padded_pixels)) {
    if (reads_in_place_) list_pixels(input_.h, input_.w);
    if (config.depth > 1)
      padding_ = *reinterpret_cast<const float*>(call.packed + layout.packed_bytes());
    if (call.links->border_constant < 0) return;
    padding_ = border_constant_of<float>(call);
    // If the input is read in place, the band is free to hold a pixel of padding.
    config.copy_input({band_, 0, 1}, {&padding_, 0, 0}, 1, layout.input_channels);
  }

  /// Transforms a run of patches, which has this `place` in the chunk: where they lie if their
  /// channels are adjacent, and otherwise from a copy in a small band.
  void read(const patch_run& first, index_t place) {
    const index_t run = first.count;
    float* const to = inputs_ + place * padded_inputs_;
    const index_t row = first.row * rows_.pitch();
    const index_t column = first.column * columns_.pitch();
    if (reads_in_place_)
      return read_in_place(first.item, row - rows_.window.before, column - columns_.window.before,
                           run, to);
    const index_t channels = layout_.input_channels;
    const index_t width = config_.patch.columns.span(run);
    config_.read({input_, rows_, columns_, call_.operand(0).shape[1], padding_, config_.copy_input,
                  first.item, row, config_.patch.rows.span(), column},
                 {.row = width * channels, .channel = 1, .column = channels}, band_);
    if (std::exchange(listed_width_, width) != width) list_pixels(width * channels, channels);
    if (config_.write_border != nullptr) write_border(first.item, row, column, width);
    transform(band_, pixels_, run, step_ * channels * float_size, 0, to);
  }

 private:
  static constexpr index_t float_size = sizeof(float);

  /// Calls `visit(place, row, column)` for the inputs of each part of a patch, column by column.
  void for_each_pixel(auto visit) const {
    const auto& [rows, columns] = config_.patch;
    index_t place = 0;
    for (int down = 0; down < rows.parts; ++down) {
      const index_t top = down == 0 ? 0 : rows.first_tap(down);
      for (int across = 0; across < columns.parts; ++across) {
        const index_t left = across == 0 ? 0 : columns.first_tap(across);
        const index_t height = rows.points_in(down);
        const index_t width = columns.points_in(across);
        for (index_t j = 0; j < width; ++j) {
          LOOMTILE_PLAIN_LOOP
          for (index_t i = 0; i < height; ++i)
            visit(place++, top + i * rows.stride, left + j * columns.stride);
        }
      }
    }
  }

  /// Fills in where each pixel of a patch lies, given the strides in floats.
  LOOMTILE_PLAIN_FUNCTION void list_pixels(index_t row_stride, index_t column_stride) const {
    for_each_pixel([&](index_t place, index_t row, index_t column) {
      pixels_[place] = (row * row_stride + column * column_stride) * float_size;
    });
  }

  /// The arguments are those of `patch_inputs`, for all parts.
  LOOMTILE_PLAIN_FUNCTION void transform(const std::byte* first, const index_t* offsets,
                                         index_t patches, index_t step, index_t ahead,
                                         float* to) const {
    const auto& [rows, columns] = config_.patch;
    patch_inputs inputs{first, offsets,        patches,      step, ahead, layout_.input_channels,
                        to,    padded_inputs_, point_stride_};
    for (int down = 0; down < rows.parts; ++down) {
      for (int across = 0; across < columns.parts; ++across) {
        config_.transform_input[rows.is_short(down)][columns.is_short(across)](inputs);
        const index_t points = index_t{rows.points_in(down)} * columns.points_in(across);
        inputs.offsets += points;
        inputs.points += points * point_stride_;
      }
    }
  }

  /// Into a band of one row of patches, which has `width` columns. What only overhanging outputs
  /// read stays zero.
  LOOMTILE_COMPACT void write_border(index_t item, index_t row, index_t column,
                                     index_t width) const {
    const auto part = [](const sweep& axis, interval wanted, index_t first, index_t length) {
      first -= axis.window.before;
      return interval{first, min_of(first + length, axis.inputs_for(wanted).end)};
    };
    const index_t channels = layout_.input_channels;
    image source = input_;
    source.data = input_.at(item, 0, 0, 0);
    config_.write_border(config_.border,
                         {{layout_.rows.window.extent, layout_.columns.window.extent,
                           part(rows_, call_.wanted.rows, row, config_.patch.rows.span()),
                           part(columns_, call_.wanted.columns, column, width)},
                          {band_, 0, 1, width * channels, channels},
                          source,
                          1,
                          channels,
                          float_size,
                          config_.copy_input});
  }

  /// Patches that meet no padding go together, and the others one by one.
  void read_in_place(index_t item, index_t top, index_t left, index_t run, float* to) const {
    const bool has_rows = top >= 0 && top + config_.patch.rows.span() <= rows_.window.extent;
    const index_t last_left = columns_.window.extent - config_.patch.columns.span();
    const index_t step = step_ * input_.w * float_size;
    while (run > 0) {
      const std::byte* const first = input_.bytes_at(float_size, item, top, left);
      index_t count = 1;
      if (has_rows && left >= 0 && left <= last_left) {
        count = min_of(run, (last_left - left) / step_ + 1);
        transform(first, pixels_, count, step, 2 * step, to);
      } else {
        list_padded_pixels(item, top, left, distance(zeros_, first));
        transform(zeros_, padded_pixels_, 1, 0, 2 * step, to);
      }
      run -= count, left += count * step_, to += count * padded_inputs_;
    }
  }

  /// They count from a pixel of zeros, which is the usual padding, since the patch's first pixel
  /// may lie outside the tensor. That one is `shift` bytes on.
  LOOMTILE_PLAIN_FUNCTION void list_padded_pixels(index_t item, index_t top, index_t left,
                                                  index_t shift) const {
    const placed_slide rows = rows_.window;  // a local copy cannot alias the stores
    const placed_slide columns = columns_.window;
    for_each_pixel([&](index_t place, index_t row, index_t column) {
      padded_pixels_[place] =
          rows.inside(top + row) && columns.inside(left + column) ? shift + pixels_[place] : 0;
    });
    if (config_.write_border != nullptr || padding_ != 0) point_at_border(item, top, left);
  }

  /// Changes a patch's offsets from the zeros to what the border has there.
  LOOMTILE_COMPACT void point_at_border(index_t item, index_t top, index_t left) const {
    const auto source = [&](const placed_slide& axis, index_t index) {
      return axis.inside(index) ? index : border_source(config_.border, index, axis.extent);
    };
    const index_t rows = rows_.inputs_for(call_.wanted.rows).end - top;
    const index_t columns = columns_.inputs_for(call_.wanted.columns).end - left;
    for_each_pixel([&](index_t place, index_t row, index_t column) {
      if (row >= rows || column >= columns || padded_pixels_[place] != 0) return;
      padded_pixels_[place] = distance(
          zeros_, config_.border == border_kind::constant
                      ? band_
                      : input_.bytes_at(float_size, item, source(layout_.rows.window, top + row),
                                        source(layout_.columns.window, left + column)));
    });
  }

  static index_t distance(const void* from, const void* to) {
    return static_cast<index_t>(reinterpret_cast<std::uintptr_t>(to) -
                                reinterpret_cast<std::uintptr_t>(from));
  }

  const winograd_config& config_;
  const step_call& call_;
  const winograd_layout& layout_;
  std::byte* band_;
  const std::byte* zeros_;
  float* inputs_;  ///< transformed
  image input_;
  bool reads_in_place_;
  float padding_ = 0;
  /// These two end with the last inputs that are needed. Any others are read as zeros, since the
  /// transforms mix them into the rest.
  sweep rows_;
  sweep columns_;
  index_t padded_inputs_;
  index_t point_stride_;
  index_t step_;     ///< the input's columns from one patch to the next
  index_t* pixels_;  ///< the offsets of a patch's inputs, if it meets no padding
  index_t* padded_pixels_;
  index_t listed_width_ = 0;  ///< of the band that `pixels_` are for
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
