// Checks that several shape rules share. Each returns whether all is well, and otherwise says why.
#pragma once

#include "loomtile/core/tensor_ref.hpp"
#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

LOOMTILE_SHARED_COMPACT constexpr bool check_float(message& why, std::string_view role,
                                                   const tensor_type& x) {
  if (x.element == dtype::f32) return true;
  why.add({"the ", role, " must hold f32, not ", x.element, x.shape,
           ". Declare it as float, or add cast<float>()",
           is_narrow_integer(x.element) ? " or dequantize" : ""});
  return false;
}

LOOMTILE_SHARED_COMPACT constexpr bool check_numeric(message& why, const tensor_type& x) {
  if (x.element != dtype::boolean && !is_half(x.element)) return true;
  why.add({"an operand is ", x.element, x.shape,
           is_half(x.element) ? ", which is only for storage. Add cast<float>()"
                              : ". Give it a numeric type, as with cast<u8>()"});
  return false;
}

LOOMTILE_SHARED_COMPACT constexpr bool check_same_element(message& why, const tensor_type& a,
                                                          const tensor_type& b) {
  if (a.element == b.element) return check_numeric(why, a);
  why.add({"the operands are ", a.element, a.shape, " and ", b.element, b.shape,
           ". Give them one element type"});
  return false;
}

LOOMTILE_SHARED_COMPACT constexpr bool check_axis(message& why, int axis, const tensor_type& x) {
  if (axis >= 0 && axis < x.rank()) return true;
  why.add({"the input ", x.shape, " has no axis ", axis, ". Choose an axis<N> from ", -x.rank(),
           " to ", x.rank() - 1});
  return false;
}

/// For the bits that `options::axes_or` gave.
constexpr bool check_axes(message& why, unsigned axes, const tensor_type& x, int rank) {
  if (axes >> rank == 0) return true;
  why.add(
      {"for the input ", x.shape, ", axes must be distinct, and from ", -rank, " to ", rank - 1});
  return false;
}

LOOMTILE_SHARED_COMPACT constexpr bool check_image(message& why, const tensor_type& x) {
  if (x.rank() != 4) {
    why.add({"the input ", x.shape, " must have four axes, N, C, H, W. Declare the missing ones ",
             "with extent 1"});
  } else if (x.is_dyn(1) || x[1] == 0) {
    why.add({"the input ", x.shape, " must have a static, positive number of channels in axis 1. ",
             "If channels come last, add from_nhwc()"});
  }
  return why.empty();
}

/// Adds `, option<1, 2, 3>`.
constexpr void describe_list(message& text, std::string_view option,
                             std::initializer_list<int> values) {
  text.add({", ", option, "<"});
  std::string_view separator;
  for (const int value : values) text.add({std::exchange(separator, ", "), value});
  text.add({">"});
}

constexpr void describe_axes(message& text, unsigned axes) {
  text.add({", axes<"});
  std::string_view separator;
  for (int axis = 0; axis < max_rank; ++axis) {
    if (((axes >> axis) & 1U) != 0) text.add({std::exchange(separator, ", "), axis});
  }
  text.add({">"});
}

/// `x | conv2d(w, b)` reads as `conv2d(w, b)`, with the bias in the place of the weights.
constexpr std::string_view bias_hint(const tensor_type& weights) {
  return weights.rank() == 1 ? ". If this is a bias, give it to a bias_add that follows" : "";
}

/// The type of `window` slid over the image `x`, with `channels` channels.
[[gnu::flatten]] LOOMTILE_SHARED_COMPACT constexpr tensor_type slide_over(message& why,
                                                                          const window_spec& window,
                                                                          const tensor_type& x,
                                                                          index_t channels) {
  const index_t height = window.over_rows(x[2]).count;
  const index_t width = window.over_columns(x[3]).count;
  if (height == 0 || width == 0) {
    return refuse(why, {"the window spans ", window.rows.reach(), "x", window.columns.reach(),
                        " and does not fit in the input ", x.shape,
                        " with its padding. Use a smaller window, more padding or a larger input"});
  }
  return {x.element, {x[0], channels, height, width}};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
