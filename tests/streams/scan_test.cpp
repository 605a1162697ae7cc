// Scans, against their formulas in plain loops, and the CPU's kernels against the reference.
#include <cmath>
#include <tuple>
#include <vector>

#include "cpu/fixtures.hpp"
#include "streams/recurrences.hpp"

namespace streams_test::scan_test {
namespace {

using namespace cpu_test;  // NOLINT(google-build-using-namespace)
using numbers = std::vector<double>;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// Rows `first` onwards of `weights` times `vector`, plus `biases` from `first_bias` on.
numbers affine(const lt::tensor<float>& weights, const numbers& vector,
               const lt::tensor<float>& biases, lt::index_t first_bias) {
  numbers sums;
  for (lt::index_t row = 0; row < weights.extents()[0]; ++row) {
    double sum = biases(first_bias + row);
    for (std::size_t i = 0; i < vector.size(); ++i) sum += weights(row, i) * vector[i];
    sums.push_back(sum);
  }
  return sums;
}

/// The data of a layer of `Gates` gates, on 6 steps of 2 items with 3 features.
template <int Gates, int Units>
struct layer_data {
  static constexpr lt::index_t rows = lt::index_t{Gates} * Units;
  lt::tensor<float> x = support::random_tensor({6, 2, 3}, 1);
  lt::tensor<float> w = support::random_tensor({rows, 3}, 2);
  lt::tensor<float> r = support::random_tensor({rows, Units}, 3);
  lt::tensor<float> b = support::random_tensor({2 * rows}, 4);
  lt::tensor<float> h = support::random_tensor({2, Units}, 5);
  lt::tensor<float> c = support::random_tensor({2, Units}, 6);

