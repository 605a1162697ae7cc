// All that the window core's driver knows of a step, and the sizes that follow from it.
#pragma once

#include "loomtile/cpu/window/flat_tensor.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A compiled loop, with the tensors that its element-wise program reads.
struct row_program {
  void (*compute)(const row_block&);
  int operand_count;
  const flat_format* operands;
};

/// A rectangle that goes through a buffer is small enough for that to stay in the first-level
/// cache. Pitches are in elements, and the rest of the scratch memory is in bytes.
struct window_layout {
  /// `size` is that of the lanes.
  constexpr window_layout(const window_shape& shape, index_t size, index_t l1_bytes) {
    // Rectangles read each other's halo again, so they are tall where the window is.
    const index_t halo = max_of(shape.rows.reach() - shape.rows.stride, 0);
    height = round_up(min_of(max_of(4 * halo, 4), 16), shape.tile_rows);
    const index_t lines = shape.rows.span(height);
    const index_t fitting = l1_bytes / 2 / (lines * size * shape.channels * shape.columns.stride);
    width = round_up(max_of(fitting, min_of(shape.columns.reach(), 256)), shape.tile_columns());

    const index_t line = buffer_alignment / size;
    pitch = round_up(width * shape.channels, buffer_alignment);
    // The loop that computes the input may write a vector past what is needed.
    input_pitch = round_up(shape.columns.span(width) * shape.channels + shape.lanes, line);
    phase_pitch =
        round_up(ceil_div(shape.columns.span(width), shape.columns.stride) * shape.channels, line);
    input_bytes = lines * input_pitch * size;
    phase_bytes = shape.columns.stride == 1 ? 0 : lines * shape.columns.stride * phase_pitch * size;
    const index_t widest = max_of(size, sizeof(float));
    tensor_bytes = max_of(height * pitch, lines * input_pitch) * widest;
    count_bytes = round_up((pitch + height) * index_t{sizeof(float)}, buffer_alignment);
  }

  index_t height = 0;  ///< of a rectangle's outputs, at most
  index_t width = 0;
  index_t pitch = 0;  ///< of the output and the epilogue's operands
  index_t input_pitch = 0;
  index_t phase_pitch = 0;
  index_t input_bytes = 0;
  index_t phase_bytes = 0;
  index_t tensor_bytes = 0;  ///< for the output, and for each operand
  index_t count_bytes = 0;
};

struct window_config {
  window_shape shape;
  window_spec window;
  window_layout layout;
  flat_format lanes;   ///< what the loop reads
  flat_format output;  ///< and writes
  row_program loop;
  /// Computes the input from its producer's operands, or else widens it to the lanes. It has no
  /// loop where the input will do as it is.
  row_program reader;
  bool reads_producer;
  bool has_weights;
  const void* padding;  ///< one lane; null if it was packed before the weights
  /// How many of a window's taps along an axis count toward a mean; null if all do.
  index_t (*counted)(const placed_slide&, index_t);

  /// The floats of packed weights for one output channel, or for all the interleaved ones.
  constexpr index_t filter_size() const {
    return index_t{shape.period()} * (shape.taps() + 1) * shape.lanes;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
