// loomtile with every intermediate tensor stored.
#include "row/loomtile_side.hpp"

namespace bench {
namespace {

std::vector<variant> prepare(const workload& row, const operands& data) {
  return variants_of_each_layout(row, data, lt::everywhere(lt::materialize));
}

const bool entered = enter_side({"unfused", loomtile_version(), prepare});

}  // namespace
}  // namespace bench
