// The Winograd core's driver, for 3x3 convolutions. For a chunk of patches at a time it transforms
// the inputs, multiplies each point with the direct core's micro-kernel, and transforms the
// products back. It is no template: all that differs between steps is in a `winograd_config`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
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

  int patch;
  tile_shape tile;
  window_spec window;
  border_kind border;
  window_spec pool;
  bool in_parts;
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

  /// Offsets in the scratch memory.
  struct scratch_layout {
    LOOMTILE_COMPACT scratch_layout(const winograd_config& config, const winograd_layout& layout) {
      const auto take = [&](index_t bytes) {
        return std::exchange(end, end + round_up(bytes, buffer_alignment));
      };
      staged = {layout.staged_outputs(), layout.block_channels()};
      take(staging::bytes(config.epilogue, staged));
      run = config.in_parts ? run_in_parts(layout.input_channels) : layout.input_channels;
      taps = take(layout.input_channels / run * index_t{sizeof(index_t)});
      zeros = take(layout.zero_count() * float_size);
      bias = take(layout.block_count() * layout.block_channels() * float_size);
      band = take(layout.band_size() * float_size);
      inputs = take(layout.inputs_size() * float_size);
      products = take(layout.blocks_at_once() * layout.block_products() * float_size);
    }

    staging_size staged;  ///< its buffers come first
    index_t run;          ///< the channels that one tap stands for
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
        block_products_(layout_.block_products()),
        longest_run_(layout_.longest_run()) {
    products_.walk.configure(layout_.tile.mr, 1, true, {0, 0, padded_inputs_ * float_size},
                             {0, 0, layout_.points() * layout_.block_channels() * float_size});
    products_.arguments.end_channel = layout_.block_channels();
    products_.to.tensors[0] = {};
    staging_.open(output_, config.epilogue, call, axes,
                  patch_tile(config.patch, config.pool, layout_.tile.lanes));
    staging_.place_buffers(call.scratch, scratch_.staged);

    auto* const taps = at<index_t>(scratch_.taps);
    products_.arguments.taps = taps;
    products_.arguments.run = scratch_.run;
    products_.arguments.tap_count = layout_.input_channels / scratch_.run;
    for (index_t tap = 0; tap < products_.arguments.tap_count; ++tap)
      taps[tap] = tap * scratch_.run * float_size;

    if (reads_in_place_) list_pixels(input_.h, input_.w);
    if (call.links->border_constant >= 0) {
      padding_ = border_constant_of<float>(call);
      // If the input is read in place, the band is free to hold a pixel of padding.
      config.copy_input({at(scratch_.band), 0, 1}, {&padding_, 0, 0}, 1, layout_.input_channels);
    }
    std::memset(at(scratch_.zeros), 0, static_cast<std::size_t>(layout_.zero_count() * float_size));
    if (config.epilogue.bias >= 0) {
      bias_ = padded_bias(output_.operand(config.epilogue.bias), 1, layout_.output_channels,
                          block_count_ * layout_.block_channels(), at<float>(scratch_.bias));
    }
  }

  template <class T = std::byte>
  T* at(index_t offset) const {
    return reinterpret_cast<T*>(call_.scratch + offset);
  }

  /// How many of the next `count` patches make a run: neighbours in one row.
  index_t run_from(const patch_walk& walk, index_t count) const {
    return min_of(min_of(count, longest_run_),
                  ceil_div(call_.wanted.columns.end - walk.column, patch_columns_));
  }

  void advance(patch_walk& walk, index_t run) const {
    if ((walk.column += run * patch_columns_) < call_.wanted.columns.end) return;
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
      for (index_t place = 0, run = 0; place < count; place += run, advance(walk, run)) {
        run = run_from(walk, count - place);
        read_run(walk, run, at<float>(scratch_.inputs) + place * padded_inputs_);
      }
      for (index_t first = blocks_.begin; first < blocks_.end; first += at_once) {
        const interval blocks{first, min_of(first + at_once, blocks_.end)};
        multiply(blocks, count);
        write(blocks, start, count);
      }
      left -= count;
    }
  }

  /// Fills in where each pixel of a patch lies, given the strides in floats.
  void list_pixels(index_t row_stride, index_t column_stride) {
    index_t* offsets = pixels_;
    for (index_t row = 0; row < layout_.side(); ++row) {
      for (index_t column = 0; column < layout_.side(); ++column)
        *offsets++ = (row * row_stride + column * column_stride) * float_size;
    }
  }

  /// Transforms a run of patches: in place if their channels are adjacent, and otherwise from a
  /// copy in a small band.
  void read_run(const patch_walk& first, index_t run, float* to) {
    const index_t channels = layout_.input_channels;
    const index_t row = first.row * rows_.pool.stride;
    const index_t column = first.column * columns_.pool.stride;
    if (!reads_in_place_) {
      const index_t row_terms = (run * config_.patch + 2) * channels;
      config_.read({input_, rows_, columns_, channels, padding_, config_.copy_input, first.item,
                    row, layout_.side(), column},
                   {.row = row_terms, .channel = 1, .column = channels}, at(scratch_.band));
      list_pixels(row_terms, channels);
      if (config_.write_border != nullptr)
        write_border(first.item, row, column, run * config_.patch + 2);
    }
    for (index_t step = 0; step < run * config_.patch;
         step += config_.patch, to += padded_inputs_) {
      if (reads_in_place_) {
        read_in_place(first.item, row, column + step, to);
      } else {
        config_.transform_input({at(scratch_.band) + step * channels * float_size, pixels_, 0},
                                channels, to, point_stride_);
      }
    }
  }

  /// Into a band of one row of patches, which has `width` columns. What only overhanging outputs
  /// read stays zero.
  LOOMTILE_COMPACT void write_border(index_t item, index_t row, index_t column,
                                     index_t width) const {
    const auto part = [](const sweep& axis, interval wanted, index_t first, index_t length) {
      first -= axis.window.before;
      return interval{first, min_of(first + length, axis.inputs_for(wanted).end)};
    };
    const index_t channels = layout_.input_channels;
    image source = input_;
    source.data = input_.at(item, 0, 0, 0);
    config_.write_border(config_.border,
                         {{layout_.rows.window.extent, layout_.columns.window.extent,
                           part(rows_, call_.wanted.rows, row, layout_.side()),
                           part(columns_, call_.wanted.columns, column, width)},
                          {at(scratch_.band), 0, 1, width * channels, channels},
                          source,
                          1,
                          channels,
                          float_size,
                          config_.copy_input});
  }

  /// Any padding comes from a pixel of zeros.
  void read_in_place(index_t item, index_t row, index_t column, float* to) const {
    const index_t side = layout_.side();
    const index_t top = row - rows_.window.before;
    const index_t left = column - columns_.window.before;
    patch_input input{input_.bytes_at(float_size, item, top, left), pixels_,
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
      if (config_.write_border != nullptr || padding_ != 0)
        point_at_border(item, top, left, padded);
      input.first = at(scratch_.zeros);
      input.offsets = padded;
    }
    config_.transform_input(input, layout_.input_channels, to, point_stride_);
  }

  /// Changes a patch's `offsets` from the zeros to what the border has there.
  LOOMTILE_PLAIN_FUNCTION void point_at_border(index_t item, index_t top, index_t left,
                                               index_t* offsets) const {
    const auto source = [&](const placed_slide& axis, index_t index) {
      return axis.inside(index) ? index : border_source(config_.border, index, axis.extent);
    };
    const index_t side = layout_.side();
    const index_t rows = min_of(side, rows_.inputs_for(call_.wanted.rows).end - top);
    const index_t columns = min_of(side, columns_.inputs_for(call_.wanted.columns).end - left);
    for (index_t i = 0; i < rows; ++i) {
      for (index_t j = 0; j < columns; ++j) {
        if (offsets[i * side + j] != 0) continue;
        offsets[i * side + j] =
            distance(at(scratch_.zeros),
                     config_.border == border_kind::constant
                         ? at(scratch_.band)
                         : input_.bytes_at(float_size, item, source(layout_.rows.window, top + i),
                                           source(layout_.columns.window, left + j)));
      }
    }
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
        products_.to.tensors[0].data =
            at(scratch_.products) +
            ((block - blocks.begin) * block_products_ + point * channels) * float_size;
        products_.walk.start({{0, 1}, {0, 1}, {0, patches}});
        config_.multiply(products_);
      }
    }
  }

  void write(interval blocks, patch_walk walk, index_t count) {
    const index_t channels = layout_.block_channels();
    const index_t end_column = call_.wanted.columns.end;
    for (index_t place = 0, run = 0; place < count; place += run, advance(walk, run)) {
      run = run_from(walk, count - place);
      const interval rows{walk.row, min_of(walk.row + patch_rows_, call_.wanted.rows.end)};
      const bool is_low = rows.size() < patch_rows_;
      // A last patch that overhangs is staged alone, unless the others are too.
      if (run > 1 && walk.column + run * patch_columns_ > end_column && !is_low &&
          !staging_.is_needed())
        --run;
      const index_t width = run * patch_columns_;
      const pixel_box pixels{
          {walk.item, walk.item + 1}, rows, {walk.column, min_of(walk.column + width, end_column)}};
      const float* products = at<float>(scratch_.products) + place * layout_.points() * channels;
      for (index_t block = blocks.begin; block < blocks.end; ++block, products += block_products_) {
        const interval own{block * channels,
                           min_of((block + 1) * channels, layout_.output_channels)};
        const index_t room =
            config_.epilogue.has_masks ? own.size() : round_up(own.size(), layout_.tile.lanes);
        const staged_box box{
            pixels, own,  patch_rows_,
            width,  room, is_low || pixels.columns.size() < width || own.size() < room};
        const bool is_staged = box.overhangs || staging_.is_needed();
        if (is_staged) staging_.enter(box);
        write_run(box, products);
        if (is_staged) staging_.leave(box);
      }
    }
  }

  void write_run(const staged_box& box, const float* products) const {
    const image& output = output_.output();
    const index_t size = config_.epilogue.tensors[0].size;
    const auto position = [&](index_t item, index_t row, index_t column) {
      return tile_position{item, row, column, 0,
                           (item * output.n + row * output.h + column * output.w) * size};
    };
    tile_position positions[max_points];
    for (index_t row = 0, m = 0; row < patch_rows_; ++row) {
      for (index_t column = 0; column < patch_columns_; ++column)
        positions[m++] = position(0, row, column);
    }
    const auto& [items, rows, columns] = box.pixels;
    for (index_t column = columns.begin; column < columns.end; column += patch_columns_) {
      const tile_position first = position(items.begin, rows.begin, column);
      config_.transform_output(output_,
                               {&first, positions, box.channels.begin, box.channels.size()},
                               products, layout_.block_channels());
      products += layout_.points() * layout_.block_channels();
    }
  }

  const winograd_config& config_;
  const step_call& call_;
  winograd_layout layout_;
  scratch_layout scratch_;
  image input_;
  bool reads_in_place_;
  float padding_ = 0;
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
  index_t longest_run_;
  const std::byte* bias_ = nullptr;
  index_t pixels_[max_points];  ///< the offsets of a patch's inputs, if it meets no padding
  micro_call products_;
  destination output_;
  staging staging_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
