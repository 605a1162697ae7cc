// All that the window core's driver knows of a step, and the sizes that follow from it.
#pragma once

#include "loomtile/cpu/border.hpp"
#include "loomtile/cpu/window/flat_tensor.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

using block_function = void (*)(const row_block&);

/// A rectangle that goes through a buffer is small enough for that to stay in the first-level
/// cache. Pitches are in elements, and the rest of the scratch memory is in bytes.
struct window_layout {
  static constexpr index_t most_rows = 64;  ///< of any rectangle

  /// `size` is that of the lanes.
  constexpr window_layout(const window_shape& shape, index_t size, index_t l1_bytes,
                          bool is_separated) {
    // Rectangles read each other's halo again, so they are tall where the window is.
    const index_t halo = max_of(shape.rows.reach() - shape.rows.stride, 0);
    height = round_up(min_of(max_of(4 * halo, 4), is_separated ? 8 : 16), shape.tile_rows);
    const index_t lines = shape.rows.span(height);
    const index_t fitting =
        l1_bytes / 2 /
        ((is_separated ? height : lines) * size * shape.channels * shape.columns.stride);
    width = round_up(max_of(fitting, min_of(shape.columns.reach(), 256)), shape.tile_columns());

    const index_t line = buffer_alignment / size;
    pitch = round_up(width * shape.channels, buffer_alignment);
    input_pitch = pitch_for(shape, shape.columns.span(width), size);
    phase_pitch =
        round_up(ceil_div(shape.columns.span(width), shape.columns.stride) * shape.channels, line);
    input_bytes = lines * input_pitch * size;
    reduced_bytes = is_separated ? height * input_pitch * size : 0;
    phase_bytes = shape.columns.stride == 1 ? 0 : lines * shape.columns.stride * phase_pitch * size;
    const index_t widest = max_of(size, sizeof(float));
    tensor_bytes = max_of(height * pitch, lines * input_pitch) * widest;
    count_bytes = round_up((pitch + most_rows) * index_t{sizeof(float)}, buffer_alignment);
  }

  /// For a buffer of inputs. The loop that computes them may write a vector past what is needed.
  static constexpr index_t pitch_for(const window_shape& shape, index_t columns, index_t size) {
    const index_t bytes = (columns * shape.channels + shape.lanes) * size;
    return round_up(bytes, buffer_alignment) / size;
  }

  /// The scratch memory's parts follow one another in the order of their sizes below.
  constexpr index_t phases_at() const { return input_bytes + reduced_bytes; }
  constexpr index_t counts_at() const { return phases_at() + phase_bytes; }
  constexpr index_t tensor_at(index_t index) const {
    return counts_at() + count_bytes + index * tensor_bytes;
  }

  index_t height = 0;  ///< of a rectangle's outputs, at most
  index_t width = 0;
  index_t pitch = 0;  ///< of the output and the epilogue's operands
  index_t input_pitch = 0;
  index_t phase_pitch = 0;
  index_t input_bytes = 0;
  index_t reduced_bytes = 0;
  index_t phase_bytes = 0;
  index_t count_bytes = 0;
  index_t tensor_bytes = 0;  ///< for the output, and then for each operand
};

/// The tensors that an element-wise program reads.
struct flat_operands {
  /// How many of those may go through a buffer.
  index_t buffer_count() const {
    index_t buffers = 0;
    for (int place = 0; place < count; ++place) buffers += formats[place].needs_buffer() ? 1 : 0;
    return buffers;
  }

  /// Points `block` at a part of each of them. See `flat_tensor::read`.
  LOOMTILE_PLAIN_FUNCTION void open(const flat_tensor* tensors, const rectangle& part,
                                    bool whole_tiles, const window_layout& layout, index_t pitch,
                                    std::byte* scratch, row_block& block) const {
    index_t buffers = 0;
    for (int place = 0; place < count; ++place) {
      buffers += formats[place].needs_buffer() ? 1 : 0;
      block.operands[place] =
          tensors[place].read(part, whole_tiles, scratch + layout.tensor_at(buffers), pitch);
    }
  }

  int count;
  const flat_format* formats;
};

/// Computes the input from its producer's operands, or else widens it to the lanes.
struct window_reader {
  block_function compute;  ///< null where the input will do as it is
  flat_operands operands;
};

class window_input;

struct window_step {
  /// Its part of the scratch memory.
  index_t scratch_bytes() const {
    return layout.tensor_at(1 + max_of(operands.buffer_count(), reader.operands.buffer_count()));
  }

  window_shape shape;
  window_spec window;
  window_layout layout;
  flat_format lanes;       ///< what the loop reads
  flat_format output;      ///< and writes, with no `copy` if that stays in registers
  flat_operands operands;  ///< of the epilogue
  window_reader reader;
  /// A large pool reduces down the columns first, and its loop then only along the rows; else null.
  block_function reduce_columns;
  bool reads_producer;
  bool has_filters;
  /// Writes one lane of the padding.
  void (*read_padding)(const step_call&, void* lane);
  border_kind border;
  void (*write_border)(window_input&, const padded_part&);  ///< null for a constant
  /// How many of a window's taps along an axis count toward a mean; null if all do.
  index_t (*counted)(const placed_slide&, index_t);
};

/// A loop that reads the inputs where they are.
struct loop_in_place {
  block_function run = nullptr;
  index_t overreach = 0;  ///< the columns that it loads after its windows' last
};

/// A step and its companions, which have the same shape and layout.
struct window_config {
  int count;
  const window_step* steps[1 + max_window_companions];
  unsigned sharers;        ///< a bit for each companion that reads no input of its own
  block_function loop;     ///< for inputs that the readers have put in buffers
  loop_in_place in_place;  ///< with the prologues inline, unless they are too long
  loop_in_place of_bytes;  ///< is preferred where all weights are whole; see byte_tile.hpp
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
