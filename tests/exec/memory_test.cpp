// How much memory a pipeline holds, when it allocates, and that it needs little stack.
#include <doctest/doctest.h>
#include <pthread.h>

#include <cstddef>
#include <loomtile/loomtile.hpp>
#include <vector>

#include "exec/allocations.hpp"

namespace exec_test::memory_test {
namespace {

namespace lt = loomtile;
using exec_test::allocations_in;
using floats = std::vector<float>;

constexpr auto w = lt::param<"w", float, 6, 1, 3, 3>;
constexpr auto b = lt::param<"b", float, 6>;
constexpr auto chain = lt::conv2d(w) | lt::bias_add(b) | lt::relu() | lt::avg_pool2d(lt::window<2>);

// On an image of ones, each of its results is 10.
auto compiled(auto result, auto... schedule) {
  return lt::compile(result, lt::target::cpu, schedule..., w = floats(54, 1), b = floats(6, 1));
}

lt::tensor<float> ones(const lt::extents& shape) {
  lt::tensor<float> result(shape);
  for (float& cell : result) cell = 1;
  return result;
}

constexpr auto batch = lt::input<"x", float, lt::dyn, 1, 28, 28>;
constexpr auto flagship = batch | chain;

TEST_CASE("the fused chain needs no room for the batch, nor for the convolution's output") {
  constexpr std::size_t convolved_bytes = sizeof(float) * 6 * 26 * 26;
  auto net = compiled(flagship);
  const std::size_t at_first = net.workspace_bytes();
  CHECK(at_first < convolved_bytes);

  const lt::tensor<float> images = ones({256, 1, 28, 28});
  lt::tensor<float> pooled({256, 6, 13, 13});
  CHECK(allocations_in([&] { net.run(batch = images, flagship = pooled); }).count == 0);
  CHECK(pooled(255, 5, 12, 12) == 10);
  CHECK(net.workspace_bytes() == at_first);

  auto unfused = compiled(flagship, lt::everywhere(lt::materialize));
  CHECK(allocations_in([&] { unfused.run(batch = images, flagship = pooled); }).bytes >=
        256 * convolved_bytes);
  CHECK(allocations_in([&] { unfused.run(batch = images, flagship = pooled); }).count == 0);
}

TEST_CASE("with static extents even the first run allocates nothing, nor does a copy's") {
  constexpr auto x = lt::input<"x", float, 2, 1, 28, 28>;
  constexpr auto y = x | chain;
  auto net = compiled(y, lt::everywhere(lt::materialize));
  auto copy = net;
  const lt::tensor<float> images = ones({2, 1, 28, 28});
  lt::tensor<float> pooled({2, 6, 13, 13});
  CHECK(allocations_in([&] { copy.run(x = images, y = pooled); }).count == 0);
  CHECK(pooled(1, 5, 12, 12) == 10);
  CHECK(allocations_in([&] { net.run(x = images, y = pooled); }).count == 0);
}

TEST_CASE("after reserve, no run up to that size allocates") {
  constexpr auto x = lt::input<"x", float, lt::dyn, 1, lt::dyn, lt::dyn>;
  constexpr auto y = x | chain;
  const auto check = [&](auto net) {
    net.reserve(x = lt::extents{2, 1, 300, 500});
    for (const int height : {4, 299, 37, 300}) {
      for (const int width : {500, 4, 61, 250, 499}) {
        CAPTURE(height);
        CAPTURE(width);
        const lt::tensor<float> images = ones({1 + height % 2, 1, height, width});
        lt::tensor<float> pooled(net.extents_of(y, x = images));
        CHECK(allocations_in([&] { net.extents_of(y, x = images); }).count == 0);
        CHECK(allocations_in([&] { net.run(x = images, y = pooled); }).count == 0);
        CHECK(pooled[pooled.size() - 1] == 10);
      }
    }
  };
  check(compiled(y));
  check(compiled(y, lt::everywhere(lt::materialize)));
}

TEST_CASE("a copy shares the weights") {
  constexpr auto v = lt::input<"v", float, 100'000>;
  constexpr auto large = lt::param<"large", float, 100'000>;
  const auto net = lt::compile(v + large, lt::target::reference, large = floats(100'000));
  CHECK(net.weight_bytes() >= 400'000);
  CHECK(allocations_in([&] { static_cast<void>(decltype(net)(net)); }).bytes < 4000);
}

void run_with_stack(std::size_t bytes, auto action) {
  pthread_attr_t attributes;
  REQUIRE(pthread_attr_init(&attributes) == 0);
  REQUIRE(pthread_attr_setstacksize(&attributes, bytes) == 0);
  const auto start = [](void* erased) -> void* {
    (*static_cast<decltype(action)*>(erased))();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, &action) == 0);
  REQUIRE(pthread_join(thread, nullptr) == 0);
  pthread_attr_destroy(&attributes);
}

// One row of the image alone is twice the stack.
TEST_CASE("no tensor lives on the stack") {
  constexpr auto x = lt::input<"x", float, 1, 1, 6, 65'536>;
  constexpr auto y = x | chain;
  float fused = 0;
  float unfused = 0;
  run_with_stack(std::size_t{128} * 1024, [&] {
    const lt::tensor<float> image = ones({1, 1, 6, 65'536});
    fused = compiled(y)(x = image)(0, 5, 1, 32'766);
    unfused = compiled(y, lt::everywhere(lt::materialize))(x = image)(0, 5, 1, 32'766);
  });
  CHECK(fused == 10);
  CHECK(unfused == 10);
}

}  // namespace
}  // namespace exec_test::memory_test
