// Sixteen residual blocks with composed names, compiled and run. Each block uses its input twice,
// which doubles a tree of nested types, and its debug information, sixteen times over.
#include <algorithm>
#include <cmath>
#include <loomtile/loomtile.hpp>
#include <utility>
#include <vector>

namespace lt = loomtile;

constexpr int block_count = 16;
constexpr int channels = 16;
constexpr int side = 14;

template <int Conv>
constexpr auto weights_of =
    lt::param<lt::digits<Conv> + ".weight", float, channels, channels, 3, 3>;
template <int Conv>
constexpr auto bias_of = lt::param<lt::digits<Conv> + ".bias", float, channels>;

template <int Conv>
constexpr auto biased_conv(auto in) {
  return in | lt::conv2d(weights_of<Conv>, lt::padding<1>) | lt::bias_add(bias_of<Conv>);
}

template <int First = 0>
constexpr auto blocks(auto in) {
  if constexpr (First == block_count) {
    return in;
  } else {
    const auto hidden = biased_conv<2 * First>(in) | lt::relu();
    return blocks<First + 1>((biased_conv<2 * First + 1>(hidden) + in) | lt::relu());
  }
}

constexpr auto x = lt::input<"x", float, 1, channels, side, side>;
constexpr auto y = blocks(x);

template <int... Conv>
auto compile_all(const std::vector<float>& weights, const std::vector<float>& bias,
                 std::integer_sequence<int, Conv...>) {
  return lt::compile(y, lt::target::cpu, (weights_of<Conv> = weights)...,
                     (bias_of<Conv> = bias)...);
}

int main() {
  const std::vector<float> weights(channels * channels * 3 * 3, 0.0f);
  const std::vector<float> bias(channels, 1.0f);
  const std::vector<float> image(channels * side * side, 2.0f);
  auto net = compile_all(weights, bias, std::make_integer_sequence<int, 2 * block_count>{});
  const auto result = net(x = image);

  // With zero weights, each block adds its second bias to its input.
  const auto is_right = [](float value) { return std::abs(value - (2 + block_count)) < 1e-3f; };
  return std::all_of(result.begin(), result.end(), is_right) ? 0 : 1;
}
