// loomtile with every intermediate tensor stored.
#include "row/loomtile_side.hpp"

namespace bench {
namespace {

std::vector<variant> prepare(const workload&, const operands& data) {
  return loomtile_variants(data, lt::everywhere(lt::materialize));
}

const bool entered = enter_side({"unfused", loomtile_version(), prepare});

}  // namespace
}  // namespace bench
