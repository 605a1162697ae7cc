// Which steps the planner chains into one kernel, and what it says where it does not.
#include <doctest/doctest.h>

#include <loomtile/loomtile.hpp>

#include "support/workloads.hpp"

namespace plan_test::stages_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)
using doctest::Contains;
using support::convolved;

template <int Channels, int Side>
constexpr auto image = input<"x", float, 1, Channels, Side, Side>;

template <class Schedule = decltype(empty_schedule)>
constexpr bool is_one_kernel(auto result, Schedule orders = {}) {
  const plan_summary plan = plan_of(result, target::cpu, orders);
  return plan.kernels == 1 && plan.intermediates == 0;
}

template <class Schedule = decltype(empty_schedule)>
doctest::String explained(auto result, Schedule orders = {}) {
  return explain(result, target::cpu, orders).c_str();
}

static_assert(is_one_kernel(support::resnet_stem(image<3, 224>)));
static_assert(is_one_kernel(support::vgg_block(image<3, 224>)));
static_assert(is_one_kernel(support::mbv2_block(image<16, 112>)));
static_assert(is_one_kernel(support::dw_sep(image<32, 112>)));

TEST_CASE("layers whose weights dwarf their images are not chained, unless the schedule insists") {
  constexpr auto hidden = convolved<"first", 512, 3>(image<512, 7>) | relu();
  constexpr auto y = convolved<"second", 512, 3>(hidden) | relu();
  static_assert(plan_of(y, target::cpu).kernels == 2);
  CHECK(explained(y) == Contains("because each band would read the weights anew"));

  static_assert(is_one_kernel(y, at(hidden, fuse)) && is_one_kernel(y, everywhere(fuse)));
  CHECK(explained(y, at(hidden, fuse)) == Contains("on in bands, through a rolling buffer"));
}

template <int Count>
constexpr auto smoothed(auto value) {
  if constexpr (Count == 0) {
    return value;
  } else {
    return smoothed<Count - 1>(value) | max_pool2d(window<3>, stride<1>, padding<1>);
  }
}

TEST_CASE("diamonds, views and further outputs stay in one stage") {
  constexpr auto once = smoothed<1>(image<4, 8>);
  constexpr auto twice = smoothed<2>(image<4, 8>);
  static_assert(is_one_kernel(twice + once, at(once, fuse)));
  static_assert(is_one_kernel(twice, at(twice, algorithm::generic) + at(once, fuse)));
  static_assert(is_one_kernel(twice | to_nhwc() | sigmoid()));
  static_assert(is_one_kernel(smoothed<1>(concat(once, relu(twice), axis<1>))));
  static_assert(is_one_kernel(outputs(twice + once, twice * once)));
  static_assert(is_one_kernel(input<"rows", float, 64, 100> | softmax()));
}

TEST_CASE("explain says what else ends a stage, and then `fuse` is refused") {
  constexpr auto once = smoothed<1>(image<4, 8>);
  constexpr auto upside_down = once | slice(axis<2>, range<-1, -to_end, -1>);
  CHECK(explained(smoothed<1>(upside_down)) == Contains("needs more than a band of it"));
  static_assert(!is_legal(smoothed<1>(upside_down), target::cpu, at(once, fuse)));

  // A thread would store its halo of a result that another thread stores too.
  static_assert(plan_of(outputs(once, smoothed<1>(once)), target::cpu).kernels == 2);

  constexpr auto hidden = convolved<"first", 16, 3>(image<16, 14>);
  constexpr auto residual = convolved<"second", 16, 3>(hidden) + hidden;
  CHECK(explained(residual) == Contains("it fits the cache whole"));
  static_assert(is_one_kernel(residual, at(hidden, fuse)));

  constexpr auto longest = smoothed<detail::max_stage_steps + 1>(image<4, 8>);
  CHECK(explained(longest) == Contains("as many steps as it can hold"));
  static_assert(plan_of(longest, target::cpu, at(smoothed<5>(image<4, 8>), fuse)).kernels == 2);
}

TEST_CASE("scalar kernels are counted, and explain marks them beside the kernels' shares") {
  constexpr auto once = smoothed<1>(image<4, 8>);
  constexpr auto y = convolved<"last", 64, 3>(once);
  constexpr auto slow = at(once, algorithm::generic, materialize);
  static_assert(plan_of(y, target::cpu).scalar_kernels == 0);
  static_assert(plan_of(y, target::cpu, slow).scalar_kernels == 1);
  CHECK(explained(y) == Contains("100%  1. max_pool2d + conv2d + bias_add\n"));
  CHECK(explained(y, slow) == Contains("%  1. max_pool2d  [scalar]\n"));
  CHECK(explained(y, slow) == Contains("because the schedule asks for the generic core"));

  const auto [kernels, intermediates, calls] = plan_of(y, target::cpu, slow);
  CHECK(kernels == 2);
  CHECK(intermediates == 1);
  CHECK(calls == 0);
}

TEST_CASE("a directive that a chain could not obey ends the kernel, or is refused") {
  constexpr auto first = image<4, 8> | conv2d(param<"first", float, 4, 4, 1, 1>);
  constexpr auto y = first | conv2d(param<"second", float, 4, 4, 1, 1>);
  static_assert(plan_of(y, target::cpu).kernels == 1);
  static_assert(plan_of(y, target::cpu, at(first, parallel<dim::c>)).kernels == 2);
  static_assert(!is_legal(y, target::cpu, at(first, tile<dim::h, 4>, fuse)));
  CHECK(explain(y, target::cpu, at(first, tile<dim::h, 4>)).c_str() ==
        Contains("the schedule gives it bands"));

  constexpr auto seen = image<4, 8> | to_nhwc();
  static_assert(is_legal(seen | relu(), target::cpu, at(seen, fuse)));
}

TEST_CASE("explain names the instruction set and the caches") {
  constexpr auto y = image<4, 8> | relu();
#if defined(__AVX512F__)
  CHECK(explained(y) == Contains("on the CPU: avx512"));
#elif defined(__AVX__)
  CHECK(explained(y) == Contains("on the CPU: avx"));
#elif defined(__SSE2__)
  CHECK(explained(y) == Contains("on the CPU: ss"));
#elif defined(__aarch64__)
  CHECK(explained(y) == Contains("on the CPU: neon"));
#else
  CHECK(explained(y) == Contains("on the CPU: plain arrays"));
#endif
  CHECK(explain(y, target::cpu_with_caches<2048, 8192, 65536>).c_str() ==
        Contains("caches of 2, 8 and 64 kB"));
}

}  // namespace
}  // namespace plan_test::stages_test
