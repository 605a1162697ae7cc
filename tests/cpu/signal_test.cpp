// Winograd's algorithm on signals.
#include <algorithm>
#include <cmath>
#include <vector>

#include "cpu/fixtures.hpp"
#include "support/thread_counts.hpp"

namespace cpu_test::signal_test {
namespace {

constexpr auto winograd = lt::everywhere(lt::algorithm::winograd);

template <int Channels>
constexpr auto signals = lt::input<"x", float, dyn, Channels, dyn>;

/// `least` gives one output.
support::sweep lengths_from(lt::index_t least) {
  support::sweep plan{.runs = {}, .within = support::winograd_rounding};
  for (const lt::index_t more : {0, 1, 2, 3, 4, 23, 57, 230})
    plan.runs.push_back({{1 + more % 2, 1, least + more}});
  return plan;
}

template <int Size, int Dilation, int Inputs>
void check_window(auto target) {
  constexpr auto y =
      signals<Inputs> |
      lt::conv1d(weights<19, Inputs, Size>, lt::dilation<Dilation>, lt::padding<Dilation, 0>) |
      lt::bias_add(bias<19>) | lt::relu();
  CHECK(lt::explain(y, target, winograd).find("each patch of 4 outputs") != std::string::npos);
  oracle(y, lengths_from((Size - 2) * Dilation + 1)).check(target, winograd);
}

TEST_CASE("every transform, with one section and with several") {
  check_window<2, 1, 5>(cpu);
  check_window<3, 12, 16>(cpu);
  check_window<8, 2, 3>(four_lanes);
  check_window<9, 1, 16>(cpu);
  check_window<11, 3, 16>(sixteen_lanes);
}

TEST_CASE("a hot sample disturbs only its patches, and nothing before it in a causal layer") {
  constexpr auto x = signals<32>;
  constexpr auto w = lt::param<"w", float, 32, 32, 5>;
  constexpr float hot = 1e9F;
  constexpr lt::index_t place = 101;
  const auto filters = support::random_tensor({32, 32, 5}, 2);
  auto data = support::random_tensor({1, 32, 200}, 1);
  const auto errors = [&](auto y) {
    const auto found = lt::compile(y, cpu, w = filters)(x = data);
    const auto expected = lt::compile(y, lt::target::reference, w = filters)(x = data);
    std::vector<float> worst(200);
    for (std::size_t i = 0; i < found.size(); ++i)
      worst[i % 200] = std::max(worst[i % 200], std::abs(found[i] - expected[i]));
    return worst;
  };
  for (lt::index_t channel = 0; channel < 32; ++channel) data(0, channel, place) = hot;
  const std::vector<float> centred = errors(x | lt::conv1d(w, lt::dilation<2>, lt::padding<4>));
  const std::vector<float> causal = errors(x | lt::conv1d(w, lt::dilation<2>, lt::padding<8, 0>));
  constexpr float filter_sum = 32 * 5 / 2.0F;  // of the sizes of weights from -1 to 1
  for (lt::index_t at = 0; at < 200; ++at) {
    const auto i = static_cast<std::size_t>(at);
    CHECK(centred[i] <= (std::abs(at - place) <= 4 + 3 * 2 ? 5e-5F * hot * filter_sum : 1e-4F));
    CHECK((at >= place || causal[i] <= 1e-4F));
  }
}

TEST_CASE("a stage of dilated layers gives the same bits in any strips") {
  constexpr auto x = signals<32>;
  constexpr auto first = x | lt::conv1d(weights<32, 32, 7>, lt::dilation<3>, lt::padding<9>);
  constexpr auto y =
      ((first | lt::relu() |
        lt::conv1d(lt::param<"v", float, 32, 32, 5>, lt::dilation<5>, lt::padding<10>)) +
       x);
  static_assert(lt::plan_of(y, cpu, winograd).kernels == 1);
  CHECK(lt::explain(y, cpu, winograd).find("direct core") == std::string::npos);
  auto net = lt::compile(y, cpu, winograd, support::random_params{});
  const auto data = support::random_tensor({1, 32, 1301}, 1);
  CHECK(support::check_thread_counts({2, 5}, support::in_reverse, net, y, x = data) == 5);
  support::check_close(net(x = data),
                       lt::compile(y, lt::target::reference, support::random_params{})(x = data),
                       support::winograd_rounding);
}

}  // namespace
}  // namespace cpu_test::signal_test
