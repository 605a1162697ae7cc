// What a convolution's kernel does in registers: element-wise operators, a pool, and more of them.
#include <vector>

#include "cpu/fixtures.hpp"

namespace cpu_test::epilogue_test {
namespace {

TEST_CASE("convolution, bias, relu and a 2x2 average") {
  constexpr auto conv = images<1> | lt::conv2d(weights<6, 1, 3, 3>);
  constexpr auto y = conv | lt::bias_add(bias<6>) | lt::relu() | lt::avg_pool2d(lt::window<2>);
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  const oracle reference(y, {.runs = awkward_images({.height = 4, .width = 4, .stride = 2})});
  reference.check(cpu);
  reference.check(sixteen_lanes, along_width<3, 16>(y) + lt::at(y, lt::tile<dim::h, 4>));
  reference.check(four_lanes, along_channels<4, 3>(y) + lt::at(y, lt::tile<dim::h, 1>));
  reference.check(cpu, lt::everywhere(lt::algorithm::generic));
  reference.check(four_lanes, lt::everywhere(lt::materialize));
}

TEST_CASE("a residual before the pool, when the operands after it come first in the graph") {
  constexpr auto conv = lt::input<"x", float, 1, 1, 6, 34> | lt::conv2d(weights<6, 1, 3, 3>);
  constexpr auto pooled =
      (conv + lt::input<"r", float, 1, 6, 4, 32>) | lt::relu() | lt::max_pool2d(lt::window<2>);
  constexpr auto scaled = lt::input<"alpha", float> * lt::input<"s", float, 1, 6, 2, 16> *
                          lt::lit<2> * lt::lit<3> * lt::lit<5>;
  oracle(scaled + pooled).check(cpu, lt::at(conv, lt::vectorize<dim::w>));
}

TEST_CASE("a 3x3 max pool after a strided convolution passes on NaN and infinities") {
  constexpr auto conv = images<2> | lt::conv2d(weights<9, 2, 3, 3>, lt::stride<2>, lt::padding<1>);
  constexpr auto y = conv | lt::relu() | lt::max_pool2d(lt::window<3>);
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  const oracle reference(y, {.runs = awkward_images({.height = 5, .width = 5, .stride = 6}),
                             .specials = {nan, infinity, -infinity},
                             .special_rarity = 499});
  reference.check(tiny_cache, along_width<2, lanes>(y));
  reference.check(cpu, along_channels<lanes, 2>(y));
}

TEST_CASE("a dilated pool whose stride is over its window, after a depthwise convolution") {
  constexpr auto conv = images<5> | lt::conv2d(weights<5, 1, 3, 3>, lt::groups<5>, lt::padding<1>);
  constexpr auto y =
      (conv + images<5>) | lt::max_pool2d(lt::window<2>, lt::dilation<3, 2>, lt::stride<5, 4>);
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  const oracle reference(y, {.runs = awkward_images({.height = 4, .width = 3, .stride = 4})});
  reference.check(cpu, along_width<2, lanes>(y));
  reference.check(sixteen_lanes, along_channels<16, 1>(y));
}

TEST_CASE("a pool whose last window overhangs takes nothing from past the convolution's end") {
  constexpr auto conv = images<1> | lt::conv2d(weights<6, 1, 3, 3>);
  constexpr auto y = conv | lt::avg_pool2d(lt::window<2>, lt::ceil_mode);
  oracle(y, {.runs = awkward_images({.height = 4, .width = 4, .stride = 2})}).check(cpu);
}

/// Combines `value` with a tensor of its own shape, and with one for each axis and for none.
template <lt::name Prefix>
constexpr auto with_every_broadcast(auto value) {
  constexpr lt::index_t channels = lt::extent_v<1, decltype(value)>;
  constexpr auto whole = lt::input<Prefix + "whole", float, dyn, channels, dyn, dyn>;
  constexpr auto item = lt::input<Prefix + "item", float, dyn, 1, 1, 1>;
  constexpr auto channel = lt::param<Prefix + "channel", float, channels, 1, 1>;
  constexpr auto row = lt::input<Prefix + "row", float, dyn, 1>;
  constexpr auto column = lt::input<Prefix + "column", float, dyn>;
  constexpr auto number = lt::input<Prefix + "number", float>;
  return (whole - value * channel + item) * number + row - column;
}

TEST_CASE("every kind of broadcast, before and after the pool") {
  constexpr auto conv = images<2> | lt::conv2d(weights<9, 2, 1, 1>);
  constexpr auto pooled = with_every_broadcast<"early_">(conv) | lt::avg_pool2d(lt::window<2>);
  constexpr auto y = with_every_broadcast<"late_">(pooled) / lt::lit<2.0F>;
  static_assert(lt::plan_of(y, cpu).kernels == 1);

  std::vector<support::sizes> runs = awkward_images({.height = 2, .width = 2, .stride = 2});
  for (support::sizes& run : runs) {
    const lt::extents halved{run.usual[0], 1, run.usual[2] / 2, run.usual[3] / 2};
    run.others = {{"late_whole", halved}, {"late_row", halved}, {"late_column", halved}};
  }
  const oracle reference(y, {.runs = runs});
  reference.check(cpu, along_width<1, lanes>(pooled));
  reference.check(cpu, along_channels<lanes, 1>(pooled));
}

TEST_CASE("a residual and a mask over the pixels, with no pool") {
  constexpr auto mask = lt::input<"mask", float, dyn, 1, dyn, dyn>;
  constexpr auto conv = images<17> | lt::conv2d(weights<17, 17, 1, 3>, lt::padding<0, 1>);
  constexpr auto y = ((conv | lt::bias_add(bias<17>)) * mask + images<17>) | lt::relu();
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  const oracle reference(y, {.runs = awkward_images()});
  reference.check(sixteen_lanes, along_channels<32, 1>(conv));
  reference.check(four_lanes, along_width<3, 4>(conv));
}

}  // namespace
}  // namespace cpu_test::epilogue_test
