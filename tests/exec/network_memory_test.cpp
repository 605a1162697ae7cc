// A network's workspace beside what is alive in it at once.
#include <doctest/doctest.h>

#include <cstddef>
#include <string_view>
#include <vector>

#include "exec/allocations.hpp"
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

/// Notes how many blocks of memory are held whenever a matrix is read.
struct watched_params {
  static bool contains(std::string_view /*name*/) { return true; }

  template <class T>
  lt::tensor<T> read(std::string_view name, const lt::extents& shape) const {
    if (shape.rank() == 2) held->push_back(blocks_held());
    return support::random_params{}.read<T>(name, shape);
  }

  std::vector<std::ptrdiff_t>* held;
};

TEST_CASE("compile lets go of each layer's weights, folded or not, once they are packed") {
  constexpr auto scale = lt::param<"scale", float, 8>;
  constexpr auto y =
      lt::input<"x", float, 5, 8> | lt::linear(lt::param<"a", float, 8, 8>) | lt::relu();
  constexpr auto z = ((y | lt::linear(lt::param<"b", float, 8, 8>)) * scale) | lt::relu() |
                     lt::linear(lt::param<"c", float, 8, 8>);
  std::vector<std::ptrdiff_t> held;
  held.reserve(3);
  const auto net = lt::compile(z, lt::target::cpu, watched_params{&held});
  REQUIRE(held.size() == 3);
  CHECK(held.back() <= held.front());
}

TEST_CASE("a literal outlives the copy that a folded core read") {
  constexpr auto w = lt::param<"w", float, 2, 1>;
  constexpr auto x = lt::input<"x", float, 1, 3>;
  constexpr auto sums =
      w | lt::pad_with(lt::lit<2.0F>, lt::pads<1, 1>) | lt::reduce_sum(lt::axis<0>);
  auto net = lt::compile(x + sums * lt::lit<2.0F>, lt::target::cpu, w = {1, 5});
  const lt::tensor<float> found = net(x = std::vector<float>(3));
  CHECK(std::vector(found.begin(), found.end()) == std::vector<float>{8, 12, 8});
}

}  // namespace
}  // namespace exec_test::network_memory_test
