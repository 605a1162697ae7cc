// The Winograd core's driver. For a chunk of patches at a time it transforms the inputs, multiplies
// each point by its weights, and transforms the products back. It is no template: all that differs
// between steps is in a `winograd_config`.
#pragma once

#include <cstddef>
#include <cstring>

#include "loomtile/cpu/winograd/multiplier.hpp"
#include "loomtile/cpu/winograd/packing.hpp"
#include "loomtile/cpu/winograd/reader.hpp"
#include "loomtile/cpu/winograd/writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class winograd_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t packed_bytes(const winograd_config& config,
                                                      const step_call& call) {
    return config.layout_of(call).packed_bytes() + (config.depth > 1 ? buffer_alignment : 0);
  }

  LOOMTILE_SHARED_COMPACT static void pack(const winograd_config& config, const step_call& call,
                                           std::byte* packed) {
    config.pack(config.layout_of(call), call, config.converts, packed);
  }

  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const winograd_config& config,
                                                       const step_call& call) {
    return winograd_scratch(config, config.layout_of(call)).end;
  }

  LOOMTILE_SHARED static void run(const winograd_config& config, const step_call& call) {
    winograd_driver driver(config, call);
    const auto& [items, rows, columns, channels] = call.wanted;
    if (driver.blocks_.empty()) return;
    if (config.band_rows == 0) return driver.compute({items, rows, columns});
    for (index_t item = items.begin; item < items.end; ++item) {
      for (index_t row = rows.begin; row < rows.end; row += config.band_rows) {
        driver.compute(
            {{item, item + 1}, {row, min_of(row + config.band_rows, rows.end)}, columns});
      }
    }
  }

 private:
  LOOMTILE_COMPACT winograd_driver(const winograd_config& config, const step_call& call)
      : layout_(config.layout_of(call)),
        scratch_(config, layout_),
        reader_(config, call, layout_, scratch_),
        writer_(config, call, layout_, scratch_),
        multiplier_(config, call, layout_, scratch_,
                    config.epilogue.bias >= 0 ? &writer_.operand(config.epilogue.bias) : nullptr),
        blocks_(call.wanted.channels.of(layout_.block_count())) {
    std::memset(call.scratch + scratch_.zeros, 0,
                static_cast<std::size_t>(layout_.zero_count()) * sizeof(float));
  }

  /// Deals the register tiles out evenly to as few chunks as will hold them.
  LOOMTILE_PLAIN_FUNCTION void compute(const pixel_box& box) {
    const index_t most = layout_.chunk();
    const index_t longest = layout_.longest_run();
    const index_t at_once = layout_.blocks_at_once();
    const index_t total = layout_.patches_in(box.size());
    // Sorting would take a larger box's edges out of the cache.
    const patch_walk walk(box, layout_.patch_rows(), layout_.patch_columns(), total <= most);
    patch_walk::cursor next;
    for (index_t done = 0, chunks = ceil_div(total, most); chunks > 0; --chunks) {
      const index_t count =
          min_of(total - done, round_up(ceil_div(total - done, chunks), layout_.tile.mr));
      const patch_walk::cursor start = next;
      const auto for_each_run = [&](auto visit) {
        next = start;
        for (index_t place = 0; place < count; place += next.run.count)
          visit(walk.next(next, min_of(count - place, longest)), place);
      };
      for_each_run([&](const patch_run& run, index_t place) { reader_.read(run, place); });
      multiplier_.take(walk, {done, done + count});
      for (index_t first = blocks_.begin; first < blocks_.end; first += at_once) {
        const interval blocks{first, min_of(first + at_once, blocks_.end)};
        multiplier_.multiply(blocks, blocks.end < blocks_.end ? blocks.end : blocks_.begin);
        for_each_run(
            [&](const patch_run& run, index_t place) { writer_.write(run, place, blocks); });
      }
      done += count;
    }
  }

  winograd_layout layout_;
  winograd_scratch scratch_;
  patch_reader reader_;
  patch_writer writer_;
  patch_multiplier multiplier_;
  interval blocks_;  ///< that this call computes
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
