// Users' operators, parts of tensors, branches, and regions on the GPU.
#include "../../examples/custom_op/operators.hpp"
#include "cuda/fixtures.hpp"
#include "support/every_operator.hpp"
#include "support/workloads.hpp"

namespace cuda_test::extension_test {
namespace {

TEST_CASE("an activation and a median filter of the user's are in the convolution's launch") {
  constexpr auto active =
      support::convolved<"c", 6, 3>(images<3>) | lt::map<mine::leaky>(lt::input<"slope", float>);
  constexpr auto y = mine::swish(active | lt::stencil<mine::median>(lt::window<3>, lt::padding<1>));
  static_assert(lt::plan_of(y, gpu).kernels == 1);
  const oracle reference(y, ragged());
  check(reference, block_tile<1, 4, 6, 8>(y));
  check(reference, lt::everywhere(lt::algorithm::generic));
  check(oracle(images<2> | lt::stencil<mine::median>(lt::window<3>, lt::padding<1>) |
                   mine::bias_add(bias<2>),
               ragged()));
}

TEST_CASE("a stencil takes a guide and a run-time number") {
  check(oracle(support::guided_stencil(images<3>), ragged()));
}

TEST_CASE("a formula with a nested reduction, a padded read and an index from data") {
  check(oracle(support::formula_operators(images<4>), ragged()));
}

TEST_CASE("a formula that says a convolution runs on the tiled core, with its epilogue") {
  constexpr auto n = lt::index_var<"n">;
  constexpr auto o = lt::index_var<"o">;
  constexpr auto c = lt::index_var<"c">;
  constexpr auto i = lt::index_var<"i">;
  constexpr auto j = lt::index_var<"j">;
  constexpr auto r = lt::index_var<"r">;
  constexpr auto s = lt::index_var<"s">;
  constexpr auto padded = images<3> | lt::pad(lt::padding<1>);
  constexpr auto w = weights<6, 3, 3, 3>;
  constexpr auto y = lt::compute<n, o, i, j>(
      lt::relu(lt::sum_over<c, r, s>(padded(n, c, i + r, j + s) * w(o, c, r, s)) + bias<6>(o)));
  static_assert(lt::plan_of(y, gpu).kernels == 1);
  const std::string plan = lt::explain(y, gpu);
  CHECK(says(plan, "conv2d + add + relu"));
  CHECK(says(plan, "direct core"));
  check(oracle(y, ragged()), block_tile<1, 4, 6, 8>(y));
}

TEST_CASE("parts of tensors, and branches on a condition that is on the device") {
  constexpr auto x = images<4>;
  constexpr auto halves =
      lt::rewrite(x | lt::conv2d(weights<6, 4, 1, 1>), lt::split_along<dim::c, 2>);
  constexpr auto other =
      lt::concat(x, x | lt::slice(lt::axis<1>, lt::range<3, 0, -2>), lt::axis<1>);
  constexpr auto y = lt::if_else(lt::input<"c", bool>, halves, other);
  support::sweep plan = ragged();
  plan.runs.insert(plan.runs.end(), 4, {{1, 1, 2, 3}});
  check(oracle(
      lt::outputs(y, y | lt::transpose() | lt::reshape(lt::shape<lt::keep, lt::keep, lt::infer>)),
      plan));
}

TEST_CASE("an index out of range is thrown at the next wait") {
  constexpr auto index = lt::input<"index", lt::i32>;
  constexpr auto table = lt::param<"table", float, 3>;
  constexpr auto y = table | lt::gather(index);
  auto net = lt::compile(y, gpu, table = {1, 2, 3});
  const test_device::device_array<float> out(1);
  net.run(index = 1 << 30, y = lt::device_view(out.data(), {}));
  CHECK_THROWS_WITH_AS(net.wait(), doctest::Contains("gather: an index is outside"), lt::error);
  CHECK(net(index = -1)[0] == 3);
  net.wait();
}

TEST_CASE("regions on the GPU, with the CPU as the host") {
  constexpr auto x = images<2>;
  constexpr auto hidden = support::convolved<"c", 4, 3>(x) | lt::relu();
  constexpr auto y = (hidden | lt::sigmoid()) * (hidden + hidden);
  constexpr auto m = lt::partition(y, lt::offload<gpu>(lt::stop_at<lt::op::sigmoid>));
  static_assert(lt::plan_of(m, lt::target::cpu).calls == 1 &&
                lt::plan_of(m, lt::target::cpu).kernels == 1);
  oracle(y, ragged()).check_equal(m, lt::target::cpu, block_tile<1, 4, 8, 4>(hidden));
}

}  // namespace
}  // namespace cuda_test::extension_test
