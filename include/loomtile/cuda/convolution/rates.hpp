// The constants of the cost model, in cycles of one multiprocessor. `tools/dev gpu --fit` fits them
// to a sweep of tiles. These are published rates, for a GPU between an A100 and an H100.
#pragma once

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

struct gpu_rates {
  double issue = 0.25;      ///< of one instruction for a warp
  double lone_issue = 1.5;  ///< the same where no other block hides its latency
  double mma = 1.5;         ///< of one tensor-core instruction
  double pass = 1;          ///< of one pass over shared memory's banks
  double byte = 0.0417;     ///< to or from global memory
  double latency = 700;     ///< of global memory
  double overlap =
      0.2;  ///< the share of the shorter of two activities that the longer does not hide
  double launch = 4000;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
