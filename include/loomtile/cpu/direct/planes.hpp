// The direct core's driver for planar images in which each output channel reads only its own. A
// band of all the channels would hold few rows, and copy each of them several times as a halo. So
// this takes only as many planes at a time as a band can hold whole.
#pragma once

#include "loomtile/cpu/direct/driver.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class plane_driver : public direct_driver {
 public:
  LOOMTILE_SHARED static void run(const direct_config& config, const step_call& call) {
    plane_driver driver(config, call);
    if (!driver.blocks_.empty()) driver.compute_planes();
  }

 protected:
  using direct_driver::direct_driver;

  /// To the rest of the driver, each group of planes is a whole image. Call it only once.
  LOOMTILE_COMPACT void compute_planes() {
    // A transposition needs many channels.
    if (!layout_.per_channel || input_.w != 1 || staging_.is_needed() || wanted_.empty())
      return compute(wanted_);
    const index_t channels = layout_.tile.channels();
    const index_t all = layout_.pixel_terms;
    const index_t each =
        layout_.rows.span(wanted_.rows.size()) *
        planar_band(channels, layout_.columns, wanted_.columns.size(), layout_.tile.lanes).row;
    const index_t at_once = max_of(scratch_.band_terms / each, 1);
    const interval blocks = blocks_;
    pass(blocks.begin);
    for (index_t block = blocks.begin; block < blocks.end; block += at_once) {
      blocks_ = {0, min_of(at_once, blocks.end - block)};
      layout_.pixel_terms = min_of(blocks_.end * channels, all - block * channels);
      compute(wanted_);
      pass(blocks_.end);
    }
  }

 private:
  /// Makes the image start that many blocks later.
  void pass(index_t blocks) {
    const index_t channels = layout_.tile.channels();
    for (index_t i = 0; i < blocks; ++i) micro_.arguments.advance(first_block_, channels);
    first_block_.input = 0;
    input_.data = static_cast<std::byte*>(input_.data) +
                  blocks * channels * input_.c * config_.shape.term_size;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
