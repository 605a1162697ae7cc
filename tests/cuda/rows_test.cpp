// Reductions by warps and blocks, and whole softmaxes and norms in one launch.
#include <cmath>

#include "cuda/fixtures.hpp"

namespace cuda_test::rows_test {
namespace {

/// Rows for a thread, for part of a warp, and for several warps.
support::sweep of_all_lengths() {
  support::sweep plan = ragged();
  plan.runs.push_back({{1, 1, 2, 260}});
  return plan;
}

TEST_CASE("reductions along any axes, with the maps before and after them") {
  constexpr auto x = images<6>;
  constexpr auto spread = lt::reduce_mean(x * x, lt::axes<0, 3>, lt::keep_dims<false>) -
                          lt::reduce_max(x, lt::axes<0, 3>, lt::keep_dims<false>);
  static_assert(lt::plan_of(spread, gpu).kernels == 1);
  constexpr auto y = lt::outputs(x | lt::global_avg_pool() | lt::sigmoid(), spread,
                                 x | lt::reduce_min(lt::axis<1>), x | lt::argmax(lt::axis<3>));
  static_assert(lt::plan_of(y, gpu).scalar_kernels == 0);
  support::sweep plan = of_all_lengths();
  std::erase_if(plan.runs, [](const support::sizes& run) { return run.usual[0] == 0; });
  plan.specials = {nan, -infinity};
  plan.special_rarity = 199;
  check(oracle(y, plan));
}

TEST_CASE("integers wrap around, ties go by the option, and empty rows have their identity") {
  constexpr auto x = lt::input<"x", lt::i8, dyn, dyn>;
  support::sweep plan{.runs = {{{3, 700}}, {{70, 5}}}};
  check(oracle(lt::outputs(x | lt::reduce_mean(lt::axis<1>), x | lt::argmin(lt::axis<1>),
                           x | lt::argmax(lt::axis<0>, lt::select_last_index)),
               plan));
  plan.runs.push_back({{2, 0}});
  check(oracle(lt::outputs(x | lt::reduce_sum(lt::axis<1>), x | lt::reduce_max(lt::axis<1>),
                           x | lt::cast<lt::i32>() | lt::reduce_prod(lt::axis<1>)),
               plan));
}

void check_one_launch(auto y, const support::sweep& plan = of_all_lengths()) {
  static_assert(lt::plan_of(decltype(y){}, gpu).kernels == 1);
  static_assert(lt::plan_of(decltype(y){}, gpu).intermediates == 0);
  check(oracle(y, plan));
}

TEST_CASE("softmax and the norms are one launch each") {
  constexpr auto x = images<6>;
  constexpr auto scale = lt::param<"scale", float, 6>;
  support::sweep plan = of_all_lengths();
  plan.specials = {nan, -infinity};
  check_one_launch(x | lt::softmax(), plan);
  check_one_launch(x | lt::log_softmax(lt::axis<1>), plan);
  plan = of_all_lengths();
  plan.within = {.absolute = 1e-5, .of_largest = 1e-5};
  check_one_launch(((x | lt::to_nhwc()) * scale) | lt::layer_norm(scale, bias<6>) | lt::relu(),
                   plan);
  check_one_launch(x | lt::instance_norm(scale, bias<6>), plan);
  check_one_launch(x | lt::group_norm(scale, bias<6>, lt::groups<2>), plan);
}

TEST_CASE("a reduction of another tensor keeps the length of its own rows") {
  constexpr auto x = lt::input<"x", float, dyn, dyn>;
  constexpr auto other = lt::input<"other", float, dyn, dyn>;
  check(oracle(x - lt::reduce_max(other, lt::axis<1>), {.runs = {{{3, 5}, {{"other", {3, 41}}}}}}));
}

TEST_CASE("few long rows are cut into parts, and their sums stay accurate") {
  constexpr auto x = lt::input<"x", float, dyn, dyn>;
  using enum support::layout;
  const support::sweep plan{.runs = {{{2, 70'001}}},
                            .placements = {{dense, dense, support::guard::after}}};
  check(oracle(lt::outputs(x | lt::softmax(), x | lt::argmax(lt::axis<1>)), plan));

  constexpr int count = 1'000'000;
  const auto total = lt::compile(lt::input<"all", float, count> | lt::reduce_sum(), gpu)(
      lt::input<"all", float, count> = std::vector<float>(count, 0.1F));
  CHECK(std::abs(total[0] / (double{0.1F} * count) - 1) < 1e-6);
}

}  // namespace
}  // namespace cuda_test::rows_test
