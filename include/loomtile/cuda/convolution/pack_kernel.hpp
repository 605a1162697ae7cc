// Rearranges weights into the order in which blocks read them: by group, tile of output channels, K
// block of input channels, and tap. The last tile and the last K block are padded with zeros.
#pragma once

#include <cstdint>
#include <type_traits>

#include "loomtile/cuda/convolution/arguments.hpp"
#include "loomtile/cuda/convolution/atoms.hpp"
#include "loomtile/plan/zero_points.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

struct weight_shape {
  int groups;
  int outputs, inputs;  ///< the channels of one group
  int rows, columns;    ///< of the window
  int tile_outputs;     ///< the output channels that a tile computes
  int padded_outputs;   ///< and those that its threads have room for
  int tiles;            ///< in a group
  int atom_words;
  int k_blocks;          ///< in all slices together
  bool is_flat = false;  ///< see `flattens_window`
};

/// Makes each weight a `Factor`. Bytes that become floats lose their zero points, if they have any.
template <class Machine, class Order, class Factor, class Weight = float>
struct pack_kernel {
  static constexpr int threads = 256;
  static constexpr int shared_bytes = 0;
  static constexpr int in_word = 4 / sizeof(Factor);

  struct arguments {
    image weights;
    weight_shape shape;
    const Weight* zeros;
    index_t zero_stride;
    const std::uint8_t* input_zero;
    pack<Factor, in_word>* packed;
    index_t words;  ///< of weights. One more follows, which has the input's zero point
  };

  static index_t weight_words(const weight_shape& shape) {
    return index_t{shape.groups} * shape.tiles * shape.k_blocks *
           (shape.is_flat ? 1 : shape.rows * shape.columns) * shape.padded_outputs *
           shape.atom_words;
  }
  static index_t words_of(const weight_shape& shape) { return weight_words(shape) + 1; }

  static void find_zeros(const weight_shape& shape, block_arguments& given) {
    given.zero_points = reinterpret_cast<const std::uint32_t*>(given.weights + weight_words(shape));
  }

  LOOMTILE_COMPACT static void launch(const step_call& call, const weight_shape& shape,
                                      std::byte* packed) {
    const tensor_ref& weights = call.operand(1);
    arguments given{image_of(weights, image_axes_for(pattern::none, weights.shape.rank()), false),
                    shape,
                    nullptr,
                    0,
                    nullptr,
                    reinterpret_cast<pack<Factor, in_word>*>(packed),
                    weight_words(shape)};
    if (call.links->operand_count == 4) {
      given.input_zero = static_cast<const std::uint8_t*>(call.operand(2).data);
      given.zeros = static_cast<const Weight*>(call.operand(3).data);
      given.zero_stride = zero_point_stride(call.operand(3));
    }
    Machine::template launch<pack_kernel>(ceil_div(words_of(shape), threads), call.queue->stream,
                                          given);
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* /*shared*/) {
    const weight_shape& shape = given.shape;
    const index_t word = index_t{Machine::block()} * threads + Machine::thread();
    if (word == given.words) {
      const std::uint32_t zero = given.input_zero == nullptr ? 0 : Machine::load(given.input_zero);
      Machine::store(reinterpret_cast<std::uint32_t*>(given.packed + word), zero);
    }
    if (word >= given.words) return;
    index_t rest = word;
    const auto take = [&](int count) {
      const auto digit = static_cast<int>(rest % count);
      rest /= count;
      return digit;
    };
    const weight_place place =
        Order::at(take(shape.padded_outputs * shape.atom_words), shape.padded_outputs);
    const int taps = shape.rows * shape.columns;
    const int own_tap = take(shape.is_flat ? 1 : taps);
    const int term = take(shape.k_blocks) * shape.atom_words + place.word;
    const int tap = shape.is_flat ? term % taps : own_tap;
    const int first_input = shape.is_flat ? term / taps : term * in_word;
    const int in_group = take(shape.tiles) * shape.tile_outputs + place.output;
    const int output = take(shape.groups) * shape.outputs + in_group;

    pack<float, in_word> values{};
    LOOMTILE_UNROLL()
    for (int i = 0; i < in_word; ++i) {
      if (place.output >= shape.tile_outputs || in_group >= shape.outputs ||
          first_input + i >= shape.inputs)
        continue;
      values[i] = Machine::load(given.weights.template at<Weight>(
          {output, first_input + i, tap / shape.columns, tap % shape.columns}));
      if (std::is_integral_v<Weight> && given.zeros != nullptr)
        values[i] -= Machine::load(given.zeros + output * given.zero_stride);
    }
    Machine::store(given.packed + word, as_factors<Machine, Factor>(values));
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
