// The flagship chain, compiled and run. without_loomtile.cpp is the same program less the library.
#include <cstddef>
#include <iostream>
#include <loomtile/loomtile.hpp>
#include <vector>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, lt::dyn, 1, 28, 28>;
constexpr auto w = lt::param<"w", float, 6, 1, 3, 3>;
constexpr auto b = lt::param<"b", float, 6>;
constexpr auto y = x | lt::conv2d(w) | lt::bias_add(b) | lt::relu() | lt::avg_pool2d(lt::window<2>);

static_assert(lt::plan_of(y, lt::target::cpu).kernels == 1);

int main(int argc, char**) {
  const auto batch = static_cast<std::size_t>(argc);  // unknown to the optimiser
  const std::vector<float> weights(6 * 3 * 3, 0.5f);
  const std::vector<float> bias(6, 1.0f);
  const std::vector<float> images(batch * 28 * 28, 2.0f);
  std::vector<float> pooled(batch * 6 * 13 * 13);

  auto net = lt::compile(y, lt::target::cpu, w = weights, b = bias);
  net.run(x = images, y = pooled);
  const auto fresh = net(x = images);
#if defined(WITH_EXPLAIN)
  std::cout << lt::explain(net);
#endif

  std::cout << pooled.back() << '\n';
  return pooled.back() == 10 && fresh[0] == 10 ? 0 : 1;
}
