// A step of the Winograd core as its driver sees it.
#pragma once

#include <utility>

#include "loomtile/cpu/border.hpp"
#include "loomtile/cpu/direct/band.hpp"
#include "loomtile/cpu/tile/long_sums.hpp"
#include "loomtile/cpu/tile/micro_kernel.hpp"
#include "loomtile/cpu/tile/staging.hpp"
#include "loomtile/cpu/winograd/layout.hpp"
#include "loomtile/cpu/winograd/patches.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct winograd_config {
  static constexpr float padding = 0;
  static constexpr image_axes axes = image_axes_for(pattern::convolution, 4);

  int patch;
  tile_shape tile;
  window_spec window;
  border_kind border;
  window_spec pool;
  bool in_parts;
  bool rounds;        ///< `read` and `pack` round to bf16, so no input is read in place
  index_t band_rows;  ///< zero for as many as are asked for
  index_t l2_bytes;
  void (*pack)(const winograd_layout&, const image& weights, float* packed);
  band_reader read;
  border_writer write_border;
  matrix_copy copy_input;
  input_transform transform_input;
  micro_kernel_function multiply;
  output_transform transform_output;
  epilogue_description epilogue;

  LOOMTILE_PLAIN_FUNCTION winograd_layout layout_of(const step_call& call) const {
    return {patch,
            tile,
            window,
            pool,
            axes.pick(call.operand(0).shape),
            axes.pick(call.output().shape),
            l2_bytes};
  }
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
    taps = take(layout.input_channels / run * index_t{sizeof(index_t)});
    zeros = take(layout.zero_count() * layout.float_bytes);
    bias = take(layout.block_count() * layout.block_channels() * layout.float_bytes);
    band = take(layout.band_size() * layout.float_bytes);
    inputs = take(layout.inputs_size() * layout.float_bytes);
    products = take(layout.blocks_at_once() * layout.block_products() * layout.float_bytes);
  }

  staging_size staged;  ///< its buffers come first
  index_t run;          ///< the channels that one tap stands for
  index_t taps, zeros, bias, band;
  index_t inputs;    ///< by point, patch and channel
  index_t products;  ///< by block, patch, point and channel
  index_t end = 0;
};

/// A patch, by its first output after the pool.
struct patch_place {
  index_t item, row, column;
};

inline constexpr int max_patch_points = 6 * 6;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
