// The Winograd core's driver, for 3x3 convolutions. For a chunk of patches at a time it transforms
// the inputs, multiplies each point with the direct core's micro-kernel, and transforms the
// products back. It is no template: all that differs between steps is in a `winograd_config`.
#pragma once

#include <cstddef>
#include <cstring>

#include "loomtile/cpu/winograd/reader.hpp"
#include "loomtile/cpu/winograd/writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class winograd_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t packed_bytes(const winograd_config& config,
                                                      const step_call& call) {
    return config.layout_of(call).packed_bytes();
  }

  LOOMTILE_SHARED_COMPACT static void pack(const winograd_config& config, const step_call& call,
                                           std::byte* packed) {
    config.pack(config.layout_of(call), image_of(call.operand(1), winograd_config::axes),
                reinterpret_cast<float*>(packed));
  }

  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const winograd_config& config,
                                                       const step_call& call) {
    return winograd_scratch(config, config.layout_of(call)).end;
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
  static constexpr index_t float_size = sizeof(float);

  /// Goes through the patches of some rows, row by row and item by item.
  struct patch_walk : patch_place {
    interval rows;
  };

  LOOMTILE_COMPACT winograd_driver(const winograd_config& config, const step_call& call)
      : config_(config),
        call_(call),
        layout_(config.layout_of(call)),
        scratch_(config, layout_),
        reader_(config, call, layout_, scratch_),
        writer_(config, call, layout_, scratch_),
        patch_rows_(layout_.patch_rows()),
        patch_columns_(layout_.patch_columns()),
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

    auto* const taps = at<index_t>(scratch_.taps);
    products_.arguments.taps = taps;
    products_.arguments.run = scratch_.run;
    products_.arguments.tap_count = layout_.input_channels / scratch_.run;
    for (index_t tap = 0; tap < products_.arguments.tap_count; ++tap)
      taps[tap] = tap * scratch_.run * float_size;

    std::memset(at(scratch_.zeros), 0, static_cast<std::size_t>(layout_.zero_count() * float_size));
    if (config.epilogue.bias >= 0) {
      bias_ = padded_bias(writer_.operand(config.epilogue.bias), 1, layout_.output_channels,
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
    patch_walk walk{{items.begin, rows.begin, call_.wanted.columns.begin}, rows};
    const index_t at_once = layout_.blocks_at_once();
    index_t left = items.size() * ceil_div(rows.size(), patch_rows_) *
                   ceil_div(call_.wanted.columns.size(), patch_columns_);
    for (index_t chunks = ceil_div(left, layout_.chunk()); chunks > 0; --chunks) {
      const index_t count = min_of(left, round_up(ceil_div(left, chunks), layout_.tile.mr));
      const patch_walk start = walk;
      for (index_t place = 0, run = 0; place < count; place += run, advance(walk, run)) {
        run = run_from(walk, count - place);
        reader_.read(walk, run, at<float>(scratch_.inputs) + place * padded_inputs_);
      }
      for (index_t first = blocks_.begin; first < blocks_.end; first += at_once) {
        const interval blocks{first, min_of(first + at_once, blocks_.end)};
        multiply(blocks, count);
        write(blocks, start, count);
      }
      left -= count;
    }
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
    const index_t each = layout_.points() * layout_.block_channels();
    for (index_t place = 0, run = 0; place < count; place += run, advance(walk, run)) {
      run = writer_.write(walk, run_from(walk, count - place), blocks,
                          at<float>(scratch_.products) + place * each);
    }
  }

  const winograd_config& config_;
  const step_call& call_;
  winograd_layout layout_;
  winograd_scratch scratch_;
  patch_reader reader_;
  patch_writer writer_;
  index_t patch_rows_;
  index_t patch_columns_;
  index_t block_count_;
  interval blocks_;  ///< that this call computes
  index_t padded_inputs_;
  index_t point_stride_;
  index_t block_products_;
  index_t longest_run_;
  const std::byte* bias_ = nullptr;
  micro_call products_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
