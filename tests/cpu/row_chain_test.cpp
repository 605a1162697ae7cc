// Row chains: softmax, the norms, and whatever else is made of reductions and maps along one axis.
#include <cmath>
#include <vector>

#include "cpu/fixtures.hpp"
#include "support/thread_counts.hpp"

namespace cpu_test::row_chain_test {
namespace {

using lt::axes;
using lt::axis;
using lt::lit;

/// How many of a plan's steps run in the loops of a row chain.
template <class Computation>
constexpr int chained_steps(Computation /*y*/) {
  using request = lt::detail::plan_request<Computation, std::remove_const_t<decltype(cpu)>,
                                           lt::detail::schedule_list<>>;
  int count = 0;
  for (const auto& step : lt::detail::planned::stages<request>.of)
    count += step.is_in_row_chain ? 1 : 0;
  return count;
}

constexpr bool is_one_chain(auto y, int steps) {
  const lt::plan_summary plan = lt::plan_of(y, cpu);
  return plan.kernels == 1 && plan.scalar_kernels == 0 && plan.intermediates == 0 &&
         chained_steps(y) == steps;
}

constexpr auto spelled_softmax(auto x) {
  const auto powers = lt::exp(x - lt::reduce_max(x, axis<-1>));
  return powers / lt::reduce_sum(powers, axis<-1>);
}

template <int... Axes>
constexpr auto standardized(auto x) {
  const auto centred = x - lt::reduce_mean(x, axes<Axes...>);
  return centred / lt::sqrt(lt::reduce_mean(lt::pow(centred, lit<2>), axes<Axes...>) + lit<1e-5F>);
}

/// Rows around the length of a vector, then several blocks of rows, and rows of several parts.
std::vector<support::sizes> shapes() {
  std::vector<support::sizes> runs{{{1, 1, 1, 1}},    {{0, 2, 3, 4}},   {{1, 2, 3, 0}},
                                   {{1, 2, 1, 4099}}, {{1, 1, 300, 3}}, {{2, 2, 19, 197}}};
  lt::index_t i = 0;
  for (const lt::index_t length : support::awkward_lengths) {
    runs.push_back({{1 + i % 2, 1 + i % 3, 1 + i % 5, length}});
    ++i;
  }
  return runs;
}

constexpr auto any = lt::input<"x", float, dyn, dyn, dyn, dyn>;

TEST_CASE("softmax and the norms are one chain each, named or spelled out") {
  constexpr auto tokens = lt::input<"x", float, 1, dyn, 384>;
  constexpr auto one_row = lt::input<"x", float, 1, 1000>;
  constexpr auto scale = weights<384>;
  static_assert(is_one_chain(tokens | lt::softmax(), 4));
  static_assert(is_one_chain(spelled_softmax(tokens), 4));
  static_assert(is_one_chain(one_row | lt::softmax(), 4));
  static_assert(is_one_chain(tokens | lt::log_softmax(), 3));
  static_assert(is_one_chain(tokens | lt::layer_norm(scale, bias<384>), 3));
  static_assert(is_one_chain(standardized<2>(tokens) * scale + bias<384>, 3));
  static_assert(is_one_chain(tokens | lt::rms_norm(scale), 2));
  static_assert(is_one_chain(
      tokens * lt::reciprocal(lt::sqrt(lt::reduce_mean(tokens * tokens, axis<2>))) * scale, 2));

  constexpr auto image = images<6>;
  static_assert(is_one_chain(image | lt::instance_norm(weights<6>, bias<6>), 3));
  static_assert(is_one_chain(standardized<2, 3>(image) * weights<6, 1, 1>, 3));
  static_assert(is_one_chain(image | lt::group_norm(weights<6>, bias<6>, lt::groups<2>), 3));
}

TEST_CASE("a chain stays whole in the stage of a layer") {
  constexpr auto tokens = lt::input<"x", float, 1, 4096, 96>;
  constexpr auto y = standardized<2>(tokens) | lt::linear(weights<64, 96>);
  static_assert(is_one_chain(y, 3));
}

TEST_CASE("a chain transposes only short rows") {
  constexpr auto image = lt::input<"x", float, 1, 96, 56, 56>;
  constexpr auto pixels = lt::input<"x", float, 1, 56, 56, 96>;
  static_assert(is_one_chain(standardized<3>(image | lt::to_nhwc()), 3));
  static_assert(chained_steps(standardized<2, 3>(pixels | lt::from_nhwc())) == 0);

  constexpr auto features = image | lt::conv2d(lt::param<"k", float, 32, 96, 3, 3>);
  static_assert(chained_steps(features | lt::group_norm(weights<32>, bias<32>, lt::groups<16>)) ==
                3);
}

TEST_CASE("a masked softmax has the special values of its definition") {
  constexpr auto masked = lt::where(lt::input<"keep", bool, dyn>,
                                    any * lit<8> + lt::input<"mask", float, dyn, dyn>, lit<-1e4F>);
  static_assert(is_one_chain(masked | lt::softmax(), 5));
  const oracle reference(lt::outputs(masked | lt::softmax(), any | lt::log_softmax()),
                         {.runs = shapes(),
                          .specials = {-infinity, -infinity, -infinity, nan},
                          .special_rarity = 211});
  reference.check(cpu);
}

TEST_CASE("a chain stores a sum that something else needs, and may end in another type") {
  constexpr auto sum = any + lt::input<"skip", float, dyn, dyn, dyn, dyn>;
  constexpr auto y = lt::outputs(sum, standardized<3>(sum) * lt::input<"gain", float, dyn>);
  static_assert(is_one_chain(y, 4));
  std::vector<support::sizes> runs = shapes();
  std::erase_if(runs, [](const support::sizes& run) { return run.usual[3] < 3; });
  oracle(y, {.runs = runs}).check(sixteen_lanes);

  constexpr auto bytes = lt::input<"x", lt::u8, dyn, dyn, dyn, dyn> | lt::cast<float>();
  constexpr auto floor = lt::input<"floor", float, dyn, 1>;
  constexpr auto stretched =
      bytes / lt::maximum(lt::reduce_max(bytes, axis<3>), floor) * lit<255> | lt::cast<lt::u8>();
  static_assert(chained_steps(stretched) == 2);
  for (support::sizes& run : runs) run.others = {{"floor", {run.usual[2], 1}}};
  oracle(stretched, {.runs = runs}).check(cpu);
}

TEST_CASE("a row may be several axes, along which an operand varies") {
  constexpr auto x = images<6>;
  constexpr auto powers = lt::exp(x);
  constexpr auto y = lt::outputs(x | lt::group_norm(weights<6>, bias<6>, lt::groups<2>),
                                 powers / lt::reduce_sum(powers, axes<1, 3>));
  std::vector<support::sizes> runs = awkward_images();
  runs.push_back({{1, 6, 31, 47}});
  runs.push_back({{1, 6, 3, 259}});
  oracle(y, {.runs = runs}).check(four_lanes);
}

TEST_CASE("a chain passes its rows on to a step that takes only some of each") {
  constexpr auto x = lt::input<"x", float, dyn, 2, dyn, 40>;
  constexpr auto y = standardized<3>(x) | lt::slice(axis<3>, lt::range<5, 30>) |
                     lt::max_pool2d(lt::window<3>, lt::stride<1>);
  static_assert(is_one_chain(y, 3));
  oracle(y, {.runs = {{{2, 2, 3, 40}}, {{1, 2, 90, 40}}}}).check(tiny_cache);
}

TEST_CASE("a sum leads a chain if a later step reads its terms too") {
  constexpr auto powers = lt::exp(any - lt::reduce_max(any, axis<3>));
  constexpr auto y = lt::reduce_sum(powers, axis<3>) + lt::reduce_min(powers, axis<3>);
  static_assert(is_one_chain(y, 3));
  oracle(y, {.runs = shapes()}).check(tiny_cache);
}

TEST_CASE("a quotient by a sum has the special values of a division") {
  constexpr auto x = lt::input<"x", float, dyn, dyn>;
  auto net = lt::compile(x / lt::reduce_sum(x, axis<1>), cpu);
  const std::vector<float> data{0x1p-140F, 0x3p-140F, 0x1p125F, 0x3p125F, 1, -1};
  const auto result = net(x = lt::view(data.data(), {3, 2}));
  CHECK(std::vector(result.begin(), result.end()) ==
        std::vector{0.25F, 0.75F, 0.25F, 0.75F, HUGE_VALF, -HUGE_VALF});
}

TEST_CASE("a chain gives the same bits however it is shared out") {
  constexpr auto y = any | lt::softmax();
  auto net = lt::compile(y, cpu);
  const auto scores = support::random_tensor({2, 3, 301, 197}, 1);
  CHECK(support::check_thread_counts({2, 3}, support::in_reverse, net, y, any = scores) == 3);
}

TEST_CASE("a quotient by a sum of counts is exact") {
  constexpr auto counts = lt::input<"counts", float, 4, 32>;
  constexpr auto shares = counts / (counts | lt::reduce_sum(lt::axis<1>));
  lt::tensor<float> one_bin(lt::extents{4, 32});
  one_bin(0, 0) = 41, one_bin(1, 0) = 47, one_bin(2, 0) = 55, one_bin(3, 0) = 61;
  const lt::tensor<float> found = lt::compile(shares, cpu)(counts = one_bin);
  for (lt::index_t row = 0; row < 4; ++row) CHECK(found(row, 0) == 1);
}

}  // namespace
}  // namespace cpu_test::row_chain_test
