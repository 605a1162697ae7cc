// Nearest resizing, and extents that come from other tensors. tests/importer sweeps both beside
// onnxruntime.
#include <doctest/doctest.h>

#include <numeric>
#include <vector>

#include "loomtile/loomtile.hpp"
#include "support/every_operator.hpp"
#include "support/oracle.hpp"

namespace ops_test::extents_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)
using target::cpu;
using floats = std::vector<float>;

floats listed(const tensor<float>& values) { return {values.begin(), values.end()}; }

floats counting(std::size_t count) {
  floats values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

constexpr auto v = input<"v", float, dyn>;
constexpr auto u = input<"u", float, dyn>;

TEST_CASE("nearest resizing by a factor that no float holds picks onnxruntime's pixels") {
  auto net =
      compile(outputs(v | resize(scale_by<1.0F / 3>, coordinates::asymmetric, rounding::floor),
                      v | resize(scale_by<0.2F>, coordinates::asymmetric, rounding::floor),
                      v | resize(scale_by<0.6F>, rounding::prefer_ceil),
                      v | resize(scale_by<1.05F>, coordinates::asymmetric, rounding::floor),
                      v | resize(shape<6>, coordinates::tf_half_pixel_for_nn, rounding::floor)),
              cpu);
  const auto [thirds, fifths, centred, unchanged, tensorflows] = net(v = counting(15));
  CHECK(listed(thirds) == floats{0, 3, 6, 9, 12});
  CHECK(listed(fifths) == floats{0, 5, 10});
  CHECK(listed(centred) == floats{0, 2, 4, 5, 7, 9, 10, 12, 14});
  CHECK(listed(unchanged) == counting(15));
  CHECK(listed(tensorflows) == floats{1, 3, 6, 8, 11, 13});
}

TEST_CASE("a linear resize that changes no extent copies, as in onnxruntime and PyTorch") {
  constexpr auto y = v | resize(scale_by<1.2F>, interpolation::linear);
  CHECK(listed(compile(y, cpu)(v = counting(4))) == counting(4));
}

TEST_CASE("aligned corners meet, though the factor gives no whole extent") {
  constexpr auto y = v | resize(scale_by<0.6F>, coordinates::align_corners, interpolation::linear);
  CHECK(listed(compile(y, cpu)(v = counting(4))) == floats{0, 3});
}

TEST_CASE("a resize and a reshape take their extents from another tensor in each run") {
  constexpr auto length = extent_of<-1>(u);
  auto net = compile(outputs(resize_to(v, length * lit<2> - lit<1>, interpolation::linear,
                                       coordinates::align_corners),
                             v | relu() | reshape_to(lit<infer>, length) | transpose()),
                     cpu);
  const auto [line, columns] = net(v = counting(6), u = counting(3));
  CHECK(listed(line) == floats{0, 1.25, 2.5, 3.75, 5});
  CHECK(listed(columns) == floats{0, 3, 1, 4, 2, 5});
  CHECK(std::get<1>(net(v = counting(6), u = counting(2))).extent(1) == 3);
  CHECK_THROWS_WITH_AS(static_cast<void>(net(v = counting(6), u = counting(4))),
                       doctest::Contains("do not divide"), error);
  CHECK_THROWS_AS(static_cast<void>(net(v = counting(6), u = counting(0))), error);
}

TEST_CASE("an extent that is negative, or divided by zero, throws") {
  auto net = compile(v | resize_to(lit<6> / (extent_of<0>(u) - lit<2>)), cpu);
  CHECK(net(v = counting(4), u = counting(4)).extent(0) == 3);
  for (const std::size_t length : {1U, 2U}) {
    CHECK_THROWS_WITH_AS(static_cast<void>(net(v = counting(4), u = counting(length))),
                         doctest::Contains("negative, too large, or divided by zero"), error);
  }
}

TEST_CASE("formulas give static extents where they can, and a reshape by them needs no copy") {
  constexpr auto x = input<"x", float, dyn, 4, dyn, dyn>;
  constexpr auto rows = x | relu() | reshape_to(extent_of<1>(x) / lit<2>, lit<infer>) | sigmoid();
  static_assert(extent_v<0, decltype(rows)> == 2 && extent_v<1, decltype(rows)> == dyn);
  static_assert(plan_of(rows, cpu).kernels == 2);
  support::oracle(outputs(rows, support::measuring_operators(x)),
                  {.runs = support::awkward_images()})
      .check(cpu);
}

TEST_CASE("ranges and repeats take their bounds from another tensor in each run") {
  constexpr auto length = extent_of<0>(u);
  constexpr auto table = param<"table", float, 5>;
  auto net = compile(
      outputs(table | slice_between(lit<0> - length, lit<to_end>) | relu(),
              v | slice_between(length, lit<0>, lit<-2>), arange(lit<-1>, length) | cast<float>(),
              v | repeat(length), lit<2.0F> | expand(length)),
      cpu, table = counting(5));
  for (const std::size_t earlier : {0U, 9U})
    static_cast<void>(net(v = floats{}, u = counting(earlier)));
  const auto [last, backwards, numbers, copies, twos] = net(v = counting(4), u = counting(3));
  CHECK(listed(last) == floats{2, 3, 4});
  CHECK(listed(backwards) == floats{3, 1});
  CHECK(listed(numbers) == floats{-1, 0, 1, 2});
  CHECK(listed(copies) == floats{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3});
  CHECK(listed(twos) == floats{2, 2, 2});
}

TEST_CASE("expand stretches only a static 1") {
  auto net = compile(v | expand(lit<2>, extent_of<0>(u)), cpu);
  CHECK(listed(net(v = counting(2), u = counting(2))) == floats{0, 1, 0, 1});
  CHECK(listed(net(v = counting(2), u = counting(1))) == floats{0, 1, 0, 1});
  CHECK_THROWS_WITH_AS(static_cast<void>(net(v = counting(1), u = counting(2))),
                       doctest::Contains("does not broadcast"), error);
}

TEST_CASE("every kind of core reads an expanded tensor, with no copy") {
  constexpr auto x = input<"x", float, dyn, 4, dyn, dyn>;
  constexpr auto column = x | reduce_max(axis<3>) | tanh();
  constexpr auto wide = column | expand(extent_of<3>(x));
  static_assert(plan_of(wide + x, cpu).kernels <= plan_of(column + x, cpu).kernels + 1);
  constexpr auto deep = concat(column, -column, axis<1>) | expand(lit<8>, lit<keep>, lit<9>);
  support::oracle(outputs(wide, wide * x, deep | conv2d(param<"w", float, 5, 8, 3, 3>, padding<1>),
                          deep | max_pool2d(window<1, 2>), deep | reduce_sum(axis<3>),
                          deep | linear(param<"l", float, 3, 9>), deep | flatten(),
                          support::sequence_operators(x)),
                  {.runs = support::awkward_images()})
      .check(cpu);
}

}  // namespace
}  // namespace ops_test::extents_test
