// Pads that the tuned cores read as their own padding, with no copy.
#include "cpu/fixtures.hpp"

namespace cpu_test::border_test {
namespace {

namespace border = lt::border;

/// Whether a computation is one step, which reads a pad as its padding.
bool has_no_copy(auto y, auto target, auto... schedule) {
  const std::string text = lt::explain(y, target, schedule...);
  return text.find("read as the padding") != std::string::npos &&
         text.find("generic core") == std::string::npos;
}

void check_without_copy(const auto& reference, auto y, auto target, auto... schedule) {
  CHECK(has_no_copy(y, target, schedule...));
  reference.check(target, schedule...);
}

/// Images that are narrower than their border, and one that takes several strips and bands.
std::vector<support::sizes> image_sizes() {
  std::vector<support::sizes> runs = awkward_images();
  runs.push_back({{1, 1, 37, 150}});
  runs.push_back({{19, 1, 3, 2}});
  runs.push_back({{1, 1, 41, 3}});
  return runs;
}

/// Every core of a 3x3 layer. The sweep's placements give each of them both layouts.
void check_layer(auto padded) {
  constexpr auto y = decltype(padded){} | lt::conv2d(weights<17, 17, 3, 3>);
  const oracle reference(y, {.runs = image_sizes(), .within = support::winograd_rounding});
  check_without_copy(reference, y, tiny_cache, along_channels<lanes, 3>(y));
  check_without_copy(reference, y, cpu, along_width<2, lanes>(y));
  check_without_copy(
      reference, y, cpu,
      lt::at(y, lt::algorithm::winograd_4x4, lt::tile<dim::c, lanes>, lt::tile<dim::w, 12>));
}

TEST_CASE("a layer reads each border") {
  constexpr auto sides = lt::padding<2, 1, 1, 4>;
  check_layer(images<17> | lt::pad(sides, border::reflect));
  check_layer(images<17> | lt::pad(sides, border::wrap));
  check_layer(images<17> | lt::pad_with(lt::param<"outside", float>, sides));
}

TEST_CASE("a tall depthwise filter with a stride skips no row of a border") {
  constexpr auto y = images<3> | lt::pad(lt::padding<3>, border::edge) |
                     lt::conv2d(weights<3, 1, 5, 3>, lt::groups<3>, lt::stride<1, 2>);
  const oracle reference(y, {.runs = image_sizes()});
  check_without_copy(reference, y, cpu, along_channels<lanes, 3>(y));
  check_without_copy(reference, y, tiny_cache, along_width<1, lanes>(y));
}

TEST_CASE("a mean counts its border, and a maximum sees zeros") {
  constexpr auto mean = images<5> | lt::pad(lt::padding<1, 2>, border::constant<3>) |
                        lt::avg_pool2d(lt::window<3>, lt::stride<1>);
  check_without_copy(oracle(mean, {.runs = image_sizes()}), mean, cpu,
                     along_channels<lanes, 3>(mean));
  constexpr auto largest = lt::input<"x", lt::i8, dyn, 9, dyn, dyn> | lt::pad(lt::padding<1>) |
                           lt::max_pool2d(lt::window<2>, lt::stride<1>);
  check_without_copy(oracle(largest, {.runs = image_sizes()}), largest, cpu,
                     along_channels<lanes, 3>(largest));
}

TEST_CASE("the window core wraps around an image that it computes as it reads it") {
  constexpr auto y = lt::input<"x", lt::u8, dyn, 1, dyn, dyn> | lt::cast<float>() |
                     lt::pad(lt::padding<3, 2, 1, 5>, border::wrap) |
                     lt::conv2d(weights<1, 1, 2, 5>);
  static_assert(lt::plan_of(y, tiny_cache).intermediates == 0);
  check_without_copy(oracle(y, {.runs = image_sizes()}), y, tiny_cache);
}

TEST_CASE("two pools share a border, in a stage that passes rows on") {
  constexpr auto padded = images<1> | lt::conv2d(weights<1, 1, 2, 5>, lt::same_upper) |
                          lt::pad(lt::padding<2>, border::reflect);
  constexpr auto y = (padded | lt::max_pool2d(lt::window<5>, lt::stride<1>)) -
                     (padded | lt::avg_pool2d(lt::window<5>, lt::stride<1>));
  static_assert(lt::plan_of(y, tiny_cache).kernels == 1);
  check_without_copy(oracle(y, {.runs = image_sizes()}), y, tiny_cache);
}

TEST_CASE("a pad is copied if anything but such a window needs it") {
  constexpr auto padded = images<1> | lt::pad(lt::padding<1>, border::edge);
  constexpr auto y = padded | lt::conv2d(weights<1, 1, 3, 3>);
  CHECK(has_no_copy(y, cpu));
  CHECK_FALSE(has_no_copy(lt::outputs(y, padded | lt::relu()), cpu));
  CHECK_FALSE(has_no_copy(padded | lt::conv2d(weights<1, 1, 3, 3>, lt::padding<1>), cpu));
  CHECK_FALSE(has_no_copy(y, cpu, lt::at(padded, lt::materialize)));
  CHECK_FALSE(has_no_copy(y, cpu, lt::at(y, lt::algorithm::generic)));
}

}  // namespace
}  // namespace cpu_test::border_test
