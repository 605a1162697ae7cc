// Transforms Winograd's products back, and takes them through the epilogue to the output.
#pragma once

#include "loomtile/cpu/winograd/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class patch_writer {
 public:
  LOOMTILE_COMPACT patch_writer(const winograd_config& config, const step_call& call,
                                const winograd_layout& layout, const winograd_scratch& scratch)
      : config_(config),
        call_(call),
        layout_(layout),
        patch_rows_(layout.patch_rows()),
        patch_columns_(layout.patch_columns()),
        block_products_(layout.block_products()) {
    staging_.open(output_, config.epilogue, call, winograd_config::axes,
                  patch_tile(config.patch, config.pool, layout.tile.lanes));
    staging_.place_buffers(call.scratch, scratch.staged);
  }

  const image& operand(int place) const { return output_.operand(place); }

  /// Writes some blocks of `run` neighbouring patches, or of all but the last, and returns how many
  /// it took. `products` are the first patch's in the first block.
  index_t write(const patch_place& first, index_t run, interval blocks, const float* products) {
    const index_t channels = layout_.block_channels();
    const index_t end_column = call_.wanted.columns.end;
    const interval rows{first.row, min_of(first.row + patch_rows_, call_.wanted.rows.end)};
    const bool is_low = rows.size() < patch_rows_;
    // A last patch that overhangs is staged alone, unless the others are too.
    if (run > 1 && first.column + run * patch_columns_ > end_column && !is_low &&
        !staging_.is_needed())
      --run;
    const index_t width = run * patch_columns_;
    const pixel_box pixels{{first.item, first.item + 1},
                           rows,
                           {first.column, min_of(first.column + width, end_column)}};
    for (index_t block = blocks.begin; block < blocks.end; ++block, products += block_products_) {
      const interval own{block * channels, min_of((block + 1) * channels, layout_.output_channels)};
      const index_t room =
          config_.epilogue.has_masks ? own.size() : round_up(own.size(), layout_.tile.lanes);
      const bool overhangs = is_low || pixels.columns.size() < width || own.size() < room;
      const staged_box box{pixels, own, patch_rows_, width, room, overhangs};
      const bool is_staged = overhangs || staging_.is_needed();
      if (is_staged) staging_.enter(box);
      transform(box, products);
      if (is_staged) staging_.leave(box);
    }
    return run;
  }

 private:
  void transform(const staged_box& box, const float* products) const {
    const image& output = output_.output();
    const index_t size = config_.epilogue.tensors[0].size;
    const auto position = [&](index_t item, index_t row, index_t column) {
      return tile_position{item, row, column, 0,
                           (item * output.n + row * output.h + column * output.w) * size};
    };
    tile_position positions[max_patch_points];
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
  const winograd_layout& layout_;
  index_t patch_rows_;
  index_t patch_columns_;
  index_t block_products_;
  destination output_;
  staging staging_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
