// Rearranges weights into the order in which blocks read them: by group, tile of output channels, K
// block of input channels, and tap. The last tile and the last K block are padded with zeros.
#pragma once

#include "loomtile/cuda/image.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

struct weight_shape {
  int groups;
  int outputs, inputs;  ///< of one group
  int rows, columns;    ///< of the window
  int tile_outputs;     ///< the output channels that a tile computes
  int padded_outputs;   ///< and those that its threads have room for
  int tiles;            ///< in a group
  int atom_inputs;
  int k_blocks;  ///< in all slices together
};

template <class Machine, class Order>
struct pack_kernel {
  static constexpr int threads = 256;
  static constexpr int shared_bytes = 0;

  struct arguments {
    image weights;
    weight_shape shape;
    typename Order::word* packed;
    index_t words;
  };

  /// The words of packed weights that one multiplication reads.
  LOOMTILE_HOST_DEVICE static int words_per_multiply(const weight_shape& shape) {
    return shape.padded_outputs * shape.atom_inputs / Order::weights_in_word;
  }

  static index_t words_of(const weight_shape& shape) {
    return index_t{shape.groups} * shape.tiles * shape.k_blocks * shape.rows * shape.columns *
           words_per_multiply(shape);
  }

  static void launch(const step_call& call, const weight_shape& shape, std::byte* packed) {
    const tensor_ref& weights = call.operand(1);
    const index_t words = words_of(shape);
    Machine::template launch<pack_kernel>(
        ceil_div(words, threads), call.queue->stream,
        {image_of(weights, image_axes_for(pattern::none, weights.shape.rank()), false), shape,
         reinterpret_cast<typename Order::word*>(packed), words});
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* /*shared*/) {
    const weight_shape& shape = given.shape;
    const index_t word = index_t{Machine::block()} * threads + Machine::thread();
    if (word >= given.words) return;
    index_t rest = word;
    const auto take = [&](int count) {
      const auto digit = static_cast<int>(rest % count);
      rest /= count;
      return digit;
    };
    const int place = take(words_per_multiply(shape));
    const int column = take(shape.columns);
    const int row = take(shape.rows);
    const int first_input = take(shape.k_blocks) * shape.atom_inputs;
    const int first_output = take(shape.tiles) * shape.tile_outputs;
    const int group = take(shape.groups);

    const auto weight = [&](int output, int input) {
      const bool exists = output < shape.tile_outputs && first_output + output < shape.outputs &&
                          first_input + input < shape.inputs;
      return exists ? Machine::load(given.weights.at({group * shape.outputs + first_output + output,
                                                      first_input + input, row, column}))
                    : 0.0F;
    };
    Machine::store(given.packed + word,
                   Order::template pack<Machine>(place, shape.padded_outputs, weight));
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
