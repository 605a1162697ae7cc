// The window core, which the planner takes for images of a few channels.
#include "cpu/fixtures.hpp"
#include "support/thread_counts.hpp"

namespace cpu_test::window_test {
namespace {

using support::exact;

/// Small images, and one that takes several strips and has an interior in the widest vectors.
std::vector<support::sizes> image_sizes(support::footprint least = {}) {
  std::vector<support::sizes> runs = awkward_images(least);
  runs.push_back({{1, 1, least.height + 13 * least.stride, least.width + 200 * least.stride}});
  return runs;
}

/// Checks a computation whose one core must be the window core.
void check_window_core(auto y, auto target, const support::sweep& plan, bool is_interleaved) {
  const std::string text = lt::explain(y, target);
  REQUIRE(text.find("window core") != std::string::npos);
  REQUIRE((text.find("interleaved") != std::string::npos) == is_interleaved);
  oracle(y, plan).check(target);
}

template <class T, int Channels>
constexpr auto planes = lt::input<"x", T, dyn, Channels, dyn, dyn>;

template <class T, int Channels>
constexpr auto pixels = lt::input<"x", T, dyn, dyn, dyn, Channels> | lt::from_nhwc();

/// The same sizes for an input that has its channels last.
std::vector<support::sizes> channels_last(std::vector<support::sizes> runs) {
  for (support::sizes& run : runs) run.usual = {run.usual[0], run.usual[2], run.usual[3], 1};
  return runs;
}

TEST_CASE("a pair of filters of one plane, with a bias and an image in the epilogue") {
  constexpr auto x = planes<float, 1>;
  constexpr auto y = (x | lt::conv2d(weights<2, 1, 3, 3>, lt::padding<1>) | lt::bias_add(bias<2>)) *
                     lt::input<"gain", float, dyn, 2, dyn, dyn>;
  check_window_core(y, tiny_cache, {.runs = image_sizes()}, false);
}

TEST_CASE("a strided, dilated filter of interleaved colours") {
  constexpr auto y = pixels<float, 3> |
                     lt::conv2d(weights<3, 1, 3, 9>, lt::groups<3>, lt::stride<2>,
                                lt::dilation<1, 3>, lt::padding<4, 12, 1, 13>) |
                     lt::bias_add(bias<3>) | lt::to_nhwc();
  check_window_core(y, cpu, {.runs = channels_last(image_sizes({.stride = 2}))}, true);
}

TEST_CASE("a filter of bytes is exact, and pads with the zero point") {
  constexpr auto y = planes<lt::u8, 2> |
                     lt::conv2d_integer(lt::param<"w", lt::i8, 2, 1, 2, 3>, lt::param<"zx", lt::u8>,
                                        lt::param<"zw", lt::i8, 2>, lt::groups<2>, lt::padding<1>);
  check_window_core(y, tiny_cache, {.runs = image_sizes()}, false);
}

TEST_CASE("a dilation of interleaved bytes") {
  constexpr auto y = pixels<lt::u8, 3> |
                     lt::max_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>) | lt::to_nhwc();
  check_window_core(y, cpu, {.runs = channels_last(image_sizes())}, true);
}

TEST_CASE("max pools of wider integers") {
  check_window_core(
      planes<lt::i16, 5> | lt::max_pool2d(lt::window<3, 2>, lt::stride<2>, lt::ceil_mode), cpu,
      {.runs = image_sizes({.height = 3, .width = 2, .stride = 2})}, false);
  check_window_core(planes<lt::i64, 1> | lt::max_pool2d(lt::window<2>, lt::stride<1>,
                                                        lt::dilation<3>, lt::padding<2>),
                    four_lanes, {.runs = image_sizes()}, false);
}

TEST_CASE("pools of integers keep their vectors with many colours, and before an epilogue") {
  constexpr auto most = lt::max_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>);
  check_window_core(pixels<lt::u8, 13> | most | lt::to_nhwc(), cpu,
                    {.runs = channels_last(image_sizes()), .within = exact}, true);
  constexpr auto x = planes<lt::i32, 1>;
  static_assert(lt::plan_of((x | most) - x, cpu).scalar_kernels == 0);
}

TEST_CASE("a mean of interleaved pairs leaves out the padding") {
  constexpr auto y = pixels<float, 2> |
                     lt::avg_pool2d(lt::window<3, 5>, lt::stride<1>, lt::same_lower) |
                     lt::to_nhwc();
  check_window_core(y, tiny_cache,
                    {.runs = channels_last(image_sizes()), .specials = {nan, -infinity}}, true);
}

TEST_CASE("a large mean of a product, which is computed as it is read") {
  constexpr auto product =
      (planes<lt::u8, 1> | lt::cast<float>()) * lt::input<"gain", float, dyn, 1, dyn, 1>;
  constexpr auto y = product | lt::avg_pool2d(lt::window<9, 7>, lt::stride<1, 2>, lt::padding<4, 3>,
                                              lt::count_padding);
  static_assert(lt::plan_of(y, tiny_cache).intermediates == 0);
  check_window_core(y, tiny_cache, {.runs = image_sizes()}, false);
}

