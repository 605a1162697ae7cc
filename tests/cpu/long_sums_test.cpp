// Sums too long for one float. Equal terms are the worst case, since each addition then rounds the
// same way.
#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "cpu/fixtures.hpp"
#include "support/thread_counts.hpp"

namespace cpu_test::long_sums_test {
namespace {

using lt::index_t;

/// A part of 256 equal terms is off by at most 256 * 2^-26.
constexpr double accuracy = 4e-6;

/// Stands in for a weights file that holds only ones.
struct ones {
  bool contains(std::string_view /*name*/) const { return true; }

  template <class T = float>
  lt::tensor<T> read(std::string_view /*name*/, const lt::extents& shape) const {
    lt::tensor<T> values(shape);
    std::ranges::fill(values, T{1});
    return values;
  }
};

/// Every output of `net`, on an input that is 0.1 throughout, must be `times` that.
void check_tenths(support::any_pipeline& net, const lt::extents& shape, double times) {
  lt::tensor<double> tenths(shape);
  std::ranges::fill(tenths, 0.1);
  std::vector<support::placed_tensor> input;
  input.push_back(support::placed_input(lt::detail::dtype::f32, tenths));
  const lt::tensor<double> got = net(input)[0].values();
  lt::tensor<double> wanted(got.extents());
  std::ranges::fill(wanted, times * double{0.1F});
  support::check_close(got, wanted, {.of_each = accuracy});
}

/// Equal terms show the rounding, and random ones that each term meets its own weight.
void check_sums(auto y, auto schedule, const lt::extents& shape, double times) {
  check_tenths(*support::compile_any(y, cpu, schedule, ones{}), shape, times);
  using enum support::layout;
  oracle(y, {.runs = {{shape}},
             .placements = {{dense, channels_last, support::guard::after},
                            {channels_last, dense, support::guard::before}}})
      .check(cpu, schedule);
}

TEST_CASE("linear over a million inputs") {
  constexpr int terms = 1'000'003;
  constexpr auto y = lt::input<"x", float, dyn, terms> | lt::linear(weights<2, terms>);
  check_tenths(*support::compile_any(y, cpu, lt::empty_schedule, ones{}), {1, terms}, terms);
}

TEST_CASE("a long convolution with a bias, along the channels") {
  constexpr auto sums = images<701> | lt::conv2d(weights<lanes + 1, 701, 3, 3>);
  check_sums(sums | lt::bias_add(bias<lanes + 1>), along_channels<lanes, 2>(sums), {1, 701, 4, 5},
             701 * 9 + 10);
}

TEST_CASE("a long filter in one dimension, along the width") {
  constexpr auto y = images<1> | lt::conv2d(weights<2, 1, 1, 30'001>);
  check_sums(y, along_width<2, lanes>(y), {1, 1, 1, 30'001 + lanes}, 30'001);
}

TEST_CASE("a tall depthwise filter") {
  constexpr auto y =
      images<lanes + 1> | lt::conv2d(weights<lanes + 1, 1, 3001, 3>, lt::groups<lanes + 1>);
  check_sums(y, along_channels<lanes, 2>(y), {1, lanes + 1, 3002, 5}, 3001 * 3);
}

TEST_CASE("Winograd over very many channels") {
  constexpr auto y = images<6001> | lt::conv2d(weights<4, 6001, 3, 3>);
  check_sums(y, lt::at(y, lt::algorithm::winograd_2x2, lt::tile<dim::w, 2>), {1, 6001, 4, 5},
             6001 * 9);
}

TEST_CASE("the mean of a large window") {
  constexpr auto y = images<1> | lt::avg_pool2d(lt::window<512>);
  check_tenths(*support::compile_any(y, cpu, lt::empty_schedule, ones{}), {1, 1, 512, 512}, 1);
  check_tenths(*support::compile_any(y, lt::target::reference, lt::empty_schedule, ones{}),
               {1, 1, 512, 512}, 1);

  constexpr auto padded = images<lanes + 1> | lt::avg_pool2d(lt::window<301, 3>, lt::padding<1>);
  check_sums(padded, along_channels<lanes, 2>(padded), {1, lanes + 1, 601, 8}, 1);
}

TEST_CASE("the mean of a large window in a convolution's epilogue") {
  constexpr auto y = images<1> | lt::conv2d(weights<lanes + 1, 1, 1, 1>) | lt::relu() |
                     lt::avg_pool2d(lt::window<70, 75>);
  constexpr auto schedule = along_channels<lanes, 2>(y);
  CHECK(lt::explain(y, cpu, schedule).find("each of the pool's 70x75") != std::string::npos);
  check_sums(y, schedule, {1, 1, 70, 150}, 1);
}

TEST_CASE("reductions and softmax over many elements") {
  constexpr index_t side = 700;
  const auto check = [](auto y, double times) {
    check_tenths(*support::compile_any(y, cpu, lt::empty_schedule, ones{}), {1, 4, 1, side * side},
                 times);
  };
  check(images<4> | lt::global_avg_pool(), 1);
  check(images<4> | lt::reduce_sum(), 4 * side * side);
  check(images<4> | lt::softmax(), 1 / (double{0.1F} * side * side));
}

TEST_CASE("a reduction takes in terms that its total has outgrown") {
  // A float of 2^39 moves in steps of 2^16, so a group of 2^14 ones would leave it as it is.
  constexpr auto rows = lt::input<"rows", float, dyn, lanes + 1>;
  lt::tensor<float> terms({9 << 14, lanes + 1});
  std::ranges::fill(terms, 1.0F);
  std::fill_n(terms.begin(), lanes + 1, 0x1p39F);
  for (const float sum : lt::compile(rows | lt::reduce_sum(lt::axis<0>), cpu)(rows = terms))
    CHECK(sum == static_cast<float>(0x1p39 + (9 << 14) - 1));
}

TEST_CASE("a sum in parts is the same on any number of threads, and keeps an infinity") {
  constexpr auto x = images<701>;
  constexpr auto sums = x | lt::conv2d(weights<lanes + 1, 701, 3, 3>);
  constexpr auto y = sums | lt::bias_add(bias<lanes + 1>);
  auto net = lt::compile(y, cpu, along_channels<lanes, 2>(sums), support::random_params{});
  auto image = support::random_tensor({1, 701, 12, 9}, 1);
  CHECK(support::check_thread_counts({2, 5}, support::in_reverse, net, y, x = image) > 1);
  image[0] = static_cast<float>(infinity);
  CHECK(std::isinf(net(x = image)[0]));
}

}  // namespace
}  // namespace cpu_test::long_sums_test
