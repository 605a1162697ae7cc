// Cores that only move or interpolate elements. One driver serves them all and follows the extents
// and strides of each run, so the cases vary those.
#include <cstdint>
#include <vector>

#include "cpu/fixtures.hpp"

namespace cpu_test::map_test {
namespace {

using lt::axis;
using lt::u8;

constexpr auto x = images<12>;
constexpr auto colours = lt::input<"colours", u8, dyn, 3, dyn, dyn>;
constexpr auto mean = lt::param<"mean", float, 3, 1, 1>;

/// Awkward images with no empty batch, two that overflow the tables, tiles and blocks, and two
/// with enough pixels, rows and planes to be copied as records.
std::vector<support::sizes> small_and_large() {
  std::vector<support::sizes> runs = awkward_images();
  std::erase_if(runs, [](const support::sizes& each) { return each.usual[0] == 0; });
  runs.push_back({{1, 1, 2, 1100}});
  runs.push_back({{1, 1, 37, 21}});
  runs.push_back({{90, 1, 5, 6}});
  runs.push_back({{1, 1, 171, 43}});
  return runs;
}

void check(auto y,
           const support::sweep& plan = {.runs = small_and_large(), .within = support::exact}) {
  oracle(y, plan).check(cpu);
}

TEST_CASE("pads with every border, also past a whole reflection") {
  constexpr auto far = lt::pads<1, 4, 7, 2, 0, 9>;
  check(
      lt::outputs(x | lt::pad(far, lt::border::reflect), x | lt::pad(far, lt::border::wrap),
                  colours | lt::pad(far, lt::border::edge), x | lt::pad(lt::pads<2, -1, 1, 3>),
                  (colours | lt::pad_with(lt::lit<7>, lt::padding<1>) | lt::cast<float>()) - mean));
}

TEST_CASE("slices, concatenations and blocks of pixels copy at any strides") {
  constexpr auto half = x | lt::slice(axis<1>, lt::range<1, 12, 2>);
  check(lt::outputs(x | lt::slice(axis<3>, lt::range<-1, -lt::to_end, -1>),
                    colours | lt::slice(axis<1>, lt::range<-1, -lt::to_end, -1>),
                    lt::concat(half, x, half, axis<1>), lt::concat(colours, colours, axis<3>),
                    x | lt::depth_to_space(lt::block_size<2>),
                    x | lt::depth_to_space(lt::block_size<2>, lt::pixel_shuffle_order)));
}

TEST_CASE("narrow pixels with an odd number of channels change their layout and their order") {
  constexpr auto bands = lt::input<"bands", lt::i16, dyn, 5, dyn, dyn>;
  check(lt::outputs(bands | lt::to_nhwc(), bands | lt::pad_with(lt::lit<-3>, lt::pads<0, 1, 0, 2>),
                    lt::concat(colours, colours, axis<1>) | lt::to_nhwc(),
                    colours | lt::slice(axis<3>, lt::range<-1, -lt::to_end, -2>),
                    bands | lt::slice(axis<1>, lt::range<1, 4>) |
                        lt::resize(lt::shape<lt::keep, 3, 3, 19>, lt::interpolation::linear)));
}

TEST_CASE("a reshape copies whether or not its axes divide its operand's") {
  check(lt::outputs(x | lt::to_nhwc() | lt::reshape(lt::shape<lt::keep, lt::infer, 2>) | lt::relu(),
                    x | lt::reshape(lt::shape<lt::keep, lt::infer, 3>),
                    x | lt::to_nhwc() | lt::flatten(),
                    x | lt::reshape(lt::shape<lt::keep, 2, 6, lt::infer>)));
}

TEST_CASE("an image of bytes looks up values, rows and columns") {
  constexpr auto table = lt::param<"table", float, 256>;
  constexpr auto palette = lt::param<"palette", u8, 256, 3>;
  constexpr auto rows = lt::param<"rows", float, 2, 200>;
  check(lt::outputs(table | lt::gather(colours), palette | lt::gather(colours),
                    rows | lt::gather(colours | lt::cast<lt::i8>(), axis<1>) | lt::relu()));
}

TEST_CASE("a gather refuses an index that is out of range, wherever it is") {
  constexpr auto values = lt::input<"values", float, 20>;
  constexpr auto places = lt::input<"places", lt::i64, dyn>;
  auto net = lt::compile(values | lt::gather(places), cpu);
  const lt::tensor<float> given = support::random_tensor({20}, 1);
  std::vector<std::int64_t> indices(1500);
  for (std::size_t i = 0; i < indices.size(); ++i)
    indices[i] = static_cast<std::int64_t>(i * 7 % 40) - 20;
  const lt::tensor<float> picked = net(values = given, places = indices);
  for (std::size_t i = 0; i < indices.size(); ++i) REQUIRE(picked[i] == given[i * 7 % 20]);
  for (const std::int64_t wrong : {std::int64_t{20}, std::int64_t{-21}, std::int64_t{1} << 32}) {
    indices[1400] = wrong;
    CHECK_THROWS_AS((void)net(values = given, places = indices), lt::error);
  }
}

TEST_CASE("nearest resizes, up and down") {
  check(lt::outputs(x | lt::resize(lt::scale_by<2>), x | lt::resize(lt::shape<1, 12, 3, 19>),
                    colours | lt::resize(lt::scale_by<1.5F, 2.5F>),
                    colours | lt::to_nhwc() | lt::resize(lt::shape<lt::keep, 5, 18, lt::keep>)));
}

TEST_CASE("linear resizes of bytes round exactly as the definition does") {
  constexpr auto linear = lt::interpolation::linear;
  check(lt::outputs(colours | lt::resize(lt::scale_by<2, 1.5F>, linear),
                    colours | lt::to_nhwc() | lt::resize(lt::shape<lt::keep, 5, 18, 3>, linear),
                    colours | lt::resize(lt::shape<2, 4, 3, 7>, linear),
                    colours | lt::resize(lt::scale_by<3, 1>, linear)));
}

TEST_CASE("linear resizes of floats keep an infinity to the outputs that weigh it") {
  constexpr auto linear = lt::interpolation::linear;
  check(lt::outputs(x | lt::resize(lt::scale_by<2>, linear, lt::coordinates::asymmetric),
                    ((colours | lt::cast<float>()) - mean) |
                        lt::resize(lt::shape<lt::keep, lt::keep, 4, 21>, linear) | lt::relu()),
        {.runs = small_and_large(), .specials = {nan, -infinity}});
}

}  // namespace
}  // namespace cpu_test::map_test
