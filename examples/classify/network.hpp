// The network that train.py trains. It is a compile-time constant, and holds no data.
#pragma once

#include <loomtile/loomtile.hpp>

namespace fashion {

namespace lt = loomtile;

/// A 3x3 convolution, a bias and relu. Its params are named as in the weights file.
template <lt::name Layer, int Filters>
constexpr auto conv_layer(auto x) {
  constexpr auto channels = lt::extent_v<1, decltype(x)>;
  constexpr auto w = lt::param<Layer + ".weight", float, Filters, channels, 3, 3>;
  constexpr auto b = lt::param<Layer + ".bias", float, Filters>;
  return x | lt::conv2d(w, lt::padding<1>) | lt::bias_add(b) | lt::relu();
}

inline constexpr auto images = lt::input<"images", float, lt::dyn, 1, 28, 28>;
inline constexpr auto edges = conv_layer<"conv1", 16>(images) | lt::avg_pool2d(lt::window<2>);
inline constexpr auto shapes = conv_layer<"conv2", 32>(edges) | lt::max_pool2d(lt::window<2>);
inline constexpr auto logits = shapes | lt::flatten() |
                               lt::linear(lt::param<"fc.weight", float, 10, 32 * 7 * 7>) |
                               lt::bias_add(lt::param<"fc.bias", float, 10>);
inline constexpr auto classes = logits | lt::argmax(lt::axis<1>);

// A convolution, its bias, its relu and its pool are one kernel.
static_assert(lt::plan_of(edges, lt::target::cpu).kernels == 1);

inline constexpr const char* class_names[] = {"T-shirt/top", "trouser",   "pullover", "dress",
                                              "coat",        "sandal",    "shirt",    "sneaker",
                                              "bag",         "ankle boot"};

}  // namespace fashion
