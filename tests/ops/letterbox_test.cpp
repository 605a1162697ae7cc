// Sizes that are given at run time, padding up to a size, and letterboxes.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "loomtile/loomtile.hpp"
#include "support/every_operator.hpp"
#include "support/oracle.hpp"

namespace ops_test::letterbox_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)
using target::cpu;
using floats = std::vector<float>;

floats listed(const tensor<float>& values) { return {values.begin(), values.end()}; }

constexpr auto v = input<"v", float, dyn>;
constexpr auto length = extent_input<"length">;

TEST_CASE("an extent input sizes a resize and a pad in each run") {
  constexpr auto stretched = v | resize_to(maximum(minimum(length, lit<6>), lit<4>));
  auto net = compile(outputs(stretched, v | pad_to(length, border::constant<-0.5F>),
                             pad_to(v, length, pad_sides::both, border::edge),
                             v | pad(pads<1, 0>, border::constant<9>)),
                     cpu);
  static_assert(plan_of(stretched, cpu).scalar_kernels == 0);
  const floats pair{1, 2};
  const auto [longer, at_end, around, plain] = net(v = pair, length = 7);
  CHECK(listed(longer) == floats{1, 1, 1, 2, 2, 2});
  CHECK(listed(at_end) == floats{1, 2, -0.5, -0.5, -0.5, -0.5, -0.5});
  CHECK(listed(around) == floats{1, 1, 1, 2, 2, 2, 2});
  CHECK(listed(plain) == floats{9, 1, 2});
  CHECK(net.extents_of(stretched, v = pair, length = 5U) == extents{5});
  CHECK(listed(std::get<0>(net(v = pair, length = 2))) == floats{1, 1, 2, 2});

  CHECK_THROWS_WITH_AS(static_cast<void>(net(v = pair, length = 1)),
                       doctest::Contains("axis 0 of the input [2] is longer than 1"), error);
  CHECK_THROWS_WITH_AS(static_cast<void>(length = -1),
                       doctest::Contains("the extent `length` is bound to -1"), error);
}

constexpr auto frame = input<"frame", float, 1, dyn, dyn, 2>;
constexpr auto fit = letterbox<12, 20>(border::constant<-1>);

/// Its two channels hold each pixel's centre, across and down.
tensor<float> centres(index_t height, index_t width) {
  tensor<float> image({1, height, width, 2});
  for (index_t row = 0; row < height; ++row) {
    for (index_t column = 0; column < width; ++column) {
      image(0, row, column, 0) = static_cast<float>(column) + 0.5F;
      image(0, row, column, 1) = static_cast<float>(row) + 0.5F;
    }
  }
  return image;
}

TEST_CASE("a letterbox centres a frame of any proportions, and unletterbox finds its pixels") {
  auto net = compile(frame | from_nhwc() | fit, cpu);
  static_assert(plan_of(frame | from_nhwc() | fit, cpu).scalar_kernels == 0);
  net.reserve(frame = extents{1, 300, 500, 2});
  const std::size_t reserved = net.workspace_bytes();
  const std::array<index_t, 2> sizes[] = {{12, 20}, {90, 160}, {160, 90}, {31, 33},
                                          {3, 4},   {1, 500},  {300, 1},  {1, 1}};
  for (const auto& size : sizes) {
    const auto height = static_cast<float>(size[0]), width = static_cast<float>(size[1]);
    INFO("a frame of ", height, " by ", width);
    const float scale = std::min(12 / height, 20 / width);
    const long rows = std::max(std::lround(height * scale), 1L);
    const long columns = std::max(std::lround(width * scale), 1L);
    const long top = (12 - rows) / 2, left = (20 - columns) / 2;

    const tensor<float> boxed = net(frame = centres(size[0], size[1]));
    REQUIRE(boxed.extents() == extents{1, 2, 12, 20});
    float worst = 0;
    for (long row = 0; row < 12; ++row) {
      for (long column = 0; column < 20; ++column) {
        const float x = static_cast<float>(column) + 0.5F, y = static_cast<float>(row) + 0.5F;
        const auto source = unletterbox(fit, {x, y, x, y}, size[0], size[1]);
        const bool is_inside =
            row >= top && row < top + rows && column >= left && column < left + columns;
        const float across = is_inside ? std::clamp(source[0], 0.5F, width - 0.5F) : -1;
        const float down = is_inside ? std::clamp(source[3], 0.5F, height - 0.5F) : -1;
        worst = std::max({worst, std::abs(boxed(0, 0, row, column) - across),
                          std::abs(boxed(0, 1, row, column) - down)});
      }
    }
    CHECK(worst < 1e-3F);
    CHECK(unletterbox(fit, {0, 0, 20, 12}, size[0], size[1]) ==
          std::array{0.F, 0.F, width, height});
  }
  CHECK(net.workspace_bytes() == reserved);
}

TEST_CASE("a letterbox can keep a frame in its corner") {
  constexpr auto in_corner = letterbox<8, 8>(pad_sides::end);
  CHECK(unletterbox(in_corner, {2, 1, 4, 3}, 8, 16) == std::array{4.F, 2.F, 8.F, 6.F});
  CHECK_THROWS_AS(unletterbox(in_corner, {}, 0, 16), error);
}

TEST_CASE("padding up to a size agrees with its definition in every layout") {
  constexpr auto x = input<"x", float, dyn, 4, dyn, dyn>;
  support::oracle(support::fitting_operators(x), {.runs = support::awkward_images()}).check(cpu);
}

}  // namespace
}  // namespace ops_test::letterbox_test
