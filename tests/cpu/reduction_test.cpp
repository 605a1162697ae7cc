// The reduction class: along and across the reduced axes, in any layout and for every type.
#include <algorithm>
#include <vector>

#include "cpu/fixtures.hpp"

namespace cpu_test::reduction_test {
namespace {

using lt::axes;
using lt::axis;
constexpr auto dropped = lt::keep_dims<false>;

template <class T>
constexpr auto any = lt::input<"x", T, dyn, dyn, dyn, dyn>;

/// Rows around the length of a vector, and then shapes that take several blocks, parts or tiles:
/// long rows, many short ones, many pixels of few channels, and many outputs.
std::vector<support::sizes> shapes() {
  std::vector<support::sizes> runs{{{1, 1, 1, 1}},    {{0, 2, 3, 4}},      {{1, 2, 1, 4203}},
                                   {{1, 1, 1100, 2}}, {{1, 3, 530, 17}},   {{2, 1030, 3, 1}},
                                   {{1, 16, 2, 300}}, {{1, 3, 1, 17'000}}, {{2, 3, 45, 3}}};
  lt::index_t i = 0;
  for (const lt::index_t length : support::awkward_lengths) {
    runs.push_back({{1 + i % 2, support::awkward_lengths[15 - i], 1 + i % 5, length}});
    ++i;
  }
  return runs;
}

TEST_CASE("sums and extremes of floats over any axes") {
  constexpr auto x = any<float>;
  constexpr auto y =
      lt::outputs(x | lt::reduce_sum(axis<3>), x | lt::reduce_sum(axes<0, 2>, dropped),
                  x | lt::global_avg_pool(), x | lt::reduce_mean(axis<1>), x | lt::reduce_max(),
                  x | lt::reduce_max(axis<2>, dropped), x | lt::reduce_min(axes<1, 3>));
  const oracle reference(y, {.runs = shapes(),
                             .within = {.absolute = 1e-5, .of_largest = 4e-6},
                             .specials = {nan, -infinity},
                             .special_rarity = 4999});
  reference.check(cpu);
  // A masked load gives zeros past the row, which only inputs of one sign show.
  oracle(y, {.runs = shapes(), .specials = {1, 2, 3}, .special_rarity = 1}).check(cpu);
}

TEST_CASE("integers wrap around in a sum, and not in a mean") {
  using lt::i16, lt::i32, lt::i64, lt::u8;
  constexpr auto bytes = any<u8>;
  constexpr auto shorts = lt::input<"shorts", i16, dyn, dyn, dyn, dyn>;
  constexpr auto y =
      lt::outputs(bytes | lt::reduce_sum(axes<2, 3>), bytes | lt::reduce_mean(axis<1>),
                  shorts | lt::reduce_mean(axes<2, 3>), shorts | lt::reduce_min(axis<3>),
                  lt::input<"longs", i64, dyn, dyn> | lt::argmax(axis<1>));
  oracle(y, {.runs = shapes()}).check(cpu);

  constexpr auto large = lt::input<"large", i32, 2, 20>;
  const std::vector<i32> values(40, 0x7000'0001);
  CHECK(lt::compile(large | lt::reduce_mean(), cpu)(large = values)[0] == 0x7000'0001);
}

TEST_CASE("argmax takes the first or the last of equal values, and NaN for the largest") {
  constexpr auto x = any<float>;
  constexpr auto last = lt::select_last_index;
  constexpr auto y = lt::outputs(x | lt::argmax(axis<3>), x | lt::argmax(axis<1>, dropped),
                                 x | lt::argmax(axis<3>, last), x | lt::argmax(axis<1>, last));
  oracle(y, {.runs = shapes(), .specials = {2, 2, 2, -infinity}, .special_rarity = 2}).check(cpu);
  oracle(y, {.runs = shapes(), .specials = {nan}, .special_rarity = 7}).check(cpu);
  oracle(y, {.runs = awkward_images(), .specials = {-infinity}, .special_rarity = 1}).check(cpu);
}

TEST_CASE("a reduction has a prologue and an epilogue") {
  constexpr auto x = any<lt::u8> | lt::cast<float>();
  constexpr auto centred = x - lt::input<"centre", float, dyn, 1, 1>;
  constexpr auto y = lt::sqrt(lt::reduce_mean(centred * centred, axes<2, 3>) + lt::lit<1>);
  std::vector<support::sizes> runs = shapes();
  for (support::sizes& run : runs) run.others = {{"centre", {run.usual[1], 1, 1}}};
  oracle(y, {.runs = runs}).check(four_lanes);
}

TEST_CASE("reductions of one tensor share a pass over it, in bands of what they keep") {
  constexpr auto x = any<float>;
  constexpr auto y =
      lt::concat(x | lt::reduce_max(axis<1>), x * x | lt::reduce_mean(axis<1>), axis<1>);
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  std::vector<support::sizes> runs = shapes();
  runs.push_back({{2, 40, 37, 130}});
  oracle(y, {.runs = runs}).check(cpu);
}

TEST_CASE("the sum of nothing is 0, and its minimum is infinite") {
  constexpr auto x = any<float>;
  constexpr auto y = lt::outputs(x | lt::reduce_sum(axis<3>), x | lt::reduce_min(axes<1, 3>));
  auto net = lt::compile(y, cpu);
  const auto [sums, minima] = net(x = lt::tensor<float>({2, 3, 5, 0}));
  CHECK(std::ranges::count(sums, 0.0F) == 30);
  CHECK(std::ranges::count(minima, infinity) == 10);
}

TEST_CASE("a reduction gives the same bits however it is shared out") {
  constexpr auto pixels = lt::input<"pixels", float, dyn, dyn, dyn, dyn>;
  constexpr auto y = pixels | lt::from_nhwc() | lt::global_avg_pool();
  auto net = lt::compile(y, cpu, lt::at(y, lt::parallel<dim::c>));
  const auto in_turn = [](int count, auto task) {
    for (int i = 0; i < count; ++i) task(i);
  };
  for (const lt::index_t channels : {3, 20, 100}) {
    const auto image = support::random_tensor({2, 37, 41, channels}, 1);
    const auto alone = net(pixels = image);
    CHECK(std::ranges::equal(alone, net(lt::threads(3, in_turn), pixels = image)));
  }
}

}  // namespace
}  // namespace cpu_test::reduction_test
