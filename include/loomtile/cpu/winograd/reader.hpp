// Finds the inputs of Winograd's patches, with their padding, and transforms them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "loomtile/cpu/winograd/config.hpp"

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
        input_(image_of(call.operand(0), winograd_config::axes)),
        reads_in_place_(!config.rounds && input_.c == 1 &&
                        layout.input_channels >= layout.tile.lanes),
        rows_(ending_with(layout.rows, call.wanted.rows)),
        columns_(ending_with(layout.columns, call.wanted.columns)),
        padded_inputs_(layout.padded_inputs()),
        point_stride_(layout.point_stride()) {
    if (reads_in_place_) list_pixels(input_.h, input_.w);
    if (call.links->border_constant < 0) return;
    padding_ = border_constant_of<float>(call);
    // If the input is read in place, the band is free to hold a pixel of padding.
    config.copy_input({band_, 0, 1}, {&padding_, 0, 0}, 1, layout.input_channels);
  }

  /// Transforms a run of patches: in place if their channels are adjacent, and otherwise from a
  /// copy in a small band.
  void read(const patch_place& first, index_t run, float* to) {
    const index_t channels = layout_.input_channels;
    const index_t row = first.row * rows_.pool.stride;
    const index_t column = first.column * columns_.pool.stride;
    if (!reads_in_place_) {
      const index_t row_terms = (run * config_.patch + 2) * channels;
      config_.read({input_, rows_, columns_, channels, padding_, config_.copy_input, first.item,
                    row, layout_.side(), column},
                   {.row = row_terms, .channel = 1, .column = channels}, band_);
      list_pixels(row_terms, channels);
      if (config_.write_border != nullptr)
        write_border(first.item, row, column, run * config_.patch + 2);
    }
    for (index_t step = 0; step < run * config_.patch;
         step += config_.patch, to += padded_inputs_) {
      if (reads_in_place_) {
        read_in_place(first.item, row, column + step, to);
      } else {
        config_.transform_input({band_ + step * channels * float_size, pixels_, 0}, channels, to,
                                point_stride_);
      }
    }
  }

 private:
  static constexpr index_t float_size = sizeof(float);

  /// Fills in where each pixel of a patch lies, given the strides in floats.
  void list_pixels(index_t row_stride, index_t column_stride) {
    index_t* offsets = pixels_;
    for (index_t row = 0; row < layout_.side(); ++row) {
      for (index_t column = 0; column < layout_.side(); ++column)
        *offsets++ = (row * row_stride + column * column_stride) * float_size;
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
                           part(rows_, call_.wanted.rows, row, layout_.side()),
                           part(columns_, call_.wanted.columns, column, width)},
                          {band_, 0, 1, width * channels, channels},
                          source,
                          1,
                          channels,
                          float_size,
                          config_.copy_input});
  }

  /// Any padding comes from a pixel of zeros.
  void read_in_place(index_t item, index_t row, index_t column, float* to) const {
    const index_t side = layout_.side();
    const index_t top = row - rows_.window.before;
    const index_t left = column - columns_.window.before;
    patch_input input{input_.bytes_at(float_size, item, top, left), pixels_,
                      2 * config_.patch * input_.w * float_size};
    index_t padded[max_patch_points];
    if (top < 0 || top + side > rows_.window.extent || left < 0 ||
        left + side > columns_.window.extent) {
      // Counted from the zeros, since the patch's first pixel may lie outside the tensor.
      const index_t shift = distance(zeros_, input.first);
      for (index_t i = 0; i < side; ++i) {
        const bool has_row = rows_.window.inside(top + i);
        for (index_t j = 0; j < side; ++j) {
          padded[i * side + j] =
              has_row && columns_.window.inside(left + j) ? shift + pixels_[i * side + j] : 0;
        }
      }
      if (config_.write_border != nullptr || padding_ != 0)
        point_at_border(item, top, left, padded);
      input.first = zeros_;
      input.offsets = padded;
    }
    config_.transform_input(input, layout_.input_channels, to, point_stride_);
  }

  /// Changes a patch's `offsets` from the zeros to what the border has there.
  LOOMTILE_PLAIN_FUNCTION void point_at_border(index_t item, index_t top, index_t left,
                                               index_t* offsets) const {
    const auto source = [&](const placed_slide& axis, index_t index) {
      return axis.inside(index) ? index : border_source(config_.border, index, axis.extent);
    };
    const index_t side = layout_.side();
    const index_t rows = min_of(side, rows_.inputs_for(call_.wanted.rows).end - top);
    const index_t columns = min_of(side, columns_.inputs_for(call_.wanted.columns).end - left);
    for (index_t i = 0; i < rows; ++i) {
      for (index_t j = 0; j < columns; ++j) {
        if (offsets[i * side + j] != 0) continue;
        offsets[i * side + j] = distance(
            zeros_, config_.border == border_kind::constant
                        ? band_
                        : input_.bytes_at(float_size, item, source(layout_.rows.window, top + i),
                                          source(layout_.columns.window, left + j)));
      }
    }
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
  image input_;
  bool reads_in_place_;
  float padding_ = 0;
  /// These two end with the last inputs that are needed. Any others are read as zeros, since the
  /// transforms mix them into the rest.
  sweep rows_;
  sweep columns_;
  index_t padded_inputs_;
  index_t point_stride_;
  index_t pixels_[max_patch_points];  ///< the offsets of a patch's inputs, if it meets no padding
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
