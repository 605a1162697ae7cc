// Convolutions with no epilogue.
#include <string>

#include "cpu/fixtures.hpp"

namespace cpu_test::conv_test {
namespace {

TEST_CASE("a padded 3x3 convolution, on images down to one pixel") {
  constexpr auto y = images<3> | lt::conv2d(weights<17, 3, 3, 3>, lt::padding<1>);
  const oracle reference(y, {.runs = awkward_images()});
  reference.check(cpu);
  reference.check(tiny_cache, along_channels<lanes, 3>(y));
  reference.check(sixteen_lanes, along_width<2, 16>(y) + lt::at(y, lt::tile<dim::h, 3>));
  reference.check(cpu, lt::at(y, lt::algorithm::generic));
}

TEST_CASE("a convolution with no padding, which may read its input in place") {
  constexpr auto y = images<5> | lt::conv2d(weights<7, 5, 2, 3>);
  const oracle reference(y, {.runs = awkward_images({.height = 2, .width = 3})});
  reference.check(tiny_cache, along_width<3, 2 * lanes>(y));
  reference.check(sixteen_lanes, along_channels<16, 3>(y));
}

TEST_CASE("a convolution with stride, dilation and a different padding on each side") {
  constexpr auto y = images<2> | lt::conv2d(weights<9, 2, 3, 2>, lt::stride<2, 3>,
                                            lt::dilation<2, 4>, lt::padding<1, 0, 2, 3>);
  const oracle reference(y, {.runs = awkward_images({.height = 2, .width = 2, .stride = 3})});
  reference.check(cpu, along_width<4, lanes>(y) + lt::at(y, lt::tile<dim::h, 2>));
  reference.check(four_lanes, along_channels<8, 2>(y));
}

TEST_CASE("SAME padding follows the image's size at each run") {
  const support::sweep sizes{.runs = awkward_images({.stride = 2})};
  constexpr auto upper = images<1> | lt::conv2d(weights<3, 1, 4, 7>, lt::stride<2>, lt::same_upper);
  oracle(upper, sizes).check(tiny_cache, along_width<3, lanes>(upper));
  constexpr auto lower = images<3> | lt::conv2d(weights<5, 3, 5, 2>, lt::stride<2>, lt::same_lower);
  oracle(lower, sizes).check(cpu, along_channels<lanes, 2>(lower));
}

TEST_CASE("a 1x1 convolution whose padding is wider than its window") {
  constexpr auto y = images<8> | lt::conv2d(weights<15, 8, 1, 1>, lt::stride<2>, lt::padding<2, 3>);
  const oracle reference(y, {.runs = awkward_images({.stride = 2})});
  reference.check(four_lanes, along_width<2, 8>(y));
  reference.check(tiny_cache, along_channels<2 * lanes, 1>(y));
}

TEST_CASE("a grouped convolution keeps NaN and infinity within their groups and windows") {
  constexpr auto y = images<6> | lt::conv2d(weights<15, 2, 3, 3>, lt::groups<3>, lt::padding<1>);
  const oracle reference(y, {.runs = awkward_images(), .specials = {nan, infinity, -infinity}});
  reference.check(cpu, along_width<2, lanes>(y));
  reference.check(sixteen_lanes, along_channels<16, 2>(y));
  reference.check(four_lanes, along_channels<4, 3>(y));
}

TEST_CASE("a depthwise convolution") {
  constexpr auto padded =
      images<17> | lt::conv2d(weights<17, 1, 3, 3>, lt::groups<17>, lt::padding<1>, lt::stride<2>);
  const oracle reference(padded, {.runs = awkward_images({.stride = 2})});
  reference.check(tiny_cache, along_channels<2 * lanes, 2>(padded));
  reference.check(cpu, along_width<3, lanes>(padded));

  // Whole blocks of channels and no padding, so the input may be read in place.
  constexpr auto plain = images<8> | lt::conv2d(weights<8, 1, 2, 2>, lt::groups<8>);
  oracle(plain, {.runs = awkward_images({.height = 2, .width = 2})})
      .check(four_lanes, along_channels<8, 2>(plain));
}

TEST_CASE("a planar depthwise convolution takes a few planes at a time") {
  constexpr auto x = lt::input<"x", float, dyn, 11, dyn, 21>;
  constexpr auto conv = x | lt::pad(lt::padding<1>, lt::border::reflect) |
                        lt::conv2d(weights<11, 1, 3, 3>, lt::groups<11>);
  constexpr auto y = (conv | lt::bias_add(bias<11>)) * x;
  oracle(y, {.runs = {{{1, 1, 2, 1}}, {{2, 1, 7, 1}}, {{1, 1, 30, 1}}}})
      .check(tiny_cache, along_width<2, lanes>(conv));
}

TEST_CASE("a depthwise window slides over registers, and only a wide image's border is copied") {
  constexpr auto conv =
      images<8> | lt::conv2d(weights<8, 1, 3, 5>, lt::groups<8>, lt::padding<1, 2, 2, 1>);
  constexpr auto y = conv | lt::bias_add(bias<8>) | lt::relu();
  const oracle reference(y, {.runs = awkward_images({.width = 2})});
  reference.check(four_lanes, along_channels<8, 3>(conv));
  reference.check(cpu, along_channels<8, 4>(conv));
}

TEST_CASE("a tall depthwise window passes over padding, and reads ragged channels from a band") {
  constexpr auto first = images<3> | lt::conv2d(lt::param<"first", float, 7, 3, 1, 1>);
  constexpr auto y = first | lt::conv2d(weights<7, 1, 4, 3>, lt::groups<7>, lt::stride<2, 1>,
                                        lt::dilation<2, 1>, lt::padding<9, 1, 5, 1>);
  oracle(y, {.runs = awkward_images()})
      .check(cpu, along_channels<8, 2>(first) + along_channels<8, 2>(y));
}

/// Leaves the register tile to the planner.
constexpr auto by_channels(auto node) {
  return lt::at(node, lt::algorithm::direct, lt::vectorize<dim::c>);
}

TEST_CASE("a depthwise convolution moves along rows, and skips its padding") {
  const auto check = [](const auto& reference, auto y, auto conv, auto target) {
    CHECK(lt::explain(y, target, by_channels(conv)).find("each pass over") != std::string::npos);
    reference.check(target, by_channels(conv));
  };
  constexpr auto usual =
      images<19> | lt::conv2d(weights<19, 1, 3, 3>, lt::groups<19>, lt::padding<1>);
  constexpr auto clipped = usual | lt::bias_add(bias<19>) | lt::clip(lt::lit<-0.5f>, lt::lit<1>);
  const oracle reference(clipped, {.runs = awkward_images(), .specials = {nan, infinity}});
  check(reference, clipped, usual, cpu);
  check(reference, clipped, usual, sixteen_lanes);

  // Several passes, rows that are all padding, and an epilogue that runs apart.
  constexpr auto tall =
      images<70> | lt::conv2d(weights<70, 1, 7, 5>, lt::groups<70>, lt::stride<1, 2>,
                              lt::dilation<2, 1>, lt::padding<14, 3, 1, 6>);
  constexpr auto gated = lt::sigmoid(tall) * lt::input<"gate", float, 1, 70, 1, 1>;
  check(oracle(gated, {.runs = awkward_images({.stride = 2})}), gated, tall, tiny_cache);
  // A pass of 64 sums, which is the longest, and a row that is cut in two.
  check(oracle(gated, {.runs = {{{1, 1, 2, 122}}, {{1, 1, 1, 127}}}}), gated, tall, sixteen_lanes);

  // Outputs that are a dilation apart are taken together.
  constexpr auto dilated = images<19> | lt::conv2d(weights<19, 1, 3, 3>, lt::groups<19>,
                                                   lt::dilation<2, 3>, lt::padding<2, 5, 2, 7>);
  constexpr auto scaled = dilated * lt::input<"gate", float, 1, 19, 1, 1>;
  support::sweep plan{.runs = awkward_images()};
  plan.runs.push_back({{1, 1, 5, 205}});
  check(oracle(dilated, plan), dilated, dilated, cpu);
  check(oracle(scaled, plan), scaled, dilated, sixteen_lanes);

  // Fewer channels than lanes, and a border.
  constexpr auto narrow = images<3> | lt::pad(lt::padding<2>, lt::border::edge) |
                          lt::conv2d(weights<3, 1, 2, 4>, lt::groups<3>, lt::same_lower);
  check(oracle(narrow, {.runs = awkward_images()}), narrow, narrow, cpu);
}

TEST_CASE("what follows a pool of one pixel is not lost, on any core") {
  constexpr auto pooled = [](auto x) { return x | lt::max_pool2d(lt::window<1>) | lt::sigmoid(); };
  constexpr auto depthwise = images<lanes> | lt::conv2d(weights<lanes, 1, 3, 3>, lt::groups<lanes>);
  oracle(pooled(depthwise), {.runs = {{{1, 1, 4, 9}}}})
      .check(cpu, lt::everywhere(lt::vectorize<dim::c>));
  constexpr auto signal = lt::input<"x", float, 1, 4, 1, 30> | lt::conv2d(weights<4, 4, 1, 3>);
  oracle(pooled(signal)).check(cpu, lt::everywhere(lt::algorithm::winograd));
}

TEST_CASE("a last block of channels that is not full overlaps the one before it") {
  constexpr auto x = images<21>;
  constexpr auto conv = x | lt::conv2d(weights<21, 21, 1, 1>);
  constexpr auto y = (conv | lt::bias_add(bias<21>)) + x;
  const oracle reference(y, {.runs = awkward_images()});
  reference.check(four_lanes, along_channels<8, 3>(conv));
  reference.check(cpu, along_width<4, lanes>(conv));
}

TEST_CASE("pixels that would fill a few sets of the cache lie further apart") {
  constexpr auto wide = images<2> | lt::conv2d(lt::param<"wide", float, 128, 2, 1, 1>);
  constexpr auto y =
      wide | lt::conv2d(weights<128, 1, 3, 3>, lt::groups<128>, lt::padding<1>) | lt::hard_swish();
  const oracle reference(y, {.runs = {{{2, 1, 3, 5}}, {{1, 1, 9, 1}}}});
  reference.check(cpu, by_channels(wide));
  reference.check(cpu, by_channels(wide) + lt::at(wide, lt::materialize));
}

TEST_CASE("a wide image with few channels is read in place but for its border") {
  constexpr auto conv = images<3> | lt::conv2d(weights<8, 3, 3, 3>, lt::padding<2, 3, 1, 2>);
  constexpr auto y = conv | lt::max_pool2d(lt::window<2>);
  oracle(y, {.runs = {{{2, 3, 5, 200}}, {{1, 3, 8, 211}}, {{1, 3, 1, 199}}}})
      .check(cpu, along_channels<8, 3>(y));
}

TEST_CASE("tiles run on into the next row only if they do not fit it") {
  constexpr auto conv = lt::input<"x", float, dyn, 3, dyn, 64> |
                        lt::conv2d(weights<8, 3, 1, 2>, lt::padding<0, 1, 0, 0>);
  const oracle reference(conv, {.runs = {{{2, 1, 3, 1}}, {{1, 1, 8, 1}}}});
  const auto check = [&](auto target, auto schedule, bool runs_on) {
    const std::string plan = lt::explain(conv, target, schedule);
    CHECK((plan.find("into the next row") != std::string::npos) == runs_on);
    reference.check(target, schedule);
  };
  check(cpu, along_channels<8, 4>(conv), false);
  check(four_lanes, along_width<4, 12>(conv), true);
  check(sixteen_lanes, along_width<4, 32>(conv), false);
}

TEST_CASE("a depthwise convolution with a multiplier") {
  constexpr auto y = images<3> | lt::conv2d(weights<6, 1, 3, 3>, lt::groups<3>, lt::dilation<2>);
  oracle(y, {.runs = awkward_images({.height = 5, .width = 5})}).check(cpu);
}

TEST_CASE("a 1x1 convolution takes new weights at each run if they are an input") {
  constexpr auto y = images<4> | lt::conv2d(lt::input<"w", float, 9, 4, 1, 1>);
  const oracle reference(y, {.runs = awkward_images()});
  reference.check(cpu, along_channels<lanes, 5>(y));
  reference.check(four_lanes, along_width<5, 4>(y));
}

}  // namespace
}  // namespace cpu_test::conv_test
