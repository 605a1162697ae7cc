// Users' operators at each level, and the functions that they are written with.
#include <algorithm>
#include <bit>
#include <cmath>

#include "extend/fixtures.hpp"
#include "support/thread_counts.hpp"

namespace extend_test::custom_test {
namespace {

template <int Channels>
constexpr auto images = lt::input<"x", float, dyn, Channels, dyn, dyn>;
constexpr auto row = lt::input<"row", float, dyn>;
constexpr float infinity = std::numeric_limits<float>::infinity();

struct exponential {
  static constexpr std::string_view name = "exponential";
  auto operator()(auto x) const { return lt::math::exp(x); }
};

TEST_CASE("exp is within 2 units in the last place, from underflow to overflow") {
  floats x{-infinity, infinity, 0, -0.0F, 1e30F, -1e30F, 88.7228F, 88.7229F};
  for (int i = 0; i < 200'000; ++i) x.push_back(-105 + static_cast<float>(i) * 0.000975F);
  const lt::tensor<float> y = lt::compile(lt::map<exponential>(row), cpu)(row = x);
  int worst = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto exact = static_cast<float>(std::exp(static_cast<double>(x[i])));
    worst = std::max(worst, std::abs(std::bit_cast<int>(y[i]) - std::bit_cast<int>(exact)));
  }
  CHECK(worst <= 2);
  const lt::tensor<float> ends = lt::compile(
      row | lt::sigmoid(), cpu)(row = {-infinity, -200, 0, 200, infinity, std::nanf("")});
  CHECK(floats(ends.begin(), ends.end() - 1) == floats{0, 0, 0.5F, 1, 1});
  CHECK(std::isnan(ends[5]));
}

struct everything {
  static constexpr std::string_view name = "everything";
  template <class V>
  V operator()(V x, V y, V z) const {
    using lt::math::select;
    V sum = select((x < y && !(y >= 0.5)) || x == z, 1, -x) +
            select(x != x || 0.25 > z, 2 / (3 + y * y), x - 1);
    sum *= lt::math::min(lt::math::abs(y), 0.75) + lt::math::max(0, z);
    sum -= lt::math::sqrt(lt::math::abs(z)) + select(x <= y, z, 0.5);
    return sum + lt::math::each_lane(y, [](float lane) { return std::atan(lane); });
  }
};

TEST_CASE("a function object means the same on scalars and on each kind of vector") {
  constexpr auto y = lt::map<everything>(images<3>, lt::param<"p", float, 3, 1, 1>, row);
  const oracle expected(
      y, {.runs = support::awkward_images(), .specials = {std::nan(""), infinity, 0}});
  expected.check(cpu);
  expected.check(support::sixteen_lanes);
}

struct is_positive {
  static constexpr std::string_view name = "test";
  auto operator()(auto x) const { return x > 0; }
};
struct plus_one {
  static constexpr std::string_view name = "test";
  template <class V>
  V operator()(V x) const {
    return static_cast<V>(x + 1);
  }
};
struct plus_two {
  static constexpr std::string_view name = "test";
  auto operator()(auto x) const { return x + 2; }
};

TEST_CASE("a map's element type follows its function, and operators that share a name stay apart") {
  constexpr auto bytes = lt::input<"bytes", lt::u8, 2>;
  CHECK(listed(lt::compile(lt::map<plus_one>(bytes), cpu)(bytes = {1, 255})) ==
        std::vector<lt::u8>{2, 0});
  CHECK(listed(lt::compile(lt::map<plus_two>(bytes), cpu)(bytes = {1, 255})) ==
        std::vector<lt::i32>{3, 257});
  constexpr auto x = lt::input<"x", float, 1>;
  constexpr auto y =
      lt::if_else(lt::map<is_positive>(x), lt::map<plus_one>(x), lt::map<plus_two>(x));
  static_assert(lt::is<decltype(lt::operand<1>(y)), plus_one> &&
                !lt::is<decltype(lt::operand<2>(y)), plus_one>);
  auto net = lt::compile(y, cpu);
  CHECK(net(x = {5})[0] == 6);
  CHECK(net(x = {-5})[0] == -3);
}

TEST_CASE("the median filter gives what sorting does") {
  constexpr auto x = images<1>;
  const lt::tensor<float> image = support::random_tensor({1, 1, 9, 21}, 1);
  const lt::tensor<float> filtered =
      lt::compile(lt::stencil<mine::median>(x, lt::window<3>, lt::padding<1>), cpu)(x = image);
  for (int place = 0; place < 9 * 21; ++place) {
    floats cells;
    for (int tap = 0; tap < 9; ++tap) {
      const int h = place / 21 + tap / 3 - 1;
      const int w = place % 21 + tap % 3 - 1;
      cells.push_back(h < 0 || h >= 9 || w < 0 || w >= 21 ? 0 : image(0, 0, h, w));
    }
    std::ranges::sort(cells);
    REQUIRE(filtered[static_cast<std::size_t>(place)] == cells[4]);
  }
}

/// Tells each cell of its window from the others.
struct weighted {
  static constexpr std::string_view name = "weighted";
  static constexpr float padding = -2;
  auto operator()(const auto& cells) const {
    auto sum = cells(0, 0);
    for (int place = 1; place < cells.size; ++place)
      sum += cells[place] * static_cast<float>(place + 1) / 8;
    return sum;
  }
};

TEST_CASE("an activation and a stencil fuse with the convolution before them, on either axis") {
  constexpr auto active =
      support::convolved<"c", 5, 3>(images<2>) | lt::map<mine::leaky>(lt::input<"slope", float>);
  constexpr auto y = active |
                     lt::stencil<weighted>(lt::window<2, 3>, lt::stride<2, 1>, lt::dilation<1, 2>,
                                           lt::padding<1, 2>) |
                     lt::relu();
  static_assert(lt::plan_of(y, cpu).kernels == 1 && lt::plan_of(y, cpu).intermediates == 0);
  const oracle expected(y, {.runs = support::awkward_images()});
  expected.check(cpu, lt::everywhere(lt::vectorize<dim::w>));
  expected.check(cpu, lt::everywhere(lt::vectorize<dim::c>));
  oracle(images<3> | lt::stencil<weighted>(lt::window<2>, lt::stride<2>),
         {.runs = support::awkward_images({2, 2, 2})})
      .check(cpu);
}

struct marked_op : mine::bias_add_op {
  static inline int calls = 0;
  static void run_on_cpu(lt::tensor_view<float> out, lt::tensor_view<const float> x,
                         lt::tensor_view<const float> bias) {
    ++calls;
    bias_add_op::run_on_cpu(out, x, bias);
  }
};

/// Reads its operands along their last axes, across them, and in one place.
struct matching_op : lt::custom_op {
  static constexpr std::string_view name = "matching";
  static constexpr int arity = 3;
  static constexpr lt::tensor_type shape(lt::message& /*why*/, const lt::tensor_type& x,
                                         const auto&... /*others*/) {
    return x;
  }
  static float at(const lt::position& p, const auto& x, const auto& scales, const auto& shift) {
    if (p[3] < p[1]) return shift();
    return x[p] * scales(p[1]) + x(p[0], 0, p[2], p[3] - p[1]) * x(p[0], p[1], p[2], 0);
  }
};

TEST_CASE("a definition gives the same on dense rows as on others, and on any threads") {
  constexpr auto x = images<3>;
  constexpr auto scales = lt::input<"scales", float, 3>;
  constexpr auto shift = lt::input<"shift", float>;
  constexpr auto y = lt::function_for<matching_op>{}(x, scales, shift) * x | lt::bias_add(scales);
  oracle(y, {.runs = support::awkward_images()}).check(cpu);

  auto net = lt::compile(y, cpu);
  const auto signal = support::random_tensor({1, 3, 1, 200'003}, 1);
  CHECK(support::check_thread_counts({2, 7}, support::in_reverse, net, y, x = signal,
                                     scales = support::random_tensor({3}, 2), shift = 0.5F) > 1);
}

TEST_CASE("an operator's own kernel is called once a run, in place of its definition") {
  constexpr auto x = images<3>;
  constexpr auto b = lt::param<"b", float, 3>;
  constexpr auto own = x | lt::function_for<marked_op>{}(b);
  constexpr auto y = own | lt::relu();
  const oracle expected(x | lt::bias_add(b) | lt::relu(), {.runs = support::awkward_images()});
  expected.check_equal(y, reference);
  expected.check_equal(y, cpu, lt::at(own, lt::algorithm::generic));
  CHECK(marked_op::calls == 0);
  expected.check_equal(y, cpu);

  marked_op::calls = 0;
  const auto in_turn = [](int count, auto task) {
    for (int i = 0; i < count; ++i) task(i);
  };
  static_cast<void>(lt::compile(y, cpu, b = {1, 2, 3})(lt::threads(4, in_turn),
                                                       x = lt::tensor<float>({4, 3, 300, 300})));
  CHECK(marked_op::calls == 1);
}

}  // namespace
}  // namespace extend_test::custom_test