TEST_CASE("a mean of equal pixels is that pixel") {
  constexpr auto x = planes<float, 1>;
  constexpr auto y = x | lt::avg_pool2d(lt::window<3, 7>, lt::stride<1>);
  auto net = lt::compile(y, cpu);
  lt::tensor<float> images(lt::extents{256, 1, 3, 7});
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::size_t item = i / 21;
    images.data()[i] = static_cast<float>(item);
  }
  const lt::tensor<float> means = net(x = images);
  for (int level = 0; level < 256; ++level) REQUIRE(means(level, 0, 0, 0) == level);
}

TEST_CASE("weights of zero are left out only where no input can be infinite") {
  constexpr auto w = weights<2, 1, 3, 3>;
  const std::vector<float> sobel{-1, 0, 1, -2, 0, 2, -1, 0, 1, -1, -2, -1, 0, 0, 0, 1, 2, 1};
  const auto compare = [&](auto x, auto y, auto image) {
    const auto ours = lt::compile(y, cpu, w = sobel)(x = image);
    const auto expected = lt::compile(y, lt::target::reference, w = sobel)(x = image);
    for (std::size_t i = 0; i < ours.size(); ++i) {
      const float value = expected.data()[i];
      REQUIRE((ours.data()[i] == value || (std::isnan(ours.data()[i]) && std::isnan(value))));
    }
  };
  constexpr auto bytes = planes<lt::u8, 1>;
  compare(bytes, bytes | lt::cast<float>() | lt::conv2d(w),
          support::random_tensor<lt::u8>({1, 1, 9, 40}, 1));
  lt::tensor<float> hot(lt::extents{1, 1, 9, 40});
  std::ranges::fill(hot, 1.0F);
  hot(0, 0, 4, 20) = std::numeric_limits<float>::infinity();
  compare(planes<float, 1>, planes<float, 1> | lt::conv2d(w), hot);
}

TEST_CASE("the difference of a dilation and its image wraps around, in lanes of bytes") {
  constexpr auto x = planes<lt::i8, 1>;
  constexpr auto y = (x | lt::max_pool2d(lt::window<7>, lt::stride<1>, lt::padding<3>)) - x;
  check_window_core(y, cpu, {.runs = image_sizes()}, false);
}

/// Checks a stage in which `count` steps are companions of others.
void check_companions(auto y, auto target, int count, const std::vector<support::sizes>& runs) {
  const std::string text = lt::explain(y, target);
  INFO(text);
  for (std::size_t at = 0; (at = text.find("the loops of", at + 1)) != std::string::npos;) --count;
  REQUIRE(count == 0);
  oracle(y, {.runs = runs}).check(target);
}

TEST_CASE("two filters of one image meet in registers") {
  constexpr auto padded =
      planes<lt::u8, 1> | lt::cast<float>() | lt::pad(lt::padding<1>, lt::border::reflect);
  constexpr auto dx = padded | lt::conv2d(weights<1, 1, 3, 3>) | lt::bias_add(bias<1>);
  constexpr auto dy = padded | lt::conv2d(lt::param<"v", float, 1, 1, 3, 3>);
  check_companions(lt::abs(dx) + lt::abs(dy), sixteen_lanes, 1, image_sizes());
}

TEST_CASE("so do filters with whole weights, which read nothing past the image") {
  constexpr auto whole = [](auto w) { return (w * lt::lit<4>) | lt::round(); };
  constexpr auto x = planes<lt::u8, 1> | lt::cast<float>();
  constexpr auto dx = x | lt::conv2d(whole(weights<1, 1, 3, 3>));
  constexpr auto dy = x | lt::conv2d(whole(lt::param<"v", float, 1, 1, 3, 3>));
  check_companions(dx * lt::lit<3> - dy, cpu, 1, image_sizes({.height = 3, .width = 3}));
}

/// Checks a filter of bytes, for weights that are `unit` times whole numbers whose sizes come to
/// `total` in each channel. It is exact, and some windows have the largest and the least sums.
void check_whole_weights(auto x, auto y, auto w, const lt::extents& shape, int total, float unit) {
  const lt::extents& filters = lt::detail::type_of<decltype(w)>.shape;
  const auto taps = static_cast<std::size_t>(filters[2] * filters[3]);
  std::vector<float> values(taps * static_cast<std::size_t>(filters[0]));
  for (std::size_t first = 0; first < values.size(); first += taps) {
    for (std::size_t i = 0; i < static_cast<std::size_t>(total); ++i)
      values[first + (i * i / 3 + first / taps) % taps] += first == taps ? -unit : unit;
  }
  auto image = support::random_tensor<lt::u8>(shape, 1);
  std::fill_n(image.data(), image.size() / 3, lt::u8{255});
  CHECK(support::same_bits(lt::compile(y, cpu, w = values)(x = image),
                           lt::compile(y, lt::target::reference, w = values)(x = image)));
}

