// loomtile with the empty schedule.
#include "row/loomtile_side.hpp"

namespace bench {
namespace {

std::vector<variant> prepare(const workload&, const operands& data) {
  return loomtile_variants(data);
}

const bool entered = enter_side({"loomtile", loomtile_version(), prepare});

}  // namespace
}  // namespace bench
