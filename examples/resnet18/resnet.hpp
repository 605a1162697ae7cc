// ResNet-18, with the names of timm's and torchvision's weights.
#pragma once

#include <loomtile/loomtile.hpp>

namespace resnet {

using namespace loomtile;  // NOLINT(google-build-using-namespace)

template <name Conv, name Norm, int Out, int Size, int Stride = 1>
constexpr auto conv_bn(auto x) {
  constexpr auto w = param<Conv + ".weight", float, Out, extent_v<1, decltype(x)>, Size, Size>;
  return x | conv2d(w, stride<Stride>, padding<Size / 2>) |
         batch_norm(param<Norm + ".weight", float, Out>, param<Norm + ".bias", float, Out>,
                    param<Norm + ".running_mean", float, Out>,
                    param<Norm + ".running_var", float, Out>);
}

template <name P, int Out, int Stride>
constexpr auto shortcut(auto x) {
  if constexpr (extent_v<1, decltype(x)> == Out) {
    return x;
  } else {
    return conv_bn<P + ".downsample.0", P + ".downsample.1", Out, 1, Stride>(x);
  }
}

template <name P, int Out, int Stride = 1>
constexpr auto block(auto x) {
  const auto hidden = conv_bn<P + ".conv1", P + ".bn1", Out, 3, Stride>(x) | relu();
  return relu(conv_bn<P + ".conv2", P + ".bn2", Out, 3>(hidden) + shortcut<P, Out, Stride>(x));
}

template <name P, int Out, int Stride>
constexpr auto layer(auto x) {
  return block<P + ".1", Out>(block<P + ".0", Out, Stride>(x));
}

constexpr auto stem(auto x) {
  return conv_bn<"conv1", "bn1", 64, 7, 2>(x) | relu() |
         max_pool2d(window<3>, stride<2>, padding<1>);
}

constexpr auto head(auto x) {
  constexpr auto w = param<"fc.weight", float, 1000, extent_v<1, decltype(x)>>;
  return x | global_avg_pool() | flatten() | linear(w) | bias_add(param<"fc.bias", float, 1000>);
}

constexpr auto resnet18(auto x) {
  const auto early = layer<"layer2", 128, 2>(layer<"layer1", 64, 1>(stem(x)));
  return head(layer<"layer4", 512, 2>(layer<"layer3", 256, 2>(early)));
}

}  // namespace resnet
