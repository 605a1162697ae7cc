// The implicit GEMM on tensor cores.
#include <cmath>

#include "cuda/fixtures.hpp"

namespace cuda_test::tensor_core_test {
namespace {

TEST_CASE("tf32, f16 and bf16 agree with the reference within their factors' rounding") {
  constexpr auto c = images<44> | lt::conv2d(weights<20, 44, 3, 2>, lt::padding<1>);
  const oracle reference(c, ragged({}, short_factors));
  CHECK(says(lt::explain(c, gpu, lt::at(c, lt::precision::tf32)), "on tensor cores in tf32"));
  check(reference,
        block_tile<2, 3, 7, 16>(c) + lt::at(c, lt::precision::tf32, lt::thread_tile<2, 4>));
  check(reference, block_tile<1, 4, 8, 32>(c) +
                       lt::at(c, lt::precision::f16, lt::thread_tile<4, 8>, lt::pipeline_depth<2>));
  check(oracle(c, ragged({}, shortest_factors)), lt::at(c, lt::precision::bf16));
}

TEST_CASE("tensor cores take few channels, a stride, an epilogue and a pool") {
  constexpr auto c = images<3> | lt::conv2d(weights<10, 3, 3, 3>, lt::stride<2>);
  constexpr auto y = c | lt::bias_add(bias<10>) | lt::relu() |
                     lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
  check(oracle(y, ragged({.height = 3, .width = 3, .stride = 3}, short_factors)),
        block_tile<1, 2, 4, 16>(y) + lt::at(c, lt::precision::tf32));
}

TEST_CASE("with few channels, the window's taps are terms too") {
  constexpr auto c = images<10> | lt::conv2d(weights<36, 5, 2, 5>, lt::groups<2>, lt::stride<2, 1>,
                                             lt::dilation<1, 3>, lt::padding<6>);
  const std::string plan = lt::explain(c, gpu, lt::at(c, lt::precision::f16));
  CHECK(says(plan, "in planes along w"));
  CHECK(says(plan, "on tensor cores in tf32"));
  check(oracle(c, ragged({}, short_factors)), lt::at(c, lt::precision::f16));
}

TEST_CASE("the terms that fill up the last multiplication make no NaN of an infinity") {
  constexpr auto x = lt::input<"x", float, 1, 1, 3, 4>;
  constexpr auto w = weights<1, 1, 3, 3>;
  constexpr auto y = x | lt::conv2d(w);
  auto net = lt::compile(y, gpu, lt::at(y, lt::precision::tf32), w = std::vector<float>(9, 1));
  for (std::size_t place = 0; place < 12; ++place) {
    std::vector<float> image(12, 1);
    image[place] = std::numeric_limits<float>::infinity();
    const lt::tensor<float> sums = net(x = image);
    CHECK(sums[0] == (place % 4 == 3 ? 9 : infinity));
    CHECK(sums[1] == (place % 4 == 0 ? 9 : infinity));
  }
}

TEST_CASE("a precision for everywhere leaves a layer in f32 where that is faster") {
  constexpr auto y = lt::input<"x", float, 256, 1, 28, 28> | lt::conv2d(weights<4, 1, 3, 3>);
  CHECK_FALSE(says(lt::explain(y, gpu, lt::everywhere(lt::precision::tf32)), "tensor cores"));
  CHECK(says(lt::explain(y, gpu, lt::at(y, lt::precision::tf32)), "tensor cores"));
}

TEST_CASE("factors are rounded to the nearest, and sums are not") {
  constexpr auto x = lt::input<"x", float, 1, 16>;
  constexpr auto w = weights<2, 16>;
  constexpr auto y = x | lt::linear(w);
  const float nearly_next = 1 + 0x1.8p-11F;  // rounds up to 1 + 2^-10, and would truncate to 1
  std::vector<float> row(16);
  std::vector<float> matrix(32);
  row[3] = nearly_next, matrix[3] = 1;
  row[9] = 1024, matrix[9] = 1;
  row[14] = 1, matrix[16 + 14] = nearly_next;
  const auto results_with = [&](auto precision) {
    const lt::tensor<float> sums = lt::compile(y, gpu, lt::at(y, precision), w = matrix)(x = row);
    return std::vector<float>(sums.begin(), sums.end());
  };
  const std::vector<float> rounded{1025 + 0x1p-10F, 1 + 0x1p-10F};
  CHECK(results_with(lt::precision::tf32) == rounded);
  CHECK(results_with(lt::precision::f16) == rounded);

  row[9] = 1e5F;  // past f16's range, and within tf32's
  CHECK(std::isfinite(results_with(lt::precision::tf32)[0]));
  CHECK(std::isinf(results_with(lt::precision::f16)[0]));
}

TEST_CASE("long sums go in parts") {
  constexpr int terms = 200'003;
  constexpr auto x = lt::input<"x", float, 1, terms>;
  constexpr auto w = weights<2, terms>;
  constexpr auto y = x | lt::linear(w);
  constexpr float term = 0x1.998p-4F;  // about 0.1, and exact in tf32
  std::vector<float> matrix(std::size_t{2} * terms, 1);
  matrix[terms + 5] = std::numeric_limits<float>::infinity();
  const auto check_with = [&](auto precision) {
    const lt::tensor<float> sums =
        lt::compile(y, gpu, lt::at(y, precision), w = matrix)(x = std::vector<float>(terms, term));
    CHECK(std::abs(sums[0] / (double{term} * terms) - 1) < 1e-6);
    CHECK(sums[1] == infinity);
  };
  check_with(lt::precision::f32);
  check_with(lt::precision::tf32);
}

}  // namespace
}  // namespace cuda_test::tensor_core_test
