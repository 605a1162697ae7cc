// The part of a tiled kernel that runs on the host: it packs the weights, and works out the grid
// and the arguments.
#pragma once

#include <cstdlib>
#include <type_traits>

#include "loomtile/cuda/convolution/block_kernel.hpp"
#include "loomtile/cuda/convolution/pack_bytes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// `Steps` are as in `block_kernel`.
template <class Machine, block_tile Choice, class... Steps>
class tiled_kernel : public kernel_base {
  using device = block_kernel<Machine, Choice, Steps...>;
  using tile = typename device::tile;
  using step = typename device::step;
  using order = typename device::atom::order;
  using packer = std::conditional_t<
      takes_bytes(Choice.precision), byte_pack_kernel<Machine, order, tile>,
      pack_kernel<Machine, order, typename tile::operand_type, typename tile::weight_type>>;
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
    const image_extents input = step::axes.pick(reader.operand(0).shape);
    const image_extents unpooled = step::axes.pick(call.unpooled());
    const image_extents output = step::axes.pick(call.output().shape);
    const bool one_group = channels.groups == 1;
    const bool tiles_on_fours = Choice.channels % 4 == 0 || Choice.channels >= channels.outputs;
    constexpr int together = tile::loaded_together;
    const auto inputs = Choice.expanded_from > 0 ? Choice.expanded_from : channels.inputs;
    image source = image_of(reader.operand(0), step::axes, inputs % together == 0);
    source.has_quads = source.has_quads && (source.n | source.h | source.w) % together == 0;
    const bool outputs_on_fours = tiles_on_fours && (one_group || channels.outputs % 4 == 0);
    const auto narrow = [](index_t extent) { return static_cast<int>(extent); };

    typename device::arguments given{};
    given.input = {source,
                   narrow(input.n),
                   narrow(input.h),
                   narrow(input.w),
                   tile::read.over_rows(input.h).before,
                   tile::read.over_columns(input.w).before,
                   inputs};
    given.output = {image_of(call.output(), step::axes, outputs_on_fours),
                    operand_images_of<step>(call, outputs_on_fours),
                    narrow(output.n),
                    narrow(output.h),
                    narrow(output.w),
                    narrow(unpooled.h),
                    narrow(unpooled.w),
                    false};
    const image& result = given.output.tensor;
    given.output.is_regular = result.has_quads && channels.outputs % 4 == 0 &&
                              pixels_have_quads<step>(given.output.operands) &&
                              std::abs(result.n) * Choice.images +
                                      std::abs(result.h) * Choice.rows +
                                      std::abs(result.w) * Choice.columns <
                                  longest_axis;
    given.weights = reinterpret_cast<const float*>(call.packed);
    given.depthwise_weights = reinterpret_cast<const quad*>(call.packed);
    if constexpr (Choice.fuses_producer) {
      const step_call& producer = call.companions[sizeof...(Steps) - 2];
      given.producer_operands = operand_images_of<typename device::producer>(producer, true);
      given.depthwise_weights = reinterpret_cast<const quad*>(producer.packed);
    }
    if constexpr (Choice.expanded_from > 0) {
      given.expander_operands = operand_images_of<typename device::expander>(reader, true);
      given.expander_weights = reinterpret_cast<const quad*>(reader.packed);
    }
    if constexpr (is_depthwise) {
      given.zero_points = reinterpret_cast<const std::uint32_t*>(
          given.weights + packer::weight_words(weights_of(call)));
    } else if constexpr (Choice.has_zeros) {
      const float* row = given.weights + packer::tile_words(weights_of(call));
      given.zero_terms = reinterpret_cast<const quad*>(row);
      given.zero_points =
          reinterpret_cast<const std::uint32_t*>(row + packer::row_words(weights_of(call)));
    }
    given.tiles = tile_counts_of(call);
    given.inputs = channels.inputs;
    given.outputs = channels.outputs;
    given.pool_top = tile::pool.over_rows(unpooled.h).before;
    given.pool_left = tile::pool.over_columns(unpooled.w).before;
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
    return Choice.fuses_producer ? call.companions[0] : call;
  }

  static channel_counts channels_of(const step_call& call) {
    const extents& weights = call.operand(1).shape;
    const auto outputs = static_cast<int>(weights[0]);
    if (is_depthwise) return {1, outputs, outputs};
    const auto groups = static_cast<int>(step::core::op::groups);
    return {groups, static_cast<int>(weights[1]), outputs / groups};
  }

  static weight_shape weights_of(const step_call& call) {
    if (is_depthwise) return producer_weights<Machine, step>::shape_of(call);
    const channel_counts channels = channels_of(call);
    return {
        .groups = channels.groups,
        .outputs = channels.outputs,
        .inputs = channels.inputs,
        .rows = step::core::op::window.rows.size,
        .columns = step::core::op::window.columns.size,
        .tile_outputs = Choice.channels,
        .padded_outputs = 4 * tile::layout.quads,
        .tiles = tiles_of(channels.outputs, Choice.channels),
        .atom_words = tile::k_block,
        .k_blocks = tiles_of(channels.inputs, tile::slice_channels) * Choice.slice / tile::k_block};
  }

  static tile_counts tile_counts_of(const step_call& call) {
    const channel_counts channels = channels_of(call);
    const image_extents output = step::axes.pick(call.output().shape);
    return {static_cast<unsigned>(tiles_of(channels.outputs, Choice.channels)),
            static_cast<unsigned>(channels.groups),
            static_cast<unsigned>(ceil_div(output.w, Choice.columns)),
            static_cast<unsigned>(ceil_div(output.h, Choice.rows))};
  }

  static index_t blocks_of(const step_call& call) {
    const tile_counts tiles = tile_counts_of(call);
    return ceil_div(step::axes.pick(call.output().shape).n, Choice.images) * tiles.rows *
           tiles.columns * tiles.groups * tiles.channels;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
