#include "loomtile/plan/sweep.hpp"

#include <doctest/doctest.h>

#include <random>

namespace plan_test::sweep_test {
namespace {

using loomtile::index_t;
using loomtile::detail::sweep;

TEST_CASE("the interior is just the outputs whose cells all lie in the image") {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): a failure must repeat
  const auto up_to = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
  for (int round = 0; round < 2000; ++round) {
    sweep axis;
    axis.window.size = up_to(4), axis.window.stride = up_to(3), axis.window.dilation = up_to(2);
    axis.window.before = up_to(5) - 1, axis.window.extent = up_to(30);
    axis.pool.size = up_to(3), axis.pool.stride = up_to(4), axis.pool.dilation = up_to(2);
    axis.outputs = up_to(12);
    for (index_t output = 0; output < axis.outputs; ++output) {
      const index_t first = output * axis.pool.stride;
      const index_t last = first + (axis.pool.size - 1) * axis.pool.dilation;
      const bool inside = axis.window.input_at(first, 0) >= 0 &&
                          axis.window.input_at(last, axis.window.size - 1) < axis.window.extent;
      CAPTURE(round);
      const auto needed = axis.inputs_for({output, output + 1});
      REQUIRE(needed.begin == axis.window.input_at(first, 0));
      REQUIRE(needed.end == axis.window.input_at(last, axis.window.size - 1) + 1);
      REQUIRE((output >= axis.interior().begin && output < axis.interior().end) == inside);
      REQUIRE(axis.meets_padding({output, output + 1}) == !inside);
    }
  }
}

}  // namespace
}  // namespace plan_test::sweep_test
