// Stencils of several operands.
#include <cmath>
#include <tuple>

#include "extend/fixtures.hpp"

namespace extend_test::stencil_test {
namespace {

using lt::index_t;
using lt::input;

constexpr auto image = input<"image", float, dyn, 3, dyn, dyn>;
constexpr auto guide = input<"guide", float, 1, 1, dyn, dyn>;
constexpr auto sigma = input<"sigma", float>;

struct bilateral {
  static constexpr std::string_view name = "bilateral";
  auto operator()(const auto& cells, const auto& guiding, auto width) const {
    decltype(width) sum(0);
    decltype(width) weights(0);
    for (int place = 0; place < cells.size; ++place) {
      const auto step = (guiding[place] - guiding[cells.size / 2]) / width;
      const auto weight = lt::math::exp(-step * step);
      sum += weight * cells[place];
      weights += weight;
    }
    return sum / weights;
  }
};

float padded(const lt::tensor<float>& x, index_t n, index_t c, index_t h, index_t w,
             float outside) {
  return h < 0 || h >= x.extent(2) || w < 0 || w >= x.extent(3) ? outside : x(n, c, h, w);
}

/// The largest distance of an image from `expected(n, c, h, w)`.
float distance(const lt::tensor<float>& y, auto expected) {
  float most = 0;
  index_t place = 0;
  for (const float value : y) {
    const index_t row = place / y.extent(3);
    const index_t plane = row / y.extent(2);
    const float own = std::abs(value - expected(plane / y.extent(1), plane % y.extent(1),
                                                row % y.extent(2), place % y.extent(3)));
    if (!(own <= most)) most = std::isnan(own) ? 1 : own;
    ++place;
  }
  return most;
}

TEST_CASE("a bilateral filter takes a guide and a run-time sigma") {
  constexpr auto y = lt::stencil<bilateral>(image, guide, sigma, lt::window<5>, lt::padding<2>);
  static_assert(std::same_as<decltype(y), const decltype(image | lt::stencil<bilateral>(
                                                                     guide, sigma, lt::window<5>,
                                                                     lt::padding<2>))>);
  static_assert(lt::plan_of(y, cpu).kernels == 1 && lt::plan_of(y, cpu).intermediates == 0 &&
                lt::plan_of(y, cpu).scalar_kernels == 0);
  auto net = lt::compile(y, cpu);
  for (const index_t width : support::awkward_lengths) {
    const auto x = support::random_tensor<float>({2, 3, 1 + width % 6, width}, 1);
    const auto g = support::random_tensor<float>({1, 1, 1 + width % 6, width}, 2);
    const lt::tensor<float> result = net(image = x, guide = g, sigma = {0.7F});
    REQUIRE(result.extents() == x.extents());
    CHECK(distance(result, [&](index_t n, index_t c, index_t h, index_t w) {
            float sum = 0;
            float weights = 0;
            for (index_t row = h - 2; row <= h + 2; ++row) {
              for (index_t column = w - 2; column <= w + 2; ++column) {
                const float step = (padded(g, 0, 0, row, column, 0) - g(0, 0, h, w)) / 0.7F;
                sum += std::exp(-step * step) * padded(x, n, c, row, column, 0);
                weights += std::exp(-step * step);
              }
            }
            return sum / weights;
          }) < 1e-5F);
  }
  CHECK_THROWS_WITH_AS(std::ignore = net(image = lt::tensor<float>({1, 3, 8, 8}),
                                         guide = lt::tensor<float>({1, 1, 8, 9}), sigma = {1}),
                       Contains("give it the rows and columns of the first image [1, 3, 8, 8]"),
                       lt::error);
}

/// Each cell and each operand counts differently.
struct mixture {
  static constexpr std::string_view name = "mixture";
  static constexpr float padding = -1.5F;
  template <class V>
  V operator()(const lt::window_cells<V, 2, 3>& a, V here, lt::window_cells<V, 2, 3> b, V gain,
               V offset) const {
    V sum = here * gain + offset;
    for (int place = 0; place < 6; ++place)
      sum += (a[place] + 2 * b(place / 3, place % 3)) * static_cast<float>(place + 1) / 8;
    return sum;
  }
};

TEST_CASE("a function's parameters say which images are windows, under any options") {
  constexpr auto here = input<"here", float, dyn, 1, dyn, dyn>;
  constexpr auto gain = input<"gain", float, 3, 1, 1>;
  constexpr auto y =
      guide | lt::stencil<mixture>(here, image, gain, lt::lit<2>, lt::window<2, 3>,
                                   lt::stride<3, 2>, lt::dilation<1, 2>, lt::padding<1, 2, 0, 3>);
  static_assert(lt::plan_of(y, cpu).kernels == 1 && lt::plan_of(y, cpu).scalar_kernels == 0);
  const auto check = [&](auto net) {
    const auto gains = support::random_tensor<float>({3, 1, 1}, 4);
    for (const index_t width : support::awkward_lengths) {
      const index_t height = 1 + width % 8;
      const auto a = support::random_tensor<float>({1, 1, height, width}, 1);
      const auto b = support::random_tensor<float>({2, 3, height, width}, 2);
      const auto values = support::random_tensor<float>({2, 1, (height + 2) / 3, width / 2 + 1}, 3);
      const lt::tensor<float> result = net(guide = a, here = values, image = b, gain = gains);
      REQUIRE(result.extents() == lt::extents{2, 3, values.extent(2), values.extent(3)});
      CHECK(distance(result, [&](index_t n, index_t c, index_t h, index_t w) {
              float sum = values(n, 0, h, w) * gains(c, 0, 0) + 2;
              for (int place = 0; place < 6; ++place) {
                const index_t row = 3 * h - 1 + place / 3;
                const index_t column = 2 * (w - 1 + place % 3);
                sum += (padded(a, 0, 0, row, column, -1.5F) +
                        2 * padded(b, n, c, row, column, -1.5F)) *
                       static_cast<float>(place + 1) / 8;
              }
              return sum;
            }) < 1e-5F);
    }
    CHECK_THROWS_WITH_AS(std::ignore = net(guide = lt::tensor<float>({1, 1, 9, 9}),
                                           here = lt::tensor<float>({1, 1, 9, 9}),
                                           image = lt::tensor<float>({1, 3, 9, 9}), gain = gains),
                         Contains("make it broadcast to the result"), lt::error);
  };
  check(lt::compile(y, cpu));
  check(lt::compile(y, reference));
}

TEST_CASE("a stencil of computed operands takes any layout, and an epilogue") {
  constexpr auto y =
      lt::relu(image) |
      lt::stencil<bilateral>(image * image, lt::lit<0.5F>, lt::window<3, 2>, lt::same_lower) |
      lt::tanh();
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  const oracle expected(y, {.runs = support::awkward_images()});
  expected.check(cpu);
  expected.check_equal(lt::rewrite(y, lt::split_along<dim::c, 2>), reference);
}

}  // namespace
}  // namespace extend_test::stencil_test
