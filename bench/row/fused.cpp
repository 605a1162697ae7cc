// loomtile with the empty schedule. The sides on two cores are here because they share its kernels.
#include "row/loomtile_side.hpp"
#include "row/two_core_runners.hpp"

namespace bench {
namespace {

constexpr form compared = compared_form();

std::vector<variant> prepare(const workload& row, const operands& data) {
  return variants_of_each_layout(row, data);
}

std::vector<variant> prepare_threads(const workload& row, const operands& data) {
  std::vector<variant> variants;
  if (!has_second_core()) return variants;
  const auto single = make_runner<compared>(row, data);
  using threaded = two_threads_runner<decltype(single)::element_type>;
  variants.push_back({name_of(compared), std::make_unique<threaded>(std::move(*single))});
  return variants;
}

std::vector<variant> prepare_copies(const workload& row, const operands& data) {
  std::vector<variant> variants;
  if (!has_second_core()) return variants;
  variants.push_back(
      {name_of(compared), std::make_unique<two_copies_runner>(make_runner<compared>(row, data),
                                                              make_runner<compared>(row, data))});
  return variants;
}

const bool entered = enter_side({"loomtile", loomtile_version(), prepare}) &&
                     enter_side({"threads", loomtile_version(), prepare_threads}) &&
                     enter_side({"copies", loomtile_version(), prepare_copies});

}  // namespace
}  // namespace bench
