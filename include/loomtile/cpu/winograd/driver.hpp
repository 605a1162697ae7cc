// The Winograd core's driver, for 3x3 convolutions. For a chunk of patches at a time it transforms
// the inputs, multiplies each point with the direct core's micro-kernel, and transforms the
// products back. It is no template: all that differs between steps is in a `winograd_config`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "loomtile/cpu/direct/band.hpp"
#include "loomtile/cpu/tile/long_sums.hpp"
#include "loomtile/cpu/tile/micro_kernel.hpp"
#include "loomtile/cpu/winograd/layout.hpp"
#include "loomtile/cpu/winograd/patches.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct winograd_config {
  static constexpr float padding = 0;

  int patch;
  tile_shape tile;
  window_spec window;
  window_spec pool;
  bool in_parts;
  index_t band_rows;  ///< zero for as many as are asked for
  index_t l2_bytes;
  void (*pack)(const winograd_layout&, const image& weights, float* packed);
  band_reader read;
  input_transform transform_input;
  micro_kernel_function multiply;
  output_transform transform_output;
  epilogue_description epilogue;
};

class winograd_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t packed_bytes(const winograd_config& config,
                                                      const step_call& call) {
    return layout_of(config, call).packed_bytes();
  }

  LOOMTILE_SHARED_COMPACT static void pack(const winograd_config& config, const step_call& call,
                                           std::byte* packed) {
    config.pack(layout_of(config, call), image_of(call.operand(1), axes),
                reinterpret_cast<float*>(packed));
  }

  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const winograd_config& config,
                                                       const step_call& call) {
    return scratch_layout(config, layout_of(config, call)).end;
  }

  LOOMTILE_SHARED static void run(const winograd_config& config, const step_call& call) {
    winograd_driver driver(config, call);
    const output_range& wanted = call.wanted;
    if (driver.blocks_.empty()) return;
    if (config.band_rows == 0) return driver.compute(wanted.items, wanted.rows);
    for (index_t item = wanted.items.begin; item < wanted.items.end; ++item) {
      for (index_t row = wanted.rows.begin; row < wanted.rows.end; row += config.band_rows)
        driver.compute({item, item + 1}, {row, min_of(row + config.band_rows, wanted.rows.end)});
    }
  }

 private:
  static constexpr image_axes axes = image_axes_for(pattern::convolution, 4);
  static constexpr int max_points = 6 * 6;
  static constexpr index_t float_size = sizeof(float);

  /// Offsets in the scratch memory, which begins with what the epilogue needs.
  struct scratch_layout {
    LOOMTILE_COMPACT scratch_layout(const winograd_config& config, const winograd_layout& layout) {
      const auto take = [&](index_t bytes) {
        return std::exchange(end, end + round_up(bytes, buffer_alignment));
      };
      take(config.epilogue.scratch_bytes(patch_tile(config.patch, config.pool, layout.tile.lanes)));
      run = config.in_parts ? run_in_parts(layout.input_channels) : layout.input_channels;
      taps = take(layout.input_channels / run * index_t{sizeof(index_t)});
      zeros = take(layout.zero_count() * float_size);
      bias = take(layout.block_count() * layout.block_channels() * float_size);
      band = take(layout.band_size() * float_size);
      inputs = take(layout.inputs_size() * float_size);
      products = take(layout.blocks_at_once() * layout.block_products() * float_size);
    }

    index_t run;  ///< the channels that one tap stands for
    index_t taps, zeros, bias, band;
    index_t inputs;    ///< by point, patch and channel
    index_t products;  ///< by block, patch, point and channel
    index_t end = 0;
  };

  /// Goes through the patches of some rows, row by row and item by item. Rows and columns are those
  /// of a patch's first output, after the pool.
  struct patch_walk {
    index_t item, row, column;
    interval rows;
  };

  LOOMTILE_PLAIN_FUNCTION static winograd_layout layout_of(const winograd_config& config,
                                                           const step_call& call) {
    return {config.patch,
            config.tile,
            config.window,
            config.pool,
            axes.pick(call.operand(0).shape),
            axes.pick(call.output().shape),
            config.l2_bytes};
  }

  LOOMTILE_COMPACT winograd_driver(const winograd_config& config, const step_call& call)
      : config_(config),
        call_(call),
        layout_(layout_of(config, call)),
        scratch_(config, layout_),
        input_(image_of(call.operand(0), axes)),
        reads_in_place_(input_.c == 1 && layout_.input_channels >= layout_.tile.lanes),
        rows_(ending_with(layout_.rows, call.wanted.rows)),
        columns_(ending_with(layout_.columns, call.wanted.columns)),
        patch_rows_(config.patch / config.pool.rows.stride),
        patch_columns_(config.patch / config.pool.columns.stride),
        block_count_(layout_.block_count()),
        blocks_(call.wanted.channels.of(block_count_)),
        padded_inputs_(layout_.padded_inputs()),
        point_stride_(layout_.point_stride()),
        block_products_(layout_.block_products()) {
    products_.walk.configure(layout_.tile, true, {0, padded_inputs_ * float_size},
                             {0, layout_.points() * layout_.block_channels() * float_size});
    products_.arguments.end_channel = layout_.block_channels();
    const tile_shape outputs = patch_tile(config.patch, config.pool, layout_.tile.lanes);
    output_.open(config.epilogue, call, axes, outputs, call.scratch);
    for (int m = 0; m < outputs.mr; ++m)
      patch_positions_[m] = output_position(m / patch_columns_, m % patch_columns_);

    auto* const taps = at<index_t>(scratch_.taps);
    products_.arguments.taps = taps;
    products_.arguments.run = scratch_.run;
    products_.arguments.tap_count = layout_.input_channels / scratch_.run;
    for (index_t tap = 0; tap < products_.arguments.tap_count; ++tap)
      taps[tap] = tap * scratch_.run * float_size;

    reads_in_place_
        ? list_pixels(pixels_, input_.h, input_.w)
        : list_pixels(pixels_, layout_.side() * layout_.input_channels, layout_.input_channels);
    std::memset(at(scratch_.zeros), 0, static_cast<std::size_t>(layout_.zero_count() * float_size));
    if (config.epilogue.bias >= 0) {
      bias_ = padded_bias(output_.operands[config.epilogue.bias], 1, layout_.output_channels,
                          block_count_ * layout_.block_channels(), at<float>(scratch_.bias));
    }
  }

  template <class T = std::byte>
  T* at(index_t offset) const {
    return reinterpret_cast<T*>(call_.scratch + offset);
  }

  tile_position output_position(index_t row, index_t column) const {
    const image& output = output_.output;
    return {row, column, 0, (row * output.h + column * output.w) * config_.epilogue.output_size};
  }

  void advance(patch_walk& walk) const {
    if ((walk.column += patch_columns_) < call_.wanted.columns.end) return;
    walk.column = call_.wanted.columns.begin;
    if ((walk.row += patch_rows_) < walk.rows.end) return;
    walk.row = walk.rows.begin;
    ++walk.item;
  }

  /// Deals the register tiles out evenly to as few chunks as will hold them.
  LOOMTILE_PLAIN_FUNCTION void compute(interval items, interval rows) {
    patch_walk walk{items.begin, rows.begin, call_.wanted.columns.begin, rows};
    const index_t at_once = layout_.blocks_at_once();
    index_t left = items.size() * ceil_div(rows.size(), patch_rows_) *
                   ceil_div(call_.wanted.columns.size(), patch_columns_);
    for (index_t chunks = ceil_div(left, layout_.chunk()); chunks > 0; --chunks) {
      const index_t count = min_of(left, round_up(ceil_div(left, chunks), layout_.tile.mr));
      const patch_walk start = walk;
      for (index_t place = 0; place < count; ++place, advance(walk))
        read_patch(walk, at<float>(scratch_.inputs) + place * padded_inputs_);
      for (index_t first = blocks_.begin; first < blocks_.end; first += at_once) {
        const interval blocks{first, min_of(first + at_once, blocks_.end)};
        multiply(blocks, count);
        write(blocks, start, count);
      }
      left -= count;
    }
  }

  /// Fills in where each pixel of a patch lies, given the strides in floats.
  void list_pixels(index_t* offsets, index_t row_stride, index_t column_stride) const {
    for (index_t row = 0; row < layout_.side(); ++row) {
      for (index_t column = 0; column < layout_.side(); ++column)
        *offsets++ = (row * row_stride + column * column_stride) * float_size;
    }
  }

  /// Reads a patch in place if its channels are adjacent, with any padding from a pixel of zeros.
  /// Otherwise it is first copied to a small band.
  void read_patch(const patch_walk& patch, float* to) const {
    const index_t side = layout_.side();
    const index_t channels = layout_.input_channels;
    const index_t row = patch.row * rows_.pool.stride;
    const index_t column = patch.column * columns_.pool.stride;
    if (!reads_in_place_) {
      config_.read({input_, rows_, columns_, channels, 0.0F, patch.item, row, side, column},
                   {.row = side * channels, .channel = 1, .column = channels}, at(scratch_.band));
      return config_.transform_input({at(scratch_.band), pixels_, 0}, channels, to, point_stride_);
    }
    const index_t top = row - rows_.window.before;
    const index_t left = column - columns_.window.before;
    patch_input input{input_.bytes_at(float_size, patch.item, top, left), pixels_,
                      2 * config_.patch * input_.w * float_size};
    index_t padded[max_points];
    if (top < 0 || top + side > rows_.window.extent || left < 0 ||
        left + side > columns_.window.extent) {
      // Counted from the zeros, since the patch's first pixel may lie outside the tensor.
      const index_t shift = distance(at(scratch_.zeros), input.first);
      for (index_t i = 0; i < side; ++i) {
        const bool has_row = rows_.window.inside(top + i);
        for (index_t j = 0; j < side; ++j) {
          padded[i * side + j] =
              has_row && columns_.window.inside(left + j) ? shift + pixels_[i * side + j] : 0;
        }
      }
      input.first = at(scratch_.zeros);
      input.offsets = padded;
    }
    config_.transform_input(input, channels, to, point_stride_);
  }

  static index_t distance(const void* from, const void* to) {
    return static_cast<index_t>(reinterpret_cast<std::uintptr_t>(to) -
                                reinterpret_cast<std::uintptr_t>(from));
  }

  void multiply(interval blocks, index_t patches) {
    const index_t channels = layout_.block_channels();
    const index_t points = layout_.points();
    const auto panel_at = [&](index_t point, index_t block) {
      return call_.packed + (point * block_count_ + block) * layout_.panel() * float_size;
    };
    // Every output of a patch has this point once in its sum, so a bias can start there.
    const index_t bias_point = bias_ == nullptr ? -1 : layout_.side() + 1;
    products_.arguments.prefetch_stride =
        channels * float_size / ceil_div(patches, layout_.tile.mr);
    for (index_t point = 0; point < points; ++point) {
      products_.arguments.input = at(scratch_.inputs) + point * point_stride_ * float_size;
      for (index_t block = blocks.begin; block < blocks.end; ++block) {
        products_.arguments.first_block = {
            0, channels, 0, panel_at(point, block),
            point == bias_point ? bias_ + block * channels * float_size : at(scratch_.zeros)};
        products_.arguments.next_weights =
            block + 1 < blocks.end ? panel_at(point, block + 1)
            : point + 1 < points
                ? panel_at(point + 1, blocks.begin)
                : panel_at(0, blocks.end < blocks_.end ? blocks.end : blocks_.begin);
        products_.to.first_output =
            at(scratch_.products) +
            ((block - blocks.begin) * block_products_ + point * channels) * float_size;
        products_.walk.start({0, 1}, {0, patches});
        config_.multiply(products_);
      }
    }
  }

  void write(interval blocks, patch_walk walk, index_t count) {
    const index_t channels = layout_.block_channels();
    for (index_t patch = 0; patch < count; ++patch, advance(walk)) {
      output_.item = walk.item;
      output_.first_output = output_.output.bytes_at(config_.epilogue.output_size, walk.item, 0, 0);
      const tile_position first = output_position(walk.row, walk.column);
      const bool overhangs = walk.row + patch_rows_ > output_.end_row ||
                             walk.column + patch_columns_ > output_.end_column;
      const float* products = at<float>(scratch_.products) + patch * layout_.points() * channels;
      for (index_t block = blocks.begin; block < blocks.end; ++block, products += block_products_) {
        config_.transform_output(output_,
                                 {&first, patch_positions_, block * channels,
                                  layout_.output_channels - block * channels, overhangs},
                                 products, channels);
      }
    }
  }

  const winograd_config& config_;
  const step_call& call_;
  winograd_layout layout_;
  scratch_layout scratch_;
  image input_;
  bool reads_in_place_;
  /// These two end with the last inputs that are needed. Any others are read as zeros, since the
  /// transforms mix them into the rest.
  sweep rows_;
  sweep columns_;
  index_t patch_rows_;  ///< this and the next: a patch's outputs, after the pool
  index_t patch_columns_;
  index_t block_count_;
  interval blocks_;  ///< that this call computes
  index_t padded_inputs_;
  index_t point_stride_;
  index_t block_products_;
  const std::byte* bias_ = nullptr;
  index_t pixels_[max_points];  ///< the offsets of a patch's inputs, if it meets no padding
  tile_position patch_positions_[max_points];
  micro_call products_;
  destination output_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
