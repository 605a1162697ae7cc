// The benchmarks' chains of several steps, on any input.
#pragma once

#include "loomtile/loomtile.hpp"

namespace support {

namespace lt = loomtile;

/// Padded so that a stride of one keeps the image's size.
template <lt::name Name, int Outputs, int Size, int Stride = 1, int Groups = 1>
constexpr auto convolved(auto x) {
  constexpr auto inputs = lt::extent_v<1, decltype(x)> / Groups;
  return x |
         lt::conv2d(lt::param<Name + ".w", float, Outputs, inputs, Size, Size>, lt::stride<Stride>,
                    lt::padding<Size / 2>, lt::groups<Groups>) |
         lt::bias_add(lt::param<Name + ".b", float, Outputs>);
}

constexpr auto resnet_stem(auto x) {
  return convolved<"stem", 64, 7, 2>(x) | lt::relu() |
         lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
}

constexpr auto vgg_block(auto x) {
  const auto hidden = convolved<"first", 64, 3>(x) | lt::relu();
  return convolved<"second", 64, 3>(hidden) | lt::relu() | lt::max_pool2d(lt::window<2>);
}

constexpr auto mbv2_block(auto x) {
  const auto wide = convolved<"expand", 96, 1>(x) | lt::relu();
  return convolved<"project", 24, 1>(convolved<"each", 96, 3, 2, 96>(wide) | lt::relu());
}

constexpr auto dw_sep(auto x) {
  return convolved<"mix", 64, 1>(convolved<"each", 32, 3, 1, 32>(x) | lt::relu()) | lt::relu();
}

constexpr auto hd_frame(auto x) {
  return convolved<"first", 16, 3>(x) | lt::relu() | lt::max_pool2d(lt::window<2>);
}

}  // namespace support
