// The lean core, at every layout and against guard pages. With no history, each run of a stream is
// a whole signal, so the oracle can check it.
#include "cpu/fixtures.hpp"

namespace streams_test::lean_test {
namespace {

using namespace cpu_test;  // NOLINT(google-build-using-namespace)
using lt::axis;

/// `unit` is what lengths must be a multiple of.
void check_lean(auto x, auto y, auto target, lt::index_t unit = 1) {
  constexpr auto schedule = lt::streaming(decltype(x){}, axis<3>);
  CHECK(lt::explain(y, target, schedule).find("with no driver") != std::string::npos);
  support::sweep plan{.runs = {}};
  for (const lt::index_t length : {1, 3, 4, 23, 37})
    plan.runs.push_back({{1 + length % 3, 1, 1, length * unit}});
  oracle(y, plan).check(target, schedule);
}

template <int Channels>
constexpr auto rows = lt::input<"x", float, dyn, Channels, 1, dyn>;

template <int Inputs, int Outputs, int Taps>
void check_layer(auto target) {
  constexpr auto x = rows<Inputs>;
  constexpr auto sums = x | lt::conv2d(weights<Outputs, Inputs, 1, Taps>, lt::stride<1, Taps>) |
                        lt::bias_add(bias<Outputs>);
  check_lean(x, lt::tanh(sums) * lt::input<"gain", float, dyn, Outputs, 1, 1>, target, Taps);
}

TEST_CASE("layers of few channels, of a part of a vector, and of several blocks") {
  check_layer<6, 1, 2>(cpu);
  check_layer<6, 7, 3>(cpu);
  check_layer<1, 16, 1>(cpu);
  check_layer<67, 83, 1>(cpu);
  check_layer<5, 11, 2>(four_lanes);
}

TEST_CASE("depthwise layers, and steps with no core") {
  constexpr auto x = rows<21>;
  check_lean(x, x | lt::conv2d(weights<21, 1, 1, 2>, lt::groups<21>, lt::stride<1, 2>), cpu, 2);
  check_lean(x, x * lt::sigmoid(x | lt::slice(axis<1>, lt::range<0, 1>)), cpu);
}

TEST_CASE("linear, with time first and with time after the batch") {
  constexpr auto x = lt::input<"x", float, dyn, dyn, 10>;
  constexpr auto y = (x | lt::linear(weights<10, 10>)) + bias<10> + x;
  const oracle reference(y, {.runs = {{{1, 1, 10}}, {{23, 1, 10}}, {{6, 7, 10}}, {{1, 21, 10}}}});
  reference.check(cpu, lt::streaming(x, axis<0>));
}

TEST_CASE("a signal that is mixed into a layer is a part of its epilogue") {
  constexpr auto x = rows<1>;
  constexpr auto wide = x | lt::conv2d(lt::param<"first", float, 8, 1, 1, 1>) | lt::relu();
  constexpr auto y =
      lt::tanh((wide | lt::conv2d(weights<8, 8, 1, 1>)) +
               (x | lt::conv2d(lt::param<"mix", float, 8, 1, 1, 1>) | lt::bias_add(bias<8>)));
  CHECK(lt::plan_of(y, cpu, lt::streaming(x, axis<3>)).kernels == 2);
  check_lean(x, y, cpu);
  oracle(y, {.runs = {{{2, 1, 1, 37}}}}).check(cpu);
}

}  // namespace
}  // namespace streams_test::lean_test
