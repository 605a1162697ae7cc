#pragma once

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"
#include "loomtile/ops/contraction/products.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

constexpr window_spec sized_by(window_spec window, const tensor_type& weights) {
  window.rows.size = static_cast<int>(weights[2]);
  window.columns.size = static_cast<int>(weights[3]);
  return window;
}

/// With `HasZeros`, two further operands are the zero points of the input and the weights.
template <window_spec Window, int Groups, bool HasZeros = false>
struct conv2d_op : op_base {
  static constexpr std::string_view name = HasZeros ? "conv2d_integer" : "conv2d";
  static constexpr op_kind kind = op_kind::windowed;
  static constexpr int arity = HasZeros ? 4 : 2;
  static constexpr pattern form = pattern::convolution;
  static constexpr window_spec window = Window;
  static constexpr index_t groups = Groups;
  static constexpr int padding_operand = HasZeros ? 2 : 0;
  /// The same operator with another window. Every windowed operator has this, so that `split_along`
  /// can give each part its own padding.
  template <window_spec Other, int OtherGroups>
  using over = conv2d_op<Other, OtherGroups, HasZeros>;
  using with_zeros = conv2d_op<Window, Groups, true>;
  static constexpr int channel_axis(int /*rank*/) { return 1; }
  /// This operator with its options unchanged, and its window sized for other weights.
  template <class X, class W>
  using rebound = conv2d_op<sized_by(Window, type_of<W>), Groups>;

  static constexpr void describe(message& text) {
    Window.describe(text);
    if (Groups != 1) text.add({", groups<", Groups, ">"});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x, const tensor_type& w,
                                     const auto&... zeros) {
    if (!check_image(why, x)) return {};
    if (w.rank() != 4 || w.dyn_axes != 0 || element_count(w.shape) == 0) {
      return refuse(why, {"the weights ", w.shape, " must have four static, positive extents: ",
                          "output channels, input channels, height, width", bias_hint(w)});
    }
    if (Groups < 1 || x[1] % groups != 0 || w[0] % groups != 0) {
      return refuse(why,
                    {"groups<", Groups, "> must divide both the ", x[1], " channels of the input ",
                     x.shape, " and the ", w[0], " filters of the weights ", w.shape});
    }
    if (w[1] * groups != x[1]) {
      return refuse(why, {"the input ", x.shape, " has ", x[1], " channels, but the weights ",
                          w.shape, " take ", w[1] * groups, ". Make the weights ",
                          extents{w[0], x[1] / groups, w[2], w[3]},
                          x[3] == w[1] * groups ? ", or add from_nhwc() if channels come last"
                                                : ", or change groups<N>"});
    }
    const dtype sum = check_factors(why, x, w, w[1] * w[2] * w[3], HasZeros);
    if constexpr (HasZeros)
      static_cast<void>(why.empty() && check_zero_points(why, x, w, zeros...));
    return why.empty() ? tensor_type{sum, slide_over(why, Window, x, w[0]).shape} : tensor_type{};
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x, const auto& w,
                                      const auto&... zeros) {
    constexpr window_spec own = Window;
    const placed_slide rows = own.over_rows(x.extent(2));
    const placed_slide columns = own.over_columns(x.extent(3));
    const index_t first_channel = index[1] / (w.extent(0) / groups) * w.extent(1);
    auto sum = sum_of_products(x, index[1], zeros...);
    for (index_t i = 0; i < rows.size; ++i) {
      for (index_t j = 0; j < columns.size; ++j) {
        const index_t row = rows.input_at(index[2], i);
        const index_t column = columns.input_at(index[3], j);
        const bool inside = rows.inside(row) && columns.inside(column);
        for (index_t c = 0; c < w.extent(1); ++c) {
          sum.add(inside ? x(index[0], first_channel + c, row, column) : sum.input_zero,
                  w(index[1], c, i, j));
        }
      }
    }
    return sum.value();
  }
};

template <bool HasZeros>
struct conv2d_signature {
  static constexpr std::string_view name = HasZeros ? "conv2d_integer" : "conv2d";
  static constexpr std::string_view usage =
      HasZeros ? "x | conv2d_integer(weights, x_zero, weights_zero, options...)"
               : "x | conv2d(weights, options...)";
  static constexpr int arity = HasZeros ? 4 : 2;
  static constexpr option_kinds accepted{option_kind::stride, option_kind::padding,
                                         option_kind::dilation, option_kind::groups};

  template <options Options, class X, class W, class...>
  using op = conv2d_op<sized_by(Options.window, type_of<W>), Options.groups, HasZeros>;
};

}  // namespace detail

/// `x | conv2d(weights, options...)`
/// Cross-correlates N, C, H, W images with O, C / groups, H, W weights. Padding is zeros. On `u8`
/// and `i8` it gives exact `i32`. A filter of floats may run by Winograd, which lets a hot pixel or
/// a no-data value disturb outputs that do not read it; `algorithm::direct` does not.
/// Options: `stride`, `padding`, `dilation`, `groups`.
inline constexpr detail::operator_function<detail::conv2d_signature<false>> conv2d{};

/// `x | conv2d_integer(weights, x_zero, weights_zero, options...)`
/// `conv2d` on 8 bits, with the zero points of the input and the weights subtracted first. Padding
/// holds the input's zero point.
/// Options: `stride`, `padding`, `dilation`, `groups`.
inline constexpr detail::operator_function<detail::conv2d_signature<true>> conv2d_integer{};

}  // namespace loomtile::inline LOOMTILE_ISA
