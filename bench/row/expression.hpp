// This row as a loomtile expression, and its compilation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <loomtile/loomtile.hpp>
#include <string>
#include <type_traits>

#include "harness/operands.hpp"
#include "row/this_row.hpp"

namespace bench {

namespace lt = loomtile;

enum class layout : std::uint8_t { nchw, nhwc };

/// The layouts at the two ends, and the input's extents as the expression declares them.
struct form {
  layout in = layout::nchw;
  layout out = layout::nchw;
  shape declared = this_row.input();
};

inline std::string name_of(form ends) {
  return std::string(ends.in == layout::nchw ? "nchw>" : "nhwc>") +
         (ends.out == layout::nchw ? "nchw" : "nhwc");
}

/// The one pair of layouts for the GPU and for loomtile beside itself: each is slow to compile.
constexpr form compared_form(shape declared = this_row.input()) {
  if (this_row.input().c >= 8) return {layout::nhwc, layout::nhwc, declared};
  return {layout::nchw, this_row.output().c < 32 ? layout::nchw : layout::nhwc, declared};
}

inline lt::extents stored_extents(shape of, layout order) {
  if (order == layout::nchw) return {of.n, of.c, of.h, of.w};
  return {of.n, of.h, of.w, of.c};
}

inline constexpr std::size_t layer_count = this_row.layers().size();

using activation = std::conditional_t<this_row.is_in_bytes(), lt::u8, float>;
using weight = std::conditional_t<this_row.is_in_bytes(), lt::i8, float>;

template <std::size_t Index>
inline constexpr layer layer_at = this_row.layers()[Index];

template <std::size_t Index, shape Weights = layer_at<Index>.weights()>
inline constexpr auto weights_of =
    lt::param<lt::digits<Index> + ".weight", weight, Weights.n, Weights.c, Weights.h, Weights.w>;

template <std::size_t Index>
inline constexpr auto bias_of =
    lt::param<lt::digits<Index> + ".bias", float, layer_at<Index>.output.c>;

template <std::size_t Index>
inline constexpr auto scales_of =
    lt::param<lt::digits<Index> + ".scales", float, layer_at<Index>.output.c>;

/// A param, so that the kernels do the work that a trained model's scale would ask of them.
inline constexpr auto activation_scale = lt::param<"scale", float>;

template <bool Wanted>
constexpr auto only_if(auto x, auto stage) {
  if constexpr (Wanted) {
    return x | stage;
  } else {
    return x;
  }
}

template <std::size_t Index>
constexpr auto apply_layer(auto x) {
  constexpr layer step = layer_at<Index>;
  constexpr auto stride = lt::stride<step.stride>;
  constexpr auto padding = lt::padding<step.padding>;
  if constexpr (step.kind == operation::max_pool) {
    return x | lt::max_pool2d(lt::window<step.window>, stride, padding);
  } else if constexpr (step.kind == operation::avg_pool) {
    return x | lt::avg_pool2d(lt::window<step.window>, stride, padding);
  } else {
    constexpr bool in_bytes = this_row.is_in_bytes();
    const auto w = only_if<in_bytes>(weights_of<Index>,
                                     lt::dequantize(scales_of<Index>, lt::lit<0>, lt::axis<0>));
    const auto sums = only_if<in_bytes>(x, lt::dequantize(activation_scale, lt::lit<0>)) |
                      lt::conv2d(w, stride, padding, lt::groups<step.groups>) |
                      lt::bias_add(bias_of<Index>);
    return only_if<in_bytes>(only_if<step.has_relu>(sums, lt::relu()),
                             lt::quantize<lt::u8>(activation_scale, lt::lit<0>));
  }
}

template <std::size_t First = 0>
constexpr auto apply_layers(auto x) {
  if constexpr (First == layer_count) {
    return x;
  } else {
    return apply_layers<First + 1>(apply_layer<First>(x));
  }
}

template <form Form>
constexpr auto input_leaf() {
  constexpr shape in = Form.declared;
  if constexpr (Form.in == layout::nchw) {
    return lt::input<"x", activation, in.n, in.c, in.h, in.w>;
  } else {
    return lt::input<"x", activation, in.n, in.h, in.w, in.c>;
  }
}

template <form Form>
constexpr auto row_expression() {
  const auto x = only_if<Form.in == layout::nhwc>(input_leaf<Form>(), lt::from_nhwc());
  return only_if<Form.out == layout::nhwc>(apply_layers(x), lt::to_nhwc());
}

/// `lt::compile(arguments...)`, with the parameters of layer `First` and those after it bound.
template <std::size_t First = 0>
auto compile_with(const operands& data, const auto&... arguments) {
  if constexpr (First == layer_count && this_row.is_in_bytes()) {
    return lt::compile(arguments..., activation_scale = 1.0F);
  } else if constexpr (First == layer_count) {
    return lt::compile(arguments...);
  } else if constexpr (layer_at<First>.is_conv() && this_row.is_in_bytes()) {
    const layer_parameters& given = data.layers[First];
    const auto bytes = converted<lt::i8>(given.weights);
    return compile_with<First + 1>(data, arguments..., weights_of<First> = bytes,
                                   bias_of<First> = given.bias, scales_of<First> = given.scales);
  } else if constexpr (layer_at<First>.is_conv()) {
    return compile_with<First + 1>(data, arguments...,
                                   weights_of<First> = data.layers[First].weights,
                                   bias_of<First> = data.layers[First].bias);
  } else {
    return compile_with<First + 1>(data, arguments...);
  }
}

}  // namespace bench
