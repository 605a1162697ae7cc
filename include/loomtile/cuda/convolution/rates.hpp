// The constants of the cost model, in cycles of one multiprocessor of an H100.
#pragma once

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// `tools/dev gpu --fit` fits these to a sweep of tiles. See `block_work` for what they apply to.
struct gpu_rates {
  double issue = 1.05;  ///< of an unrolled instruction, in a warp's quarter
  double other_issue = 0.319;
  double mma = 5.72;    ///< more for one on tensor cores
  double pass = 0.849;  ///< over shared memory's banks
  double line = 0.736;
  double overlap =
      0.233;  ///< the share of computing or moving, whichever is less, that is not hidden
  double unrolled_wait = 0.191;  ///< this and the next three: what nothing hides
  double other_wait = 3.09;
  double slice_wait = 154;
  double memory_wait = 810;
  double launch = 1910;
};

/// To or from the device's memory while all multiprocessors move data, as a copy does.
inline constexpr double cycles_for_byte = 0.09;

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
