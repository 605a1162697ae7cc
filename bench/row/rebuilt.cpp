// The loomtile side from another compiler, optimisation level, xsimd or commit. Each of those has a
// build folder of its own, which names the side in LOOMTILE_BENCH_REBUILT_SIDE.
#include "row/loomtile_side.hpp"

namespace bench {
namespace {

std::vector<variant> prepare(const workload& row, const operands& data) {
#if defined(LOOMTILE_BENCH_EACH_LAYOUT)
  return variants_of_each_layout(row, data);
#else
  return variants_of<compared_form()>(row, data);
#endif
}

const bool entered = enter_side(
    {LOOMTILE_BENCH_REBUILT_SIDE, loomtile_version() + ", compiler " __VERSION__, prepare});

}  // namespace
}  // namespace bench
