// The norms that take their statistics from the data.
#include <doctest/doctest.h>

#include <type_traits>
#include <vector>

#include "loomtile/loomtile.hpp"
#include "support/every_operator.hpp"
#include "support/oracle.hpp"

namespace ops_test::norms_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)

constexpr auto rows = input<"rows", float, dyn, 4>;
constexpr auto scale = param<"scale", float, 4>;
constexpr auto bias = param<"bias", float, 4>;

TEST_CASE("a layer norm is what a user would spell") {
  constexpr auto centred = rows - reduce_mean(rows, axis<-1>);
  constexpr auto variance = reduce_mean(centred * centred, axis<-1>);
  constexpr auto spelled = centred / sqrt(variance + lit<1e-5F>) * scale + bias;
  CHECK(to_string(spelled) == to_string(rows | layer_norm(scale, bias)));
}

TEST_CASE("a layer norm survives a variance of 0 and a large mean") {
  auto net = compile(rows | layer_norm(scale, bias), target::cpu, scale = {1, 2, 3, 4},
                     bias = {5, 6, 7, 8});
  const std::vector<float> data{3, 3, 3, 3, 9999, 10001, 9999, 10001};
  const tensor<float> result = net(rows = view(data.data(), {2, 4}));
  const float* value = result.data();
  for (const float expected : {5.F, 6.F, 7.F, 8.F, 4.F, 8.F, 4.F, 12.F})
    CHECK(*value++ == doctest::Approx(expected).epsilon(1e-5));
}

TEST_CASE("the norms agree with their definitions in every layout") {
  constexpr auto x = input<"x", float, dyn, 4, dyn, dyn>;
  static_assert(plan_of(support::norm_operators(x), target::cpu).scalar_kernels == 0);
  support::oracle(support::norm_operators(x), {.runs = {{{2, 4, 5, 7}}, {{1, 4, 3, 19}}}})
      .check(target::cpu);
}

}  // namespace
}  // namespace ops_test::norms_test
