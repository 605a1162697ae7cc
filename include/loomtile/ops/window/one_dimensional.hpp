// Convolutions and pools of N, C, L signals, which are those of images with one row.
#pragma once

#include "loomtile/expr/subexpression.hpp"
#include "loomtile/expr/tag.hpp"
#include "loomtile/ops/contraction/conv_transpose.hpp"
#include "loomtile/ops/reindexing/unit_axes.hpp"
#include "loomtile/ops/window/pool.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Turns an image of one row back into a signal. Element-wise operators that follow it are moved in
/// front of it, so that they fuse with the convolution or pool.
struct from_row_op : squeeze_op<0b100> {
  static constexpr std::string_view name = "from_row";
  static constexpr void describe(message& /*text*/) {}
};

template <class E>
concept is_from_row = std::same_as<typename E::root::op, from_row_op> &&
                      std::same_as<typename E::root::tag, untagged>;

/// Turns a signal into an image of one row, by adding an axis before the last. A tensor of rank 0
/// or 1 broadcasts correctly as it is.
template <class E>
static constexpr auto as_row() {
  if constexpr (is_from_row<E>) {
    return operand_of<E, 0>{};
  } else if constexpr (type_of<E>.rank() < 2) {
    return E{};
  } else {
    return apply<unsqueeze_op<1U << (type_of<E>.rank() - 1), 1>, E>();
  }
}

template <class Op, class X, class... Others>
  requires is_from_row<X> && (Op::kind == op_kind::elementwise) && Op::is_built_in &&
           (Op::vector_axis < 2) && ((type_of<Others>.rank() <= 3) && ...) && fits<Op, X, Others...>
struct lowering<Op, X, Others...> {
  using type = applied<from_row_op, applied<Op, operand_of<X, 0>, decltype(as_row<Others>())...>>;
};

/// Stands for the call until `lowering` replaces it. Its shape rule only checks the operands.
template <class Signature, options Options>
struct row_call {
  static constexpr std::string_view name = Signature::name;

  static constexpr tensor_type shape(message& why, const tensor_type& x, const auto&... weights) {
    const slide& first = Options.window.rows;
    const slide& second = Options.window.columns;
    if (x.rank() != 3 || ((weights.rank() != 3) || ...))
      return refuse(
          why, {"the input ", x.shape, " must have three axes, N, C, L, and so must any weights"});
    if (first.size != second.size || first.stride != second.stride ||
        first.dilation != second.dilation || first.before != first.after ||
        second.before != second.after || Options.pairs[0] != Options.pairs[1])
      return refuse(why, {"an option takes one value, but for padding<Before, After>"});
    return x;
  }

  static constexpr options on_image() {
    options image = Options;
    image.window.columns.before = Options.window.rows.before;
    image.window.rows = {};
    image.pairs[0] = 0;
    return image;
  }
};

template <class Signature, options Options, class... Operands>
  requires fits<row_call<Signature, Options>, Operands...>
struct lowering<row_call<Signature, Options>, Operands...> {
  using on_image =
      operator_for<typename Signature::of_images, row_call<Signature, Options>::on_image(),
                   decltype(as_row<Operands>())...>;
  using type =
      applied<from_row_op, applied<typename on_image::type, decltype(as_row<Operands>())...>>;
};

template <class OfImages, name Name, name Usage>
struct row_signature {
  using of_images = OfImages;
  static constexpr std::string_view name = Name.view();
  static constexpr std::string_view usage = Usage.view();
  static constexpr int arity = OfImages::arity;
  static constexpr option_kinds accepted = OfImages::accepted;
  template <options Options, class...>
  using op = row_call<row_signature, Options>;
};

template <class OfImages, name Name, name Arguments>
using row_function = operator_function<row_signature<OfImages, Name, "x | " + Name + Arguments>>;

}  // namespace detail

/// `x | conv1d(weights, options...)`
/// `conv2d` for N, C, L signals, with O, C / groups, L weights. Each option takes one value, and
/// `padding` also two.
/// Options: `stride`, `padding`, `dilation`, `groups`.
inline constexpr detail::row_function<detail::conv2d_signature<false>, "conv1d",
                                      "(weights, options...)">
    conv1d{};
/// `x | conv_transpose1d(weights, options...)`
/// `conv_transpose2d` for N, C, L signals. Each option takes one value, and `padding` also two.
/// Options: `stride`, `padding`, `dilation`, `groups`, `output_padding`.
inline constexpr detail::row_function<detail::conv_transpose2d_signature, "conv_transpose1d",
                                      "(weights, options...)">
    conv_transpose1d{};
/// `x | max_pool1d(window<2>, options...)`
/// `max_pool2d` for N, C, L signals. Each option takes one value, and `padding` also two.
/// Options: `stride`, `padding`, `dilation`, `ceil_mode`.
inline constexpr detail::row_function<detail::pool2d_signature<detail::maximum_reducer>,
                                      "max_pool1d", "(window<N>, options...)">
    max_pool1d{};
/// `x | avg_pool1d(window<2>, options...)`
/// `avg_pool2d` for N, C, L signals. Each option takes one value, and `padding` also two.
/// Options: `stride`, `padding`, `dilation`, `ceil_mode`, `count_padding`.
inline constexpr detail::row_function<detail::pool2d_signature<detail::mean_reducer>, "avg_pool1d",
                                      "(window<N>, options...)">
    avg_pool1d{};

}  // namespace loomtile::inline LOOMTILE_ISA
