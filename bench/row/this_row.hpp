// The files of this folder are compiled once for each row, which LOOMTILE_BENCH_ROW names.
#pragma once

#include "between.hpp"
#include "workloads.hpp"

namespace bench {

inline constexpr workload this_row = rows::LOOMTILE_BENCH_ROW;

}  // namespace bench
