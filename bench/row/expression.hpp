// This row as a loomtile expression, and its compilation.
#pragma once

#include <cstddef>
#include <loomtile/loomtile.hpp>
#include <string>

#include "harness/operands.hpp"
#include "row/this_row.hpp"
#include "row_graph.hpp"

namespace bench {

using this_graph = row_graph<this_row>;
using activation = this_graph::activation;

/// The layouts at the two ends, and the input's extents as the expression declares them.
struct form {
  layout in = layout::nchw;
  layout out = layout::nchw;
  shape declared = this_row.input();
};

inline std::string name_of(form ends) { return name_of(ends.in, ends.out); }

/// The one pair of layouts for the GPU and for loomtile beside itself: each is slow to compile.
constexpr form compared_form(shape declared = this_row.input()) {
  return {usual_input_layout(this_row), usual_output_layout(this_row), declared};
}

inline lt::extents stored_extents(shape of, layout order) {
  if (order == layout::nchw) return {of.n, of.c, of.h, of.w};
  return {of.n, of.h, of.w, of.c};
}

inline constexpr std::size_t layer_count = this_row.layers().size();

template <form Form>
constexpr auto input_leaf() {
  return this_graph::input<Form.in, Form.declared>();
}

template <form Form>
constexpr auto row_expression() {
  return this_graph::result<Form.in, Form.out, Form.declared>();
}

/// `use(bindings...)`, with the parameters of layer `First` and those after it among the bindings.
template <std::size_t First = 0>
auto with_parameters(const operands& data, const auto& use, const auto&... bindings) {
  if constexpr (First == layer_count && this_row.is_in_bytes()) {
    return use(bindings..., activation_scale = 1.0F);
  } else if constexpr (First == layer_count) {
    return use(bindings...);
  } else if constexpr (this_row.layers()[First].is_conv() && this_row.is_in_bytes()) {
    const layer_parameters& given = data.layers[First];
    const auto bytes = converted<lt::i8>(given.weights);
    return with_parameters<First + 1>(data, use, bindings..., this_graph::weights<First>() = bytes,
                                      this_graph::bias<First>() = given.bias,
                                      this_graph::scales<First>() = given.scales);
  } else if constexpr (this_row.layers()[First].is_conv()) {
    return with_parameters<First + 1>(data, use, bindings...,
                                      this_graph::weights<First>() = data.layers[First].weights,
                                      this_graph::bias<First>() = data.layers[First].bias);
  } else {
    return with_parameters<First + 1>(data, use, bindings...);
  }
}

/// `lt::compile(arguments...)`, with the row's parameters bound.
auto compile_with(const operands& data, const auto&... arguments) {
  return with_parameters(
      data, [&](const auto&... bindings) { return lt::compile(arguments..., bindings...); });
}

}  // namespace bench
