// Multiplies each point of a chunk of Winograd's patches by its weights.
#pragma once

#include <cstddef>
#include <cstring>

#include "loomtile/cpu/winograd/config.hpp"
#include "loomtile/cpu/winograd/walk.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class patch_multiplier {
 public:
  /// `bias` is null if there is none.
  LOOMTILE_COMPACT patch_multiplier(const winograd_config& config, const step_call& call,
                                    const winograd_layout& layout, const winograd_scratch& scratch,
                                    const image* bias)
      : config_(config),
        layout_(layout),
        points_(reinterpret_cast<point_job*>(call.scratch + scratch.points)),
        inputs_(reinterpret_cast<const float*>(call.scratch + scratch.inputs)),
        sums_(reinterpret_cast<float*>(call.scratch + scratch.sums)),
        block_sums_(layout.block_sums()),
        run_(scratch.run) {
    const auto& [rows, columns] = layout.patch;
    const auto* const zeros = reinterpret_cast<const float*>(call.scratch + scratch.zeros);
    const auto* weights = reinterpret_cast<const float*>(call.packed);
    auto* taps = reinterpret_cast<index_t*>(call.scratch + scratch.taps);
    const index_t blocks = layout.block_count();
    const index_t point_stride = layout.point_stride();
    point_job* job = points_;
    for (int column = 0; column < columns.points; ++column) {
      for (int row = 0; row < rows.points; ++row, ++job) {
        const index_t* const first = taps;
        taps = list_taps(row, column, point_stride, taps);
        const index_t size = (taps - first) * run_ * layout.block_channels();
        *job = {{first, taps}, weights, size, zeros, 0, (row == 0 ? 2 : 0) + (column == 0 ? 1 : 0)};
        weights += blocks * size;
      }
    }
    if (bias == nullptr) return;
    job = points_ + unit_point(columns.points) * rows.points + unit_point(rows.points);
    job->starts_stride = layout.block_channels();
    job->starts = reinterpret_cast<const float*>(
        padded_bias(*bias, 1, layout.output_channels, blocks * layout.block_channels(),
                    reinterpret_cast<float*>(call.scratch + scratch.bias)));
  }

  /// Sets the chunk that the next calls are for: some of the walk's patches.
  LOOMTILE_PLAIN_FUNCTION void take(const patch_walk& walk, interval chunk) {
    patches_ = chunk.size();
    for (int ends = 0; ends < 4; ++ends) {
      const interval having = walk.having(ends >= 2, ends % 2 == 1);
      tiling& own = tilings_[ends];
      own.patches = {max_of(having.begin - chunk.begin, 0),
                     min_of(having.end, chunk.end) - chunk.begin};
      if (own.patches.empty()) continue;
      const index_t tiles = ceil_div(own.patches.size(), layout_.tile.mr);
      const index_t height = own.patches.size() / tiles;
      own.taller = own.patches.size() % tiles;
      own.lower = tiles - own.taller;
      own.multiply_lower = config_.kernel_of_height(height);
      own.multiply_taller = own.taller > 0 ? config_.kernel_of_height(height + 1) : nullptr;
      const index_t channels = layout_.block_channels();
      own.ahead_stride =
          ceil_div(channels * layout_.float_bytes, tiles * prefetches_per_term(channels));
    }
  }

  /// The next call will start with `next_block`.
  LOOMTILE_PLAIN_FUNCTION void multiply(interval blocks, index_t next_block) const {
    const index_t channels = layout_.block_channels();
    point_product call{};
    call.input_stride = layout_.padded_inputs();
    call.run = run_;
    call.sum_stride = layout_.patch_sums();
    const point_job* const end = points_ + layout_.patch.points();
    float* first_sums = sums_;
    for (const point_job* job = points_; job != end; ++job, first_sums += channels) {
      const tiling& tiles = tilings_[job->ends];
      if (tiles.patches.size() < patches_) clear(first_sums, blocks.size(), tiles.patches);
      if (tiles.patches.empty()) continue;
      const float* const inputs = inputs_ + tiles.patches.begin * call.input_stride;
      float* sums = first_sums + tiles.patches.begin * call.sum_stride;
      call.taps = job->taps;
      call.weights = job->weights_of(blocks.begin);
      call.ahead_stride = tiles.ahead_stride;
      for (index_t block = blocks.begin; block < blocks.end; ++block, sums += block_sums_) {
        const float* const next = block + 1 < blocks.end ? call.weights + job->block_weights
                                  : job + 1 != end       ? job[1].weights_of(blocks.begin)
                                                         : points_->weights_of(next_block);
        call.inputs = inputs;
        call.starts = job->starts + block * job->starts_stride;
        call.sums = sums;
        call.ahead = reinterpret_cast<const std::byte*>(next);
        if (tiles.taller > 0) tiles.multiply_taller(call, tiles.taller);
        tiles.multiply_lower(call, tiles.lower);
        call.weights = next;
      }
    }
  }

 private:
  /// Register tiles for the patches of a chunk that need a point. Their heights differ by one.
  struct tiling {
    interval patches;
    index_t taller, lower;
    point_kernel multiply_taller, multiply_lower;
    index_t ahead_stride;
  };

  /// Lists the inputs that a point sums, in the order of its weights, and returns the list's end.
  index_t* list_taps(int row, int column, index_t point_stride, index_t* taps) const {
    const auto& [rows, columns] = layout_.patch;
    for (int down = 0; down < rows.parts_at(row); ++down) {
      for (int across = 0; across < columns.parts_at(column); ++across) {
        const index_t product = layout_.patch.products_before(down, across) +
                                index_t{row} * columns.points_in(across) + column;
        for (index_t channel = 0; channel < layout_.input_channels; channel += run_)
          *taps++ = product * point_stride + channel;
      }
    }
    return taps;
  }

  /// Zeroes a point's sums in the patches that do not need it. The transform still reads them, and
  /// whatever else the memory holds could slow it down.
  LOOMTILE_PLAIN_FUNCTION void clear(float* sums, index_t blocks, interval needed) const {
    const auto bytes = static_cast<std::size_t>(layout_.block_channels()) * sizeof(float);
    for (index_t patch = 0; patch < patches_; ++patch) {
      if (patch >= needed.begin && patch < needed.end) continue;
      for (index_t block = 0; block < blocks; ++block)
        std::memset(sums + block * block_sums_ + patch * layout_.patch_sums(), 0, bytes);
    }
  }

  const winograd_config& config_;
  const winograd_layout& layout_;
  point_job* points_;
  const float* inputs_;
  float* sums_;
  index_t block_sums_;
  index_t run_;
  index_t patches_ = 0;  ///< in the chunk
  tiling tilings_[4];    ///< by `point_job::ends`
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
