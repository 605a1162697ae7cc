// Why a value is stored, and not fused into its consumer.
#pragma once

#include <cstdint>
#include <string_view>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

enum class stored_because : std::uint8_t {
  it_is_not,
  result,
  scheduled,
  target_never_fuses,
  constant,
  shared,
  reindexed,
  chosen,
  region_border,
  own_kernel,
  feeds_core,
  broadcast,
  core_taken,
  epilogue_full,
  epilogue_is_scalar,
  window_is_gathered,
  pool_overlaps,
  pool_is_ragged,
  pool_suits_no_tile,
  pool_is_too_wide,
  own_loops,
  not_local,
  fits_the_cache,
  stage_full,
  bands_cost_more,
  bands_are_shallow,
  block_takes_no_producer
};

constexpr std::string_view reason_for(stored_because cause) {
  constexpr std::string_view reasons[] = {
      "",
      "it is a result",
      "the schedule materializes it",
      "this target runs each operator alone",
      "it depends on params alone, so compile works it out once",
      "more than one kernel needs it",
      "it is read in another shape or order of axes",
      "it is a condition or a branch of an if_else",
      "it crosses a region's border",
      "its operator has a kernel of its own",
      "its consumer is not element-wise, and reads it at many places",
      "its consumer broadcasts it, and would compute it many times",
      "its consumer's kernel already has a core",
      "its consumer's epilogue is full",
      "it or its consumer has no vector form, and would keep a tuned core from running",
      "the stencil needs a window's values all at once",
      "the pool's windows overlap",
      "the pool has windows that may reach into padding or overhang",
      "the pool's windows do not divide the core's tile",
      "the pool's windows are so large that blocks of threads would repeat each other's work",
      "the schedule gives it bands, or threads over channels, of its own",
      "a band of its consumer needs more than a band of it",
      "it fits the cache whole, so bands would gain nothing",
      "the kernel after it has as many steps as it can hold",
      "each band would read the weights anew, which costs more than storing it",
      "a band of all its planes would have too few rows",
      "a GPU kernel has one convolution and one pool. Before a plain 1x1 convolution it may have a "
      "depthwise one with no multiplier, and before that another 1x1, if they fit and have no "
      "tiles of their own"};
  return reasons[static_cast<int>(cause)];
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
