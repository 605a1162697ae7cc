// The standard WaveNet of Neural Amp Modeler: two stacks of ten causal layers.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <loomtile/loomtile.hpp>
#include <map>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wavenet {

using namespace loomtile;  // NOLINT(google-build-using-namespace)

constexpr int layers = 10;  // in each stack, with dilations 1, 2, 4 and so on
constexpr int taps = 3;
constexpr int wide = 16;  // the channels of the first stack
constexpr int narrow = 8;

/// How many earlier samples a result depends on.
constexpr int reach = 2 * (taps - 1) * ((1 << layers) - 1);

constexpr auto x = input<"x", float, dyn, 1, dyn>;  // streams, 1, samples

template <name P, int Out>
constexpr auto one_by_one(auto in) {
  return in | conv1d(param<P + ".weight", float, Out, extent_v<1, decltype(in)>, 1>);
}

template <name P>
constexpr auto biased(auto in) {
  return in | bias_add(param<P + ".bias", float, extent_v<1, decltype(in)>>);
}

/// Layer `I` of stack `S` and those after it. `head` is the running sum, if there is one yet.
/// Gives the last layer's output and the whole sum.
template <name S, int I = 0>
constexpr auto layers_from(auto in, auto... head) {
  if constexpr (I == layers) {
    return std::pair{in, head...};
  } else {
    constexpr auto p = S + "." + digits<I>;
    constexpr int channels = extent_v<1, decltype(in)>;
    constexpr auto w = param<p + ".conv.weight", float, channels, channels, taps>;
    const auto conv = in | conv1d(w, dilation<(1 << I)>, padding<((taps - 1) << I), 0>);
    const auto z = tanh(biased<p + ".conv">(conv) + one_by_one<p + ".mixin", channels>(x));
    const auto out = in + biased<p + ".out">(one_by_one<p + ".out", channels>(z));
    return layers_from<S, I + 1>(out, (head + ... + z));
  }
}

constexpr auto network() {
  const auto [middle, first_sum] = layers_from<"0">(one_by_one<"0.in", wide>(x));
  const auto [unused, sum] =
      layers_from<"1">(one_by_one<"1.in", narrow>(middle), one_by_one<"0.head", narrow>(first_sum));
  return biased<"1.head">(one_by_one<"1.head", 1>(sum)) * param<"head_scale", float>;
}

constexpr auto y = network();

/// The params' values, which `compile` reads by name.
class weights {
 public:
  static constexpr std::size_t count = 13802;

  /// From one list, in the order of a .nam file.
  explicit weights(std::span<const float, count> list) {
    auto next = list.begin();
    const auto take = [&](const std::string& key, int size) {
      by_name_[key].assign(next, next + size);
      next += size;
    };
    const auto take_stack = [&](const std::string& stack, int in, int channels, int head) {
      take(stack + ".in.weight", channels * in);
      for (int i = 0; i < layers; ++i) {
        const std::string layer = stack + "." + std::to_string(i);
        take(layer + ".conv.weight", channels * channels * taps);
        take(layer + ".conv.bias", channels);
        take(layer + ".mixin.weight", channels);
        take(layer + ".out.weight", channels * channels);
        take(layer + ".out.bias", channels);
      }
      take(stack + ".head.weight", head * channels);
    };
    take_stack("0", 1, wide, narrow);
    take_stack("1", wide, narrow, 1);
    take("1.head.bias", 1);
    take("head_scale", 1);
  }

  bool contains(std::string_view key) const { return by_name_.contains(key); }

  template <class T>
  tensor<T> read(std::string_view key, const extents& shape) const {
    tensor<T> values(shape);
    std::ranges::copy(by_name_.find(key)->second, values.begin());
    return values;
  }

 private:
  std::map<std::string, std::vector<float>, std::less<>> by_name_;
};

/// Random, but the same at each call.
inline weights made_up_weights() {
  std::mt19937 engine(1);
  std::array<float, weights::count> list{};
  for (float& value : list) value = std::uniform_real_distribution(-0.25F, 0.25F)(engine);
  list.back() = 0.25F;  // head_scale
  return weights(list);
}

}  // namespace wavenet
