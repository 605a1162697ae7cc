// The constants of the cost model, in cycles of one multiprocessor. `tools/dev gpu --fit` fits them
// to a sweep of tiles. These are published rates, for a GPU between an A100 and an H100.
#pragma once

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

struct gpu_rates {
  double issue = 1.05;
  double other_issue = 0.786;
  double mma = 5.5;
  double pass = 0.95;
  double line = 0.78;
  double byte = 0.019;
  double lone_issue = 0.5;
  double lone_other = 3.14;
  double lone_line = 0.259;
  double lone_byte = 0.0021;
  double slice = 30;
  double latency = 300;
  double overlap = 0.202;
  double hiding = 0.7;
  double launch = 2860;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
