// The part of a tiled kernel that runs on the host: it works out the grid and the arguments. It is
// no template, so a network has it once.
#pragma once

#include <cstdlib>

#include "loomtile/cuda/convolution/epilogue.hpp"
#include "loomtile/cuda/convolution/producers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A kernel's constants.
struct tiled_driver {
  /// The channels of one group. The depthwise core counts all channels as one group.
  struct channel_counts {
    int groups;
    int inputs, outputs;
  };

  channel_counts channels_of(const step_call& call) const {
    const extents& weights = call.operand(1).shape;
    const auto outputs = static_cast<int>(weights[0]);
    if (tile.core == block_core::depthwise) return {1, outputs, outputs};
    const auto groups = static_cast<int>(call.links->op->groups);
    return {groups, static_cast<int>(weights[1]), outputs / groups};
  }

  LOOMTILE_COMPACT weight_shape weights_of(const step_call& call) const {
    if (tile.core == block_core::depthwise) return producer_weight_shape(call);
    const channel_counts channels = channels_of(call);
    const int k_block = atom_words(tile.core, tile.precision);
    const int slices = tiles_of(channels.inputs, tile.slice * factors_in_word(tile.precision));
    const window_spec& window = call.links->op->window;
    const int taps = flattens_window(tile) ? window.rows.size * window.columns.size : 1;
    return {.groups = channels.groups,
            .outputs = channels.outputs,
            .inputs = channels.inputs,
            .rows = window.rows.size,
            .columns = window.columns.size,
            .tile_outputs = tile.channels,
            .padded_outputs = 4 * quads,
            .tiles = tiles_of(channels.outputs, tile.channels),
            .atom_words = k_block,
            .k_blocks = tiles_of(slices * tile.slice * taps, k_block),
            .is_flat = flattens_window(tile)};
  }

  LOOMTILE_COMPACT index_t blocks_of(const step_call& call) const {
    const tile_counts tiles = tile_counts_of(call);
    return ceil_div(axes.pick(call.output().shape).n, tile.images) * tiles.rows.divisor *
           tiles.columns.divisor * tiles.groups.divisor * tiles.channels.divisor;
  }

  LOOMTILE_COMPACT bool can_index(const step_call& call) const {
    for (const tensor_ref* tensor : {&first_of(call).operand(0), &call.output()}) {
      for (const index_t extent : tensor->shape) {
        if (extent > longest_axis) return false;
      }
    }
    return blocks_of(call) <= most_blocks;
  }

  /// All but the zero points, whose place is the packer's to say.
  LOOMTILE_COMPACT block_arguments arguments_for(const step_call& call) const {
    const channel_counts channels = channels_of(call);
    const tensor_ref& input = first_of(call).operand(0);
    const image_extents size = axes.pick(input.shape);
    const image_extents unpooled = axes.pick(call.unpooled());
    const int inputs = tile.expanded_from > 0 ? tile.expanded_from : channels.inputs;
    image source = image_of(input, axes, inputs % loaded_together == 0);
    source.has_quads = source.has_quads && (source.n | source.h | source.w) % loaded_together == 0;
    const step_call& windowed = tile.expanded_from > 0 ? call.companions[1] : first_of(call);
    return {.input = {source, narrow(size.n), narrow(size.h), narrow(size.w),
                      read.over_rows(size.h).before, read.over_columns(size.w).before, inputs},
            .weights = reinterpret_cast<const float*>(call.packed),
            .depthwise_weights = reinterpret_cast<const quad*>(windowed.packed),
            .expander_weights = reinterpret_cast<const quad*>(first_of(call).packed),
            .zero_terms = nullptr,
            .zero_points = nullptr,
            .tiles = tile_counts_of(call),
            .inputs = channels.inputs,
            .outputs = channels.outputs,
            .pool_top = pool.over_rows(unpooled.h).before,
            .pool_left = pool.over_columns(unpooled.w).before,
            .faults = call.queue->faults};
  }

  /// It also puts the epilogue's operands in `operands`.
  LOOMTILE_COMPACT write_place output_for(const step_call& call, const operand_form* forms,
                                          image* operands) const {
    const channel_counts channels = channels_of(call);
    const bool has_fours = channels.outputs % 4 == 0;
    const bool on_fours = (tile.channels % 4 == 0 || tile.channels >= channels.outputs) &&
                          (channels.groups == 1 || has_fours);
    const image result = image_of(call.output(), axes, on_fours);
    const index_t reach = std::abs(result.n) * tile.images + std::abs(result.h) * tile.rows +
                          std::abs(result.w) * tile.columns;
    const bool have_quads = list_operand_images(call, forms, axes, on_fours, operands);
    const image_extents size = axes.pick(call.output().shape);
    const image_extents unpooled = axes.pick(call.unpooled());
    return {result,
            narrow(size.n),
            narrow(size.h),
            narrow(size.w),
            narrow(unpooled.h),
            narrow(unpooled.w),
            result.has_quads && has_fours && have_quads && reach < longest_axis / 8};
  }

  block_tile tile;
  window_spec read;  ///< this and the next three are as in `static_tile` and its layout
  window_spec pool;
  int quads;
  int loaded_together;
  image_axes axes;

 private:
  static int narrow(index_t extent) { return static_cast<int>(extent); }

  /// The step that reads the launch's input.
  const step_call& first_of(const step_call& call) const {
    return tile.fuses_producer ? call.companions[0] : call;
  }

  tile_counts tile_counts_of(const step_call& call) const {
    const channel_counts channels = channels_of(call);
    const image_extents output = axes.pick(call.output().shape);
    return {divider<int>(tiles_of(channels.outputs, tile.channels)), divider<int>(channels.groups),
            divider<int>(ceil_div(output.w, tile.columns)),
            divider<int>(ceil_div(output.h, tile.rows))};
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
