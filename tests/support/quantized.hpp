// Quantised layers, on made-up params.
#pragma once

#include "loomtile/loomtile.hpp"

namespace support {

namespace lt = loomtile;

/// With a zero point on each side, and a scale for each output channel that keeps results in range.
template <lt::name Name, class W, int Outputs, int Size, int Stride = 1, int Groups = 1>
constexpr auto dequantized_conv(auto x) {
  constexpr auto inputs = lt::extent_v<1, decltype(x)> / Groups;
  const auto real =
      x | lt::dequantize(lt::lit<0.02F>, lt::param<Name + ".x_zero", lt::element_t<decltype(x)>>);
  const auto weights = lt::param<Name + ".w", W, Outputs, inputs, Size, Size> |
                       lt::dequantize(lt::param<Name + ".scale", float, Outputs> * lt::lit<0.002F>,
                                      lt::param<Name + ".w_zero", W, Outputs>, lt::axis<0>);
  return real | lt::conv2d(weights, lt::stride<Stride>, lt::padding<Size / 2>, lt::groups<Groups>) |
         lt::bias_add(lt::param<Name + ".b", float, Outputs>);
}

}  // namespace support
