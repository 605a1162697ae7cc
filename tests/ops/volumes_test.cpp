// Windows over three axes. tests/importer compares their meaning with onnxruntime's.
#include <doctest/doctest.h>

#include "loomtile/loomtile.hpp"
#include "support/every_operator.hpp"
#include "support/oracle.hpp"
#include "support/processors.hpp"

namespace ops_test::volumes_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)

TEST_CASE("3-D windows run on vectors, and agree with their definitions in every layout") {
  constexpr auto y = support::volume_operators(input<"x", float, dyn, 4, dyn, dyn>);
  static_assert(plan_of(y, target::cpu).scalar_kernels == 0);
  support::oracle(y, {.runs = {{{2, 4, 5, 7}}, {{1, 4, 1, 19}}, {{0, 4, 3, 3}}}})
      .check(target::cpu);
}

TEST_CASE("a conv3d follows another, though its weights are too large for it to take bands") {
  constexpr auto conv = conv3d(param<"w", float, 8, 8, 3, 3, 3>, padding<1>);
  constexpr auto y =
      input<"x", float, 1, 8, 4, 6, 8> | conv | bias_add(param<"b", float, 8>) | relu() | conv;
  support::oracle(y).check(support::tiny_cache, everywhere(algorithm::direct));
}

TEST_CASE("a conv3d never stores its unfolded input") {
  constexpr auto x = input<"x", float, 1, 32, 16, 32, 32>;
  auto net = compile(x | conv3d(param<"w", float, 32, 32, 3, 3, 3>), target::cpu,
                     support::random_params{});
  CHECK(net.workspace_bytes() < 2 * sizeof(float) * 32 * 16 * 32 * 32);
}

}  // namespace
}  // namespace ops_test::volumes_test
