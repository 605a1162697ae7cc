// loomtile on ten times the row's batch, or on about ten times its pixels.
#include "row/loomtile_side.hpp"

namespace bench {
namespace {

constexpr shape tenfold(shape input) {
  if (input.n > 1) return {10 * input.n, input.c, input.h, input.w};
  const auto times_root_of_ten = [](int extent) { return (extent * 3162 + 500) / 1000; };
  return {input.n, input.c, times_root_of_ten(input.h), times_root_of_ten(input.w)};
}

constexpr workload large_row = this_row.with_input(tenfold(this_row.input()));
constexpr form large = compared_form(large_row.input());

/// The reference target would take minutes at this size.
std::vector<float> output_of_direct_cores(const operands& data) {
  const auto direct = make_runner<large>(large_row, data, lt::everywhere(lt::algorithm::direct));
  direct->run();
  return direct->planar_output();
}

std::vector<variant> prepare(const workload& row, const operands& /*data*/) {
  const operands data = make_operands(large_row);
  std::vector<variant> variants = variants_of<large>(large_row, data);
  variants[0].relative_size =
      static_cast<double>(large_row.multiply_adds()) / static_cast<double>(row.multiply_adds());
  variants[0].expected = output_of_direct_cores(data);
  return variants;
}

const bool entered = enter_side({"tenfold", loomtile_version(), prepare});

}  // namespace
}  // namespace bench
