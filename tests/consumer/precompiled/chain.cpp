// A convolution that runs by Winograd, in a common register tile, whose every output is 2 * 0.5 * 9
// * 16 + 1. NOLINTNEXTLINE(readability-identifier-naming): as Windows defines it
#define min(a, b) ((a) < (b) ? (a) : (b))

#include <loomtile/loomtile.hpp>
#include <vector>

extern "C" float CHAIN() {
  namespace lt = loomtile;
  constexpr auto x = lt::input<"x", float, 1, 16, 26, 26>;
  constexpr auto w = lt::param<"w", float, 64, 16, 3, 3>;
  constexpr auto b = lt::param<"b", float, 64>;
  constexpr auto y = x | lt::conv2d(w) | lt::bias_add(b) | lt::relu();
  auto net = lt::compile(y, lt::target::cpu, w = std::vector<float>(std::size_t{64} * 16 * 9, 0.5F),
                         b = std::vector<float>(64, 1.0F));
  const lt::tensor<float> result = net(x = std::vector<float>(std::size_t{16} * 26 * 26, 2.0F));
  return min(result[0], result[result.size() - 1]);
}