TEST_CASE("filters of bytes with small whole weights sum in 16 bits, and all others in floats") {
  constexpr auto grey = planes<lt::u8, 1>;
  constexpr auto pair = weights<2, 1, 3, 5>;
  constexpr auto filtered = grey | lt::cast<float>() | lt::conv2d(pair, lt::stride<2, 1>);
  constexpr auto rgb = lt::input<"x", lt::u8, 1, dyn, dyn, 3>;
  constexpr auto each = weights<3, 1, 2, 4>;
  constexpr auto coloured = rgb | lt::from_nhwc() | lt::cast<float>() |
                            lt::conv2d(each, lt::groups<3>, lt::padding<1>) | lt::to_nhwc();
  for (const auto& [total, unit] :
       {std::pair{128, 1.0F}, {40, 0x1p-6F}, {220, 1.0F}, {256, 1.0F}, {400, 1.0F}}) {
    check_whole_weights(grey, filtered, pair, {2, 1, 29, 101}, total, unit);
    check_whole_weights(rgb, coloured, each, {1, 21, 75, 3}, total, unit);
  }
}

TEST_CASE("filters of one image write their bands together, though they need different halos") {
  constexpr auto x = planes<float, 1>;
  constexpr auto dx = x | lt::conv2d(weights<1, 1, 3, 3>, lt::padding<1>);
  constexpr auto dy = x | lt::conv2d(lt::param<"v", float, 1, 1, 3, 3>, lt::padding<1>);
  constexpr auto y = (dx | lt::max_pool2d(lt::window<5>, lt::stride<1>, lt::padding<4, 0, 0, 4>)) +
                     ((dx - dy) | lt::avg_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>));
  check_companions(y, tiny_cache, 1, image_sizes());
}

TEST_CASE("a filter that a stored value feeds is not widened to its sibling's halo") {
  constexpr auto x = planes<float, 1>;
  constexpr auto stored = x | lt::tanh();
  constexpr auto first = x | lt::conv2d(weights<1, 1, 3, 3>, lt::padding<1>);
  constexpr auto second =
      stored * (x | lt::conv2d(lt::param<"k", float, 1, 1, 3, 3>, lt::padding<1>));
  constexpr auto sum = (first | lt::max_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>)) +
                       (second | lt::avg_pool2d(lt::window<1>));
  oracle(lt::outputs(sum, stored), {.runs = {{{1, 1, 90, 200}}}}).check(tiny_cache);
}

TEST_CASE("pools of different values meet in registers") {
  constexpr auto x = planes<float, 1>;
  constexpr auto smooth = x | lt::conv2d(weights<1, 1, 3, 3>, lt::padding<1>);
  constexpr auto mean = lt::avg_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>);
  constexpr auto most = lt::max_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>);
  constexpr auto y = ((smooth * x) | mean) + (x | most) - (smooth | mean);
  check_companions(y, tiny_cache, 2, image_sizes());
}

TEST_CASE("pixels are rounded to even and saturate, and NaN is black") {
  constexpr auto most = planes<float, 1> | lt::max_pool2d(lt::window<1, 2>, lt::stride<1>);
  const support::sweep plan{
      .runs = {{{1, 1, 40, 99}}},
      .within = exact,
      .specials = {nan, infinity, -infinity, 0.5, 2.5, 255.5, 3e9, 5e9, 65535.5}};
  check_window_core(most | lt::round() | lt::cast<lt::u8>(), cpu, plan, false);
  check_window_core((most * lt::lit<-1024>) | lt::round() | lt::cast<lt::u16>(), cpu, plan, false);
}

struct lopsided {
  static constexpr std::string_view name = "lopsided";
  static constexpr float padding = 2;
  auto operator()(const auto& cells) const {
    return lt::math::max(cells(0, 0), cells(1, 2) - cells(2, 1));
  }
};

TEST_CASE("a stencil") {
  constexpr auto y = lt::stencil<lopsided>(planes<float, 1>, lt::window<3>, lt::padding<1>);
  check_window_core(y, cpu, {.runs = image_sizes(), .within = exact}, false);
}

TEST_CASE("a register tile is no taller than a band, and a copy takes bands too") {
  constexpr auto pooled = images<1> | lt::max_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>);
  constexpr auto y = pooled | lt::conv2d(weights<1, 1, 3, 3>, lt::padding<1>) |
                     lt::pad(lt::padding<1>, lt::border::reflect);
  constexpr auto low = lt::at(pooled, lt::tile<dim::h, 3>) + lt::at(y, lt::tile<dim::h, 5>);
  CHECK(lt::explain(pooled, cpu, lt::at(pooled, lt::tile<dim::h, 3>)).find("tiles of 2 rows") !=
        std::string::npos);
  oracle(y, {.runs = {{{2, 1, 2, 3}}, {{1, 1, 23, 70}}}}).check(cpu, low);
}

}  // namespace
}  // namespace cpu_test::window_test
