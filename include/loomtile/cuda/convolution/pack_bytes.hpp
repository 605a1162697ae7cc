// Packs 8-bit weights, four input channels to a word, in the order of `pack_kernel`.
//
// With zero points, each slice of weights ends with the weights' zero points, and a row of i32
// follows the last tile. That row holds each output channel's `zero_point_term`, then a word with
// the input's zero point in each byte, then a flag that says whether any weight's is not zero.
#pragma once

#include "loomtile/cuda/convolution/pack_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Machine, class Order, class Tile>
struct byte_pack_kernel {
  using X = typename Tile::input_type;
  using W = typename Tile::weight_type;
  static constexpr int threads = 256;
  static constexpr int shared_bytes = 0;
  static constexpr int slice_words = Tile::layout.weight_floats;
  static constexpr int zero_words = Tile::layout.zero_floats;

  struct arguments {
    image weights;
    weight_shape shape;
    const X* input_zero;
    const W* zeros;
    index_t zero_stride;
    std::uint32_t* packed;
  };

  LOOMTILE_HOST_DEVICE static int slices_of(const weight_shape& shape) {
    return shape.k_blocks * shape.atom_words / Tile::choice.slice;
  }
  LOOMTILE_HOST_DEVICE static index_t tile_words(const weight_shape& shape) {
    return index_t{shape.groups} * shape.tiles * slices_of(shape) * slice_words;
  }
  LOOMTILE_HOST_DEVICE static index_t row_words(const weight_shape& shape) {
    return index_t{shape.groups} * shape.tiles * shape.padded_outputs;
  }
  LOOMTILE_HOST_DEVICE static index_t words_of(const weight_shape& shape) {
    return tile_words(shape) + (zero_words > 0 ? row_words(shape) + 2 : 0);
  }

  static void find_zeros(const weight_shape& shape, block_arguments& given) {
    const float* row = given.weights + tile_words(shape);
    given.zero_terms = reinterpret_cast<const quad*>(row);
    given.zero_points = reinterpret_cast<const std::uint32_t*>(row + row_words(shape));
  }

  static void launch(const step_call& call, const weight_shape& shape, std::byte* packed) {
    const tensor_ref& weights = call.operand(1);
    arguments given{image_of(weights, image_axes_for(pattern::none, weights.shape.rank()), false),
                    shape,
                    nullptr,
                    nullptr,
                    0,
                    reinterpret_cast<std::uint32_t*>(packed)};
    if (zero_words > 0) {
      given.input_zero = static_cast<const X*>(call.operand(2).data);
      given.zeros = static_cast<const W*>(call.operand(3).data);
      given.zero_stride = zero_point_stride(call.operand(3));
    }
    Machine::template launch<byte_pack_kernel>(ceil_div(words_of(shape), threads),
                                               call.queue->stream, given);
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* /*shared*/) {
    const index_t word = index_t{Machine::block()} * threads + Machine::thread();
    if (word >= words_of(given.shape)) return;
    const index_t past = word - tile_words(given.shape);
    Machine::store(given.packed + word, past < 0 ? tile_word(given, word) : row_word(given, past));
  }

 private:
  /// The output channel at a place in a tile, or -1.
  LOOMTILE_DEVICE static int output_at(const weight_shape& shape, index_t tile, int place) {
    const int output = static_cast<int>(tile % shape.tiles) * shape.tile_outputs + place;
    return place < shape.tile_outputs && output < shape.outputs
               ? static_cast<int>(tile / shape.tiles) * shape.outputs + output
               : -1;
  }

  LOOMTILE_DEVICE static W zero_of(const arguments& given, int output) {
    return Machine::load(given.zeros + output * given.zero_stride);
  }

  LOOMTILE_DEVICE static std::uint32_t tile_word(const arguments& given, index_t word) {
    const weight_shape& shape = given.shape;
    const int multiply_words = shape.padded_outputs * shape.atom_words;
    const int taps = shape.rows * shape.columns;
    const auto place = static_cast<int>(word % slice_words);
    const int multiply = place / multiply_words;
    const weight_place own = Order::at(place % multiply_words, shape.padded_outputs);
    const int first_input =
        4 * (static_cast<int>(word / slice_words % slices_of(shape)) * Tile::choice.slice +
             multiply / taps * shape.atom_words + own.word);
    const int output = output_at(shape, word / slice_words / slices_of(shape), own.output);
    four<W> bytes{};
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) {
      if (output >= 0 && place >= slice_words - zero_words) {
        bytes[i] = zero_of(given, output);
      } else if (output >= 0 && first_input + i < shape.inputs) {
        bytes[i] = Machine::load(given.weights.template at<W>(
            {output, first_input + i, multiply % taps / shape.columns, multiply % shape.columns}));
      }
    }
    return with_bits_of<std::uint32_t>(bytes);
  }

  LOOMTILE_DEVICE static std::uint32_t row_word(const arguments& given, index_t place) {
    const weight_shape& shape = given.shape;
    const X input_zero = Machine::load(given.input_zero);
    if (place == row_words(shape)) return 0x01010101U * static_cast<std::uint8_t>(input_zero);
    if (place > row_words(shape)) {
      for (int output = 0; output < shape.groups * shape.outputs; ++output) {
        if (zero_of(given, output) != 0) return 1;
      }
      return 0;
    }
    const int output = output_at(shape, place / shape.padded_outputs,
                                 static_cast<int>(place % shape.padded_outputs));
    if (output < 0) return 0;
    const int taps = shape.rows * shape.columns;
    index_t total = 0;
    for (int term = 0; term < shape.inputs * taps; ++term)
      total += Machine::load(given.weights.template at<W>(
          {output, term / taps, term % taps / shape.columns, term % shape.columns}));
    const index_t terms = index_t{4} * shape.k_blocks * shape.atom_words * taps;
    return static_cast<std::uint32_t>(
        zero_point_term(terms, input_zero, zero_of(given, output), total));
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
