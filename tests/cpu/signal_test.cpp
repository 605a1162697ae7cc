// Winograd's algorithm on signals.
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

TEST_CASE("a stage of dilated layers gives the same bits in any strips") {
  constexpr auto x = signals<32>;
  constexpr auto first = x | lt::conv1d(weights<32, 32, 7>, lt::dilation<3>, lt::padding<9>);
  constexpr auto y =
      ((first | lt::relu() |
        lt::conv1d(lt::param<"v", float, 32, 32, 5>, lt::dilation<5>, lt::padding<10>)) +
       x);
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  CHECK(lt::explain(y, cpu).find("direct core") == std::string::npos);
  auto net = lt::compile(y, cpu, support::random_params{});
  const auto data = support::random_tensor({1, 32, 1301}, 1);
  CHECK(support::check_thread_counts({2, 5}, support::in_reverse, net, y, x = data) == 5);
  support::check_close(net(x = data),
                       lt::compile(y, lt::target::reference, support::random_params{})(x = data),
                       support::winograd_rounding);
}

}  // namespace
}  // namespace cpu_test::signal_test
