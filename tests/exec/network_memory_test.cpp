// A network's workspace beside what is alive in it at once.
#include <doctest/doctest.h>

#include "loomtile/loomtile.hpp"
#include "support/random.hpp"
#include "support/workloads.hpp"

namespace exec_test::network_memory_test {
namespace {

namespace lt = loomtile;

TEST_CASE("the workspace is within 1.25 times the tensors that are alive together") {
  // Each block is one kernel, so at most its input and its output are alive.
  constexpr auto x = lt::input<"x", float, 8, 16, 128, 128>;
  constexpr auto block = [](auto in) {
    return lt::relu(support::convolved<"c", 16, 1>(lt::relu(support::convolved<"c", 16, 1>(in))) +
                    in);
  };
  constexpr auto smaller = block(block(block(x))) | lt::max_pool2d(lt::window<2>);
  constexpr auto y = block(block(smaller)) | lt::global_avg_pool();
  constexpr double tensor_bytes = 8 * 16 * 128 * 128 * 4;
  const auto net = lt::compile(y, lt::target::cpu, support::random_params{});
  CHECK(static_cast<double>(net.workspace_bytes()) <= 1.25 * 2 * tensor_bytes);
}

}  // namespace
}  // namespace exec_test::network_memory_test
