// Transforms Winograd's products back, and takes them through the epilogue to the output.
#pragma once

#include "loomtile/cpu/winograd/config.hpp"
#include "loomtile/cpu/winograd/walk.hpp"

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
        sums_(reinterpret_cast<const float*>(call.scratch + scratch.sums)),
        block_sums_(layout.block_sums()) {
    staging_.open(output_, config.epilogue, call, winograd_config::axes,
                  patch_tile(config.patch.columns.patch, config.pool, layout.tile.lanes));
    staging_.place_buffers(call.scratch, scratch.staged);
  }

  const image& operand(int place) const { return output_.operand(place); }

  /// Writes some blocks of a run of patches, which has this `place` in the chunk.
  void write(const patch_run& first, index_t place, interval blocks) {
    const index_t run = first.count;
    const float* sums = sums_ + place * layout_.patch_sums();
    const index_t channels = layout_.block_channels();
    const pixel_box pixels{
        {first.item, first.item + 1},
        {first.row, min_of(first.row + patch_rows_, call_.wanted.rows.end)},
        {first.column, min_of(first.column + run * patch_columns_, call_.wanted.columns.end)}};
    for (index_t block = blocks.begin; block < blocks.end; ++block, sums += block_sums_) {
      const interval own{block * channels, min_of((block + 1) * channels, layout_.output_channels)};
      const index_t room =
          config_.epilogue.has_masks ? own.size() : round_up(own.size(), layout_.tile.lanes);
      const staged_box box{pixels,           own, pixels.rows.size(), pixels.columns.size(), room,
                           own.size() < room};
      const bool is_staged = box.overhangs || staging_.is_needed();
      if (is_staged) staging_.enter(box);
      transform(box, run, sums);
      if (is_staged) staging_.leave(box);
    }
  }

 private:
  void transform(const staged_box& box, index_t run, const float* sums) const {
    const image& output = output_.output();
    const index_t size = config_.epilogue.tensors[0].size;
    const auto position = [&](index_t item, index_t row, index_t column) {
      return tile_position{item, row, column, 0,
                           (item * output.n + row * output.h + column * output.w) * size};
    };
    const auto& [items, rows, columns] = box.pixels;
    const index_t last_width = columns.size() - (run - 1) * patch_columns_;
    tile_position whole[max_points];
    tile_position last[max_points];
    for (index_t m = 0; m < patch_columns_; ++m) {
      whole[m] = position(0, 0, m);
      last[m] = position(0, 0, m < last_width ? m : 0);
    }
    config_.transform_output(output_, {.first = sums,
                                       .patch_stride = layout_.patch_sums(),
                                       .point_stride = layout_.block_channels(),
                                       .corner = position(items.begin, rows.begin, columns.begin),
                                       .rows = rows.size(),
                                       .columns = columns.size(),
                                       .channels = box.channels,
                                       .row_bytes = output.h * size,
                                       .patch_bytes = patch_columns_ * output.w * size,
                                       .whole = whole,
                                       .last = last});
  }

  const winograd_config& config_;
  const step_call& call_;
  const winograd_layout& layout_;
  index_t patch_rows_;
  index_t patch_columns_;
  const float* sums_;
  index_t block_sums_;
  destination output_;
  staging staging_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
