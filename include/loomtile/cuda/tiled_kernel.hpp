// The part of a tiled kernel that runs on the host: it packs the weights, and works out the grid
// and the arguments.
#pragma once

#include <type_traits>

#include "loomtile/cuda/block_kernel.hpp"
#include "loomtile/cuda/pack_bytes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// `Producer` is as in `place_in_stage`.
template <class Machine, class Step, block_tile Choice, class Producer>
class tiled_kernel : public kernel_base {
  using reading = std::conditional_t<Choice.fuses_producer, Producer, Step>;
  using device = block_kernel<Machine, Step, Choice, reading>;
  static constexpr int in_word = takes_bytes(Choice.precision) ? 4 : 1;
  using packer = std::conditional_t<
      in_word == 1, pack_kernel<Machine, typename device::atom::order>,
      byte_pack_kernel<Machine, typename device::atom::order, typename device::tile>>;
  static constexpr bool is_depthwise = Choice.core == block_core::depthwise;

 public:
  static index_t packed_bytes(const step_call& call) {
    return 4 * packer::words_of(weights_of(call));
  }
  static void pack(const step_call& call, std::byte* packed) {
    packer::launch(call, weights_of(call), packed);
  }

  static void load() {
    Machine::template load_kernel<packer>();
    Machine::template load_kernel<device>();
  }

  static bool can_index(const step_call& call) {
    for (const tensor_ref* tensor : {&reader_of(call).operand(0), &call.output()}) {
      for (const index_t extent : tensor->shape) {
        if (extent > longest_axis) return false;
      }
    }
    return blocks_of(call) <= most_blocks;
  }

  static void run(const step_call& call) {
    const channel_counts channels = channels_of(call);
    const step_call& reader = reader_of(call);
    const image_extents input = Step::axes.pick(reader.operand(0).shape);
    const image_extents unpooled = Step::axes.pick(call.unpooled());
    const image_extents output = Step::axes.pick(call.output().shape);
    const bool one_group = channels.groups == 1;
    const bool tiles_on_fours = Choice.channels % 4 == 0 || Choice.channels >= channels.outputs;
    const int real_inputs =
        in_word == 1 ? channels.inputs : static_cast<int>(call.operand(1).shape[1]);
    image source = image_of(reader.operand(0), Step::axes, real_inputs % (4 * in_word) == 0);
    source.has_quads = source.has_quads && (source.n | source.h | source.w) % (4 * in_word) == 0;
    const bool outputs_on_fours = tiles_on_fours && (one_group || channels.outputs % 4 == 0);
    const auto narrow = [](index_t extent) { return static_cast<int>(extent); };

    typename device::arguments given{};
    given.input = {source,
                   narrow(input.n),
                   narrow(input.h),
                   narrow(input.w),
                   device::tile::read.over_rows(input.h).before,
                   device::tile::read.over_columns(input.w).before,
                   real_inputs};
    given.output = {image_of(call.output(), Step::axes, outputs_on_fours),
                    operand_images_of<Step>(call, outputs_on_fours),
                    narrow(output.n),
                    narrow(output.h),
                    narrow(output.w),
                    narrow(unpooled.h),
                    narrow(unpooled.w)};
    if constexpr (Choice.fuses_producer)
      given.producer_operands = operand_images_of<Producer>(reader, true);
    given.weights = reinterpret_cast<const float*>(call.packed);
    given.depthwise_weights = reinterpret_cast<const quad*>(reader.packed);
    if constexpr (Choice.has_zeros) {
      const float* row = given.weights + packer::tile_words(weights_of(call));
      given.zero_terms = reinterpret_cast<const quad*>(row);
      given.zero_points =
          reinterpret_cast<const std::uint32_t*>(row + packer::row_words(weights_of(call)));
    }
    given.tiles = tile_counts_of(call);
    given.inputs = channels.inputs;
    given.outputs = channels.outputs;
    given.pool_top = device::tile::pool.over_rows(unpooled.h).before;
    given.pool_left = device::tile::pool.over_columns(unpooled.w).before;
    given.faults = call.queue->faults;
    Machine::template launch<device>(blocks_of(call), call.queue->stream, given);
  }

 private:
  /// The channels of one group. The depthwise core counts all channels as one group.
  struct channel_counts {
    int groups;
    int inputs, outputs;
  };

  static const step_call& reader_of(const step_call& call) {
    return Choice.fuses_producer ? *call.producer : call;
  }

  static channel_counts channels_of(const step_call& call) {
    const extents& weights = call.operand(1).shape;
    const auto outputs = static_cast<int>(weights[0]);
    if (is_depthwise) return {1, outputs, outputs};
    const auto groups = static_cast<int>(Step::core::op::groups);
    return {groups, tiles_of(static_cast<int>(weights[1]), in_word), outputs / groups};
  }

  static weight_shape weights_of(const step_call& call) {
    if (is_depthwise) return depthwise_weights<Machine, Step>::shape_of(call);
    const channel_counts channels = channels_of(call);
    constexpr int atom_inputs = atom_channels(Choice.core, Choice.precision);
    return {.groups = channels.groups,
            .outputs = channels.outputs,
            .inputs = channels.inputs,
            .rows = Step::core::op::window.rows.size,
            .columns = Step::core::op::window.columns.size,
            .tile_outputs = Choice.channels,
            .padded_outputs = 4 * device::tile::layout.quads,
            .tiles = tiles_of(channels.outputs, Choice.channels),
            .atom_inputs = atom_inputs,
            .k_blocks = padded_to(channels.inputs, Choice.slice) / atom_inputs};
  }

  static tile_counts tile_counts_of(const step_call& call) {
    const channel_counts channels = channels_of(call);
    const image_extents output = Step::axes.pick(call.output().shape);
    return {static_cast<unsigned>(tiles_of(channels.outputs, Choice.channels)),
            static_cast<unsigned>(channels.groups),
            static_cast<unsigned>(ceil_div(output.w, Choice.columns)),
            static_cast<unsigned>(ceil_div(output.h, Choice.rows))};
  }

  static index_t blocks_of(const step_call& call) {
    const tile_counts tiles = tile_counts_of(call);
    return ceil_div(Step::axes.pick(call.output().shape).n, Choice.images) * tiles.rows *
           tiles.columns * tiles.groups * tiles.channels;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
