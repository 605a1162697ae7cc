// Pools as kernels of their own. A maximum involves no rounding, so it must be exact.
#include "cpu/fixtures.hpp"

namespace cpu_test::pool_test {
namespace {

TEST_CASE("an overlapping, padded max pool passes on NaN") {
  constexpr auto y = images<9> | lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
  const oracle reference(y, {.runs = awkward_images({.stride = 2}),
                             .within = support::exact,
                             .specials = {nan, infinity, -infinity}});
  reference.check(cpu);
  reference.check(four_lanes, along_channels<8, 2>(y) + lt::at(y, lt::tile<dim::h, 3>));
  reference.check(sixteen_lanes, along_width<2, 16>(y));
}

TEST_CASE("a dilated max pool's padding and overhang never beat minus infinity") {
  constexpr auto y = images<3> | lt::max_pool2d(lt::window<2, 3>, lt::stride<2>, lt::dilation<3, 2>,
                                                lt::padding<0, 2, 1, 0>, lt::ceil_mode);
  const oracle reference(y, {.runs = awkward_images({.height = 3, .width = 3, .stride = 2}),
                             .within = support::exact,
                             .specials = {-infinity},
                             .special_rarity = 2});
  reference.check(tiny_cache, along_width<2, lanes>(y));
  reference.check(cpu, along_channels<lanes, 3>(y));
}

TEST_CASE("an average leaves out the padding, even where the window is larger than the image") {
  constexpr auto y = images<5> | lt::avg_pool2d(lt::window<3, 5>, lt::stride<1>, lt::same_lower);
  const oracle reference(y, {.runs = awkward_images(), .specials = {nan, -infinity}});
  reference.check(cpu, along_width<2, 2 * lanes>(y));
  reference.check(sixteen_lanes, along_channels<16, 2>(y));
}

TEST_CASE("count_padding counts the padding but not ceil_mode's overhang") {
  constexpr auto y = images<4> | lt::avg_pool2d(lt::window<4>, lt::stride<3>, lt::padding<1>,
                                                lt::ceil_mode, lt::count_padding);
  const oracle reference(y, {.runs = awkward_images({.height = 2, .width = 2, .stride = 3})});
  reference.check(four_lanes, along_width<1, 8>(y));
  reference.check(tiny_cache, along_channels<lanes, 1>(y));
}

TEST_CASE("a dilated average with an epilogue") {
  constexpr auto pooled =
      images<4> | lt::avg_pool2d(lt::window<3>, lt::stride<1>, lt::dilation<2>, lt::padding<2, 3>);
  constexpr auto y = pooled | lt::bias_add(bias<4>) | lt::relu();
  oracle(y, {.runs = awkward_images()}).check(cpu, along_width<2, lanes>(pooled));
}

TEST_CASE("a max pool with no padding, which may read its input in place") {
  constexpr auto y = images<16> | lt::max_pool2d(lt::window<2>, lt::stride<1>);
  const oracle reference(
      y, {.runs = awkward_images({.height = 2, .width = 2}), .within = support::exact});
  reference.check(cpu, along_channels<lanes, 2>(y));
  reference.check(cpu, along_width<2, lanes>(y));
}

TEST_CASE("a global average with an epilogue") {
  constexpr auto y = images<7> | lt::global_avg_pool() | lt::bias_add(bias<7>) | lt::relu();
  oracle(y, {.runs = awkward_images()}).check(cpu);
}

}  // namespace
}  // namespace cpu_test::pool_test
