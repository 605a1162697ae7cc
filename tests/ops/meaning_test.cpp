// The operators of whole networks, by hand and beside <cmath>. tests/importer compares them with
// ONNX's cases and onnxruntime.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <vector>

#include "loomtile/loomtile.hpp"
#include "support/oracle.hpp"
#include "support/workloads.hpp"

namespace ops_test::meaning_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace): beside <cmath>, as users do
using target::cpu;
using floats = std::vector<float>;

constexpr auto v = input<"v", float, dyn>;
constexpr auto images = input<"x", float, dyn, 4, dyn, dyn>;
constexpr float infinity = std::numeric_limits<float>::infinity();

floats listed(const tensor<float>& values) { return {values.begin(), values.end()}; }

TEST_CASE("tanh, erf and gelu are close to <cmath>'s at every scale") {
  floats in{0, infinity, -infinity};
  for (float size = 1e-20F; size < 30; size *= 1.01F) in.insert(in.end(), {size, -size});
  const auto [tanhs, erfs, gelus] = compile(outputs(tanh(v), v | erf(), gelu(v)), cpu)(v = in);
  double worst = 0;
  const auto note = [&](float actual, double expected) {
    worst = std::max(worst, std::abs(actual - expected) / (std::abs(expected) + 1e-30));
  };
  for (std::size_t i = 0; i < in.size(); ++i) {
    const double x = in[i];
    REQUIRE(!std::isnan(tanhs[i] + erfs[i]));
    note(tanhs[i], tanh(x));
    note(erfs[i], erf(x));
    if (x > -2 && x < 30) note(gelus[i], x * erfc(-x / sqrt(2.0)) / 2);
  }
  CHECK(worst < 1e-6);
}

TEST_CASE("log_softmax keeps the logarithm of a probability near 1") {
  const double expected = -std::log1p(2 * std::exp(-18.0));
  const auto y = compile(log_softmax(v), cpu)(v = {-18, 0, -18});
  CHECK(std::abs(y[1] / expected - 1) < 1e-5);
}

TEST_CASE("activations keep NaN") {
  constexpr auto all = concat(clip(v, lit<0>, lit<6>), leaky_relu(v, lit<0.1F>), hard_swish(v),
                              hard_sigmoid(v, lit<0.2F>, lit<0.5F>), gelu(v), tanh(v), axis<0>);
  for (const float value : compile(all, cpu)(v = {std::nanf("")})) CHECK(std::isnan(value));
}

TEST_CASE("pads, resizing and splits, by hand") {
  constexpr auto row = input<"row", float, 3>;
  constexpr auto parts = split_evenly<2>(row);
  auto net = compile(
      outputs(row | pad(pads<5, 1>, border::reflect), row | pad(pads<1, 4>, border::wrap),
              row | pad_with(lit<9>, pads<-1, 1>), row | resize(scale_by<2>, interpolation::linear),
              row | resize(shape<2>), std::get<1>(parts)),
      cpu);
  const auto [mirrored, wrapped, filled, finer, coarser, last] = net(row = {0, 4, 8});
  CHECK(listed(mirrored) == floats{4, 0, 4, 8, 4, 0, 4, 8, 4});
  CHECK(listed(wrapped) == floats{8, 0, 4, 8, 0, 4, 8, 0});
  CHECK(listed(filled) == floats{4, 8, 9});
  CHECK(listed(finer) == floats{0, 1, 3, 5, 7, 8});
  CHECK(listed(coarser) == floats{0, 8});
  CHECK(listed(last) == floats{8});
}

TEST_CASE("a batch norm and activations fuse into a convolution, in one dimension too") {
  constexpr auto normalised = [](auto x) {
    return x | batch_norm(param<"s", float, 5>, param<"b", float, 5>, param<"m", float, 5>,
                          exp(param<"v", float, 5>), epsilon<1e-3F>);
  };
  constexpr auto y = images | conv2d(param<"w", float, 5, 4, 3, 3>, padding<1>) | normalised |
                     prelu(param<"p", float, 5>, axis<1>) | hard_swish() | gelu(tanh_approximation);
  constexpr auto line = images | reduce_mean(axis<2>, keep_dims<false>);
  constexpr auto signal = line | conv1d(param<"w1", float, 5, 4, 3>, padding<3, 1>) | normalised |
                          relu() | max_pool1d(window<2>);
  static_assert(plan_of(y, cpu).kernels == 1 && plan_of(signal, cpu).kernels == 1);
  support::oracle(outputs(y, signal), {.runs = support::awkward_images()}).check(cpu);
}

TEST_CASE("an operator on i64 leaves a convolution its tuned core") {
  constexpr auto y = (support::convolved<"c", 5, 1>(images) * lit<0>) | cast<i64>();
  CHECK(explain(y, cpu).find("direct core") != std::string::npos);
  support::oracle(y, {.runs = support::awkward_images()}).check(cpu);
}

TEST_CASE("squeeze and unsqueeze are views, down to rank 0") {
  constexpr auto y = images | unsqueeze(axes<0, -1>) | relu() | squeeze() | sigmoid() |
                     global_max_pool() | squeeze(axes<2, 3>);
  constexpr auto total = images | reduce_sum() | squeeze() | tanh() | unsqueeze(axis<0>);
  static_assert(plan_of(y, cpu).kernels == 2 && rank_v<decltype(total)> == 1);
  support::oracle(outputs(y, total), {.runs = support::awkward_images()}).check(cpu);
}

}  // namespace
}  // namespace ops_test::meaning_test
