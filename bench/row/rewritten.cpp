// loomtile after a user's rewrites: with each convolution in halves, and with a ReLU of the user's.
#include "row/loomtile_side.hpp"

namespace bench {
namespace {

constexpr form compared = compared_form();

struct halve {
  template <lt::is<lt::op::conv2d> Conv>
  constexpr auto operator()(Conv conv, auto x, auto w) const {
    return lt::split_along<lt::dim::c, 2>(conv, x, w);
  }
};

struct rectify {
  static constexpr std::string_view name = "rectify";
  auto operator()(auto x) const { return lt::math::select(x < 0, 0, x); }
};

struct use_rectify {
  constexpr auto operator()(lt::is<lt::op::relu> auto /*relu*/, auto x) const {
    return lt::map<rectify>(x);
  }
};

template <auto Schedule, class... Rules>
std::vector<variant> prepare(const workload& row, const operands& data) {
  auto y = lt::rewrite(row_expression<compared>(), Rules{}...);
  auto net = compile_with(data, y, lt::target::cpu, Schedule);
  std::vector<variant> variants;
  variants.push_back(
      {name_of(compared), std::make_unique<loomtile_runner<compared, decltype(net), decltype(y)>>(
                              std::move(net), row, data)});
  return variants;
}

constexpr auto direct = lt::everywhere(lt::algorithm::direct);

const bool entered =
    enter_side({"direct", loomtile_version(), prepare<direct>}) &&
    enter_side({"halves", loomtile_version(), prepare<direct, halve>}) &&
    enter_side({"mapped", loomtile_version(), prepare<lt::empty_schedule, use_rectify>});

}  // namespace
}  // namespace bench
