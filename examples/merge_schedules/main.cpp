// Schedules a chain in two parts and merges them into one kernel, beside the two-kernel form.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <loomtile/loomtile.hpp>
#include <random>
#include <vector>

namespace lt = loomtile;
using lt::dim;

namespace {

// What to compute.
constexpr auto x = lt::input<"x", float, lt::dyn, 1, 28, 28>;
constexpr auto w = lt::param<"w", float, 6, 1, 3, 3>;
constexpr auto b = lt::param<"b", float, 6>;
constexpr auto c = x | lt::conv2d(w);
constexpr auto r = c | lt::bias_add(b) | lt::relu();
constexpr auto y = r | lt::avg_pool2d(lt::window<2>);

// How to compute it. Neither part knows of the other, and a conflict would be a compile error.
constexpr auto conv_part =
    lt::at(c, lt::tile<dim::c, 6>, lt::vectorize<dim::w>, lt::algorithm::direct);
constexpr auto pool_part = lt::at(y, lt::tile<dim::h, 4>, lt::parallel<dim::n>);
constexpr auto merged = conv_part + pool_part;
constexpr auto split = lt::at(r, lt::materialize);

static_assert(lt::plan_of(y, lt::target::cpu, merged).kernels == 1);
static_assert(lt::plan_of(y, lt::target::cpu, split).kernels == 2);

std::vector<float> random_values(std::size_t count, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(engine);
  return values;
}

/// A schedule may change a result only by rounding.
bool agree(const lt::tensor<float>& actual, const lt::tensor<float>& expected) {
  return std::ranges::equal(actual, expected,
                            [](float p, float q) { return std::abs(p - q) <= 1e-5F; });
}

}  // namespace

int main() {
  const std::vector<float> weights = random_values(6 * 3 * 3, 1);
  const std::vector<float> bias = random_values(6, 2);
  const std::vector<float> images = random_values(64 * 28 * 28, 3);

  auto one_kernel = lt::compile(y, lt::target::cpu, merged, w = weights, b = bias);
  auto two_kernels = lt::compile(y, lt::target::cpu, split, w = weights, b = bias);
  auto reference = lt::compile(y, lt::target::reference, w = weights, b = bias);

  const lt::tensor<float> expected = reference(x = images);
  if (!agree(one_kernel(x = images), expected) || !agree(two_kernels(x = images), expected)) {
    std::cerr << "merge_schedules: a result differs from the reference target's\n";
    return 1;
  }

  std::cout << "== conv_part + pool_part ==\n" << lt::explain(one_kernel) << '\n';
  std::cout << "== at(r, materialize) ==\n" << lt::explain(two_kernels) << '\n';
  std::cout << "Both agree with the reference target on 64 images.\n";
}
