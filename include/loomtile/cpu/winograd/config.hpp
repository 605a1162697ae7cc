// A step of the Winograd core as its driver sees it.
#pragma once

#include <utility>

#include "loomtile/cpu/border.hpp"
#include "loomtile/cpu/direct/band.hpp"
#include "loomtile/cpu/tile/staging.hpp"
#include "loomtile/cpu/winograd/layout.hpp"
#include "loomtile/cpu/winograd/patches.hpp"
#include "loomtile/cpu/winograd/products.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct winograd_config {
  static constexpr float padding = 0;
  static constexpr image_axes axes = image_axes_for(pattern::convolution, 4);

  winograd_patch patch;
  tile_shape tile;
  int input_lanes;
  window_spec window;
  border_kind border;
  window_spec pool;
  bool in_parts;
  bool converts;      ///< the input, from bytes or to bf16, so it is never read in place
  int depth;          ///< the channels in a term. To all but the reader, a term is one channel.
  index_t band_rows;  ///< zero for as many as are asked for
  index_t l2_bytes;
  void (*pack)(const winograd_layout&, const step_call&, bool rounds, std::byte* packed);
  band_reader read;
  border_writer write_border;
  matrix_copy copy_input;
  input_transform transform_input[2][2];  ///< by whether a part is short in rows, and in columns
  point_kernel (*kernel_of_height)(index_t);
  output_transform transform_output;
  epilogue_description epilogue;

  LOOMTILE_PLAIN_FUNCTION winograd_layout layout_of(const step_call& call) const {
    image_extents in = axes.pick(call.operand(0).shape);
    in.c = ceil_div(in.c, depth);
    return {patch, tile, input_lanes, window, pool, in, axes.pick(call.output().shape), l2_bytes};
  }
};

/// What the matrix product at one point works on. Strides are in floats.
struct point_job {
  const float* weights_of(index_t block) const { return weights + block * block_weights; }

  tap_list taps;
  const float* weights;
  index_t block_weights;
  const float* starts;  ///< zeros, or at one point the bias
  index_t starts_stride;
  int ends;  ///< 2 if it serves only a patch's last row, plus 1 if only its last column
};

/// Offsets in the scratch memory.
struct winograd_scratch {
  LOOMTILE_COMPACT winograd_scratch(const winograd_config& config, const winograd_layout& layout) {
    const auto take = [&](index_t bytes) {
      return std::exchange(end, end + round_up(bytes, buffer_alignment));
    };
    staged = {layout.staged_outputs(), layout.block_channels()};
    take(staging::bytes(config.epilogue, staged));
    run = config.in_parts ? run_in_parts(layout.input_channels) : layout.input_channels;
    const index_t list_bytes = layout.patch.products() * index_t{sizeof(index_t)};
    taps = take(layout.input_channels / run * list_bytes);
    points = take(layout.patch.points() * index_t{sizeof(point_job)});
    pixels = take(list_bytes);
    padded_pixels = take(list_bytes);
    zeros = take(layout.zero_count() * layout.float_bytes);
    bias = take(layout.block_count() * layout.block_channels() * layout.float_bytes);
    band = take(layout.band_size() * layout.float_bytes);
    inputs = take(layout.inputs_size() * layout.float_bytes);
    sums = take(layout.blocks_at_once() * layout.block_sums() * layout.float_bytes);
  }

  staging_size staged;  ///< its buffers come first
  index_t run;          ///< the channels that one tap stands for
  index_t taps, points, pixels, padded_pixels, zeros, bias, band;
  index_t inputs;  ///< by product, patch and channel
  index_t sums;    ///< by block, patch, point and channel
  index_t end = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