  numbers given(lt::index_t step, lt::index_t item) const {
    return affine(w, {x(step, item, 0), x(step, item, 1), x(step, item, 2)}, b, 0);
  }
  numbers recalled(const numbers& state) const { return affine(r, state, b, rows); }
  static numbers row_of(const lt::tensor<float>& states, lt::index_t item) {
    return {&states(item, 0), &states(item, 0) + Units};
  }
};

constexpr auto steps = lt::input<"x", float, dyn, dyn, 3>;
constexpr auto h0 = lt::input<"h", float, dyn, 5>;
constexpr auto c0 = lt::input<"c", float, dyn, 5>;

template <bool LinearBeforeReset>
void check_gru(auto... options) {
  using layer = weights_of<3, 3, 5>;
  const layer_data<3, 5> data;
  const auto found = lt::compile(steps | lt::gru(layer::w, layer::r, layer::b, h0, options...),
                                 lt::target::reference, layer::w = data.w, layer::r = data.r,
                                 layer::b = data.b)(steps = data.x, h0 = data.h);
  for (lt::index_t item = 0; item < 2; ++item) {
    numbers h = data.row_of(data.h, item);
    for (lt::index_t step = 0; step < 6; ++step) {
      const numbers given = data.given(step, item);
      const numbers own = data.recalled(h);
      numbers reset(5);
      for (std::size_t i = 0; i < 5; ++i) reset[i] = logistic(given[5 + i] + own[5 + i]);
      numbers scaled = h;
      for (std::size_t i = 0; i < 5; ++i) scaled[i] *= reset[i];
      const numbers after_reset = data.recalled(scaled);
      for (std::size_t i = 0; i < 5; ++i) {
        const double update = logistic(given[i] + own[i]);
        const double recalled = LinearBeforeReset ? reset[i] * own[10 + i] : after_reset[10 + i];
        h[i] = (1 - update) * std::tanh(given[10 + i] + recalled) + update * h[i];
        CHECK(std::abs(found(step, item, i) - h[i]) < 2e-6);
      }
    }
  }
}

TEST_CASE("gru is ONNX's formula, with the reset gate on either side of the product") {
  check_gru<false>();
  check_gru<true>(lt::linear_before_reset);
}

TEST_CASE("lstm is ONNX's formula, and in reverse starts from the last step") {
  using layer = weights_of<4, 3, 5>;
  const layer_data<4, 5> data;
  constexpr auto both =
      lt::lstm_states(steps, layer::w, layer::r, layer::b, h0, c0, lt::in_reverse);
  const auto [hidden, cells] = lt::compile(
      lt::outputs(std::get<0>(both), std::get<1>(both)), lt::target::reference, layer::w = data.w,
      layer::r = data.r, layer::b = data.b)(steps = data.x, h0 = data.h, c0 = data.c);
  for (lt::index_t item = 0; item < 2; ++item) {
    numbers h = data.row_of(data.h, item);
    numbers c = data.row_of(data.c, item);
    for (lt::index_t step = 5; step >= 0; --step) {
      const numbers given = data.given(step, item);
      const numbers own = data.recalled(h);
      for (std::size_t i = 0; i < 5; ++i) {
        const auto sum = [&](std::size_t gate) { return given[5 * gate + i] + own[5 * gate + i]; };
        c[i] = logistic(sum(2)) * c[i] + logistic(sum(0)) * std::tanh(sum(3));
        h[i] = logistic(sum(1)) * std::tanh(c[i]);
        CHECK(std::abs(hidden(step, item, i) - h[i]) < 2e-6);
        CHECK(std::abs(cells(step, item, i) - c[i]) < 2e-6);
      }
    }
  }
}

TEST_CASE("states are renewed together, so one may take another's old value") {
  constexpr auto x = lt::input<"x", float, dyn>;
  constexpr auto fibonacci = lt::scan(
      x,
      [](auto extra, auto a, auto b) {
        return std::tuple{a + b + extra, a};
      },
      lt::lit<1>, lt::lit<0>);
  const std::vector<float> extra{0, 0, 0, 0, 100, 0};
  const auto found = lt::compile(std::get<1>(fibonacci), cpu)(x = extra);
  CHECK(std::vector<float>(found.begin(), found.end()) == std::vector<float>{1, 1, 2, 3, 5, 108});
}

TEST_CASE("an envelope follower chooses by its state") {
  constexpr auto x = lt::input<"x", float, 1, dyn>;
  const std::vector<float> signal{8, 8, 0, 0, 16};
  const auto found = lt::compile(envelope_of(x), cpu)(x = signal);
  CHECK(std::vector<float>(found.begin(), found.end()) ==
        std::vector<float>{4, 6, 5.25F, 4.59375F, 10.296875F});
}

/// Of steps and items. Five items are a set of four and one more.
const support::sweep sequences{.runs = {{{1, 1, 3}}, {{7, 5, 3}}, {{2, 0, 3}}, {{3, 70, 3}}}};

template <int Gates, int Units>
constexpr auto layer_of(auto function, auto... options) {
  using layer = weights_of<Gates, 3, Units>;
  return steps | function(layer::w, layer::r, layer::b, options...);
}

TEST_CASE("cells in registers, whose gates start anywhere in a vector") {
  oracle(layer_of<4, 24>(lstm), sequences).check(cpu);
  oracle(layer_of<3, 5>(gru, lt::axis<1>, lt::in_reverse), sequences).check(four_lanes);
  oracle(layer_of<4, 1>(lstm), sequences).check(cpu);
}

TEST_CASE("large cells, which take several items at once") {
  oracle(layer_of<4, 64>(lstm), sequences).check(cpu);
  oracle(layer_of<3, 131>(gru, lt::linear_before_reset), sequences).check(cpu);
}

TEST_CASE("a step of one's own, with a mask, a gate of one feature and initial states") {
  oracle(masked_rnn_of(steps), sequences).check(cpu);
}

TEST_CASE("recursive filters along the last axis, on what a conv1d gives") {
  constexpr auto x = lt::input<"x", float, dyn, 3, dyn>;
  constexpr auto y =
      x | lt::conv1d(weights<5, 3, 1>) |
      lt::scan([](auto given, auto s) { return lt::bias_add(given + s * lt::lit<0.5F>, bias<5>); },
               lt::param<"s", float, 5>, lt::axis<2>);
  oracle(y, {.runs = {{{1, 1, 1}}, {{3, 1, 9}}}}).check(cpu);
  oracle(envelope_of(lt::input<"x", float, dyn, dyn>), {.runs = {{{70, 9}}}}).check(cpu);
}

TEST_CASE("the input's products are a kernel of their own, and the cell is one more") {
  constexpr lt::plan_summary plan = lt::plan_of(layer_of<3, 16>(gru), cpu);
  CHECK(plan.kernels == 2);
  CHECK(plan.scalar_kernels == 0);

  // With a batch of one, a tile of the products takes several steps.
  constexpr auto one_by_one = lt::input<"x", float, dyn, 1, 64> | lt::linear(weights<384, 64>);
  CHECK(lt::explain(one_by_one, support::avx512_vnni).find("accumulate 1x") == std::string::npos);
  oracle(one_by_one, {.runs = {{{1, 1, 1}}, {{13, 1, 1}}}}).check(cpu);
}

}  // namespace
}  // namespace streams_test::scan_test
