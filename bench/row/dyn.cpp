// loomtile with a height and a width that it learns at run time.
#include "row/loomtile_side.hpp"

namespace bench {
namespace {

constexpr int least_extent = 56;

template <shape Input>
std::vector<variant> prepare([[maybe_unused]] const workload& row,
                             [[maybe_unused]] const operands& data) {
  if constexpr (Input.h >= least_extent && Input.w >= least_extent) {
    return variants_of<compared_form({Input.n, Input.c, lt::dyn, lt::dyn})>(row, data);
  } else {
    return {};
  }
}

const bool entered = enter_side({"dyn", loomtile_version(), prepare<this_row.input()>});

}  // namespace
}  // namespace bench
