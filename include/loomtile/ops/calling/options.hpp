// Operators' options: typed constants, given in any order.
#pragma once

#include "loomtile/ops/calling/option_reader.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// `window<Size>`
/// `window<H, W>`
/// The window of a pool or a `stencil`: one value, or one for each axis.
template <detail::known First, detail::known Second = detail::copy_of(First), detail::known... Rest>
inline constexpr detail::integer_option<detail::option_kind::window, First, Second, Rest...>
    window{};

/// `stride<S>`
/// `stride<H, W>`
/// The distance between windows: by default 1 for a convolution, and the window for a pool.
template <detail::known First, detail::known Second = detail::copy_of(First), detail::known... Rest>
inline constexpr detail::integer_option<detail::option_kind::stride, First, Second, Rest...>
    stride{};

/// `padding<All>`
/// `padding<H, W>`
/// `padding<Top, Left, Bottom, Right>`
/// The pixels that are added around an image, by default none. One dimension also takes
/// `padding<Before, After>`. `same_upper` or `same_lower` may stand in its place.
template <detail::known... Sides>
inline constexpr detail::integer_option<detail::option_kind::padding, Sides...> padding{};

/// Padding that gives `ceil(extent / stride)` windows. An odd element goes last.
inline constexpr detail::same_padding<detail::padding_mode::same_upper> same_upper{};
/// As `same_upper`, but an odd element goes first.
inline constexpr detail::same_padding<detail::padding_mode::same_lower> same_lower{};

/// `dilation<D>`
/// `dilation<H, W>`
/// The distance between the taps of a window, by default 1.
template <detail::known First, detail::known Second = detail::copy_of(First), detail::known... Rest>
inline constexpr detail::integer_option<detail::option_kind::dilation, First, Second, Rest...>
    dilation{};

/// Splits a convolution's input and output channels into independent groups.
template <detail::known Count>
inline constexpr detail::integer_option<detail::option_kind::groups, Count> groups{};

/// Keeps a pool's last window where it overhangs, provided that it starts inside the image.
inline constexpr detail::option<detail::option_kind::ceil_mode> ceil_mode{};

/// Counts padding, though never an overhang, in an average's divisor.
inline constexpr detail::option<detail::option_kind::count_padding> count_padding{};

/// The axis that an operator works along. A negative one counts from the last.
template <detail::known Axis>
inline constexpr detail::integer_option<detail::option_kind::axis, Axis> axis{};

/// `keep_dims<false>`
/// Whether a reduced axis stays, with extent 1. By default it does.
template <detail::known Keep>
  requires(Keep.is_dyn || Keep.value == 0 || Keep.value == 1)
inline constexpr detail::integer_option<detail::option_kind::keep_dims, Keep> keep_dims{};

/// Of equal elements, `argmax` and `argmin` take the last instead of the first.
inline constexpr detail::option<detail::option_kind::select_last_index> select_last_index{};

/// `top_k` takes the smallest elements instead of the largest.
inline constexpr detail::option<detail::option_kind::select_smallest> select_smallest{};

/// For `cumsum`: each sum leaves out its own element.
inline constexpr detail::option<detail::option_kind::exclusive> exclusive{};

/// A scan, such as `cumsum` or `gru`, starts from the end of its axis.
inline constexpr detail::option<detail::option_kind::in_reverse> in_reverse{};

/// For `gru`: the reset gate scales the state's product, as in PyTorch, and not the state.
inline constexpr detail::option<detail::option_kind::linear_before_reset> linear_before_reset{};

/// Gives each run of this many elements along the axis a scale and a zero point of its own. For
/// `depth_to_space`, the side of a block.
template <detail::known Size>
  requires(Size.is_dyn || Size.value >= 1)
inline constexpr detail::integer_option<detail::option_kind::block_size, Size> block_size{};

/// A bound of `range` that lies past the end of any axis. Its negation lies before the start.
inline constexpr int to_end = 0x7FFFFFFF;

/// From `Begin` up to, but not including, `End`. Negative bounds count from the end.
template <detail::known Begin, detail::known End = to_end, detail::known Step = 1>
inline constexpr detail::integer_option<detail::option_kind::range, Begin, End, Step> range{};

/// In a `shape`, or as `lit<keep>`: the operand's extent on the same axis.
inline constexpr int keep = -2;
/// In a `shape`, or as `lit<infer>`: the one extent that is left to work out.
inline constexpr int infer = -1;

/// `shape<keep, infer, 4>`
/// The extents that `reshape` or `resize` gives. `dyn` is the same as `infer`.
template <int... Extents>
inline constexpr detail::option<detail::option_kind::shape, Extents...> shape{};

/// `perm<0, 2, 1>`
/// For each axis of the result of `transpose`, the operand's axis that it is.
template <detail::known... Axes>
inline constexpr detail::integer_option<detail::option_kind::perm, Axes...> perm{};

/// Several axes. Negative ones count from the last.
template <detail::known... Axes>
inline constexpr detail::integer_option<detail::option_kind::axes, Axes...> axes{};

/// Further rows and columns at the end of a transposed convolution's result.
template <detail::known Height, detail::known Width = detail::copy_of(Height)>
  requires(Height.is_dyn || Width.is_dyn || (Height.value >= 0 && Width.value >= 0))
inline constexpr detail::integer_option<detail::option_kind::output_padding, Height, Width>
    output_padding{};

/// `epsilon<1e-3f>`
/// What a norm adds to the variance, by default 1e-5.
template <detail::number Value>
inline constexpr detail::float_option<detail::option_kind::epsilon, Value> epsilon{};

/// The form of `gelu` that uses tanh in place of erf.
inline constexpr detail::option<detail::option_kind::tanh_approximation> tanh_approximation{};

/// For `attention`: a query sees no key that comes after it.
inline constexpr detail::option<detail::option_kind::causal> causal{};

/// For `depth_to_space`: the channels of one block are adjacent, as in PyTorch's pixel shuffle.
inline constexpr detail::option<detail::option_kind::pixel_shuffle_order> pixel_shuffle_order{};

/// `pads<Before..., After...>`
/// The elements to add before each of the last axes, and then after each. Negative counts remove.
template <detail::known... Cells>
inline constexpr detail::integer_option<detail::option_kind::pads, Cells...> pads{};

/// `scale_by<2>`
/// `scale_by<H, W>`
/// The factors by which `resize` stretches the last axes. One alone is for the last two.
template <detail::number... Factors>
  requires(sizeof...(Factors) > 0)
inline constexpr detail::float_option<detail::option_kind::scale_by, Factors...> scale_by{};

/// What `pad`, `pad_to` and `letterbox` add in place of zeros.
namespace border {
/// `border::constant<114>`
/// One value, which the option gives.
template <detail::number Value>
  requires(!Value.is_dyn() && Value.mantissa == static_cast<int>(Value.mantissa))
inline constexpr detail::option<detail::option_kind::border,
                                static_cast<int>(detail::border_kind::constant),
                                static_cast<int>(Value.mantissa), Value.exponent>
    constant{};
/// The nearest element.
inline constexpr detail::mode_option<detail::option_kind::border, detail::border_kind::edge> edge{};
/// The mirror image, in which the edge is not repeated.
inline constexpr detail::mode_option<detail::option_kind::border, detail::border_kind::reflect>
    reflect{};
/// The elements from the other end.
inline constexpr detail::mode_option<detail::option_kind::border, detail::border_kind::wrap> wrap{};
}  // namespace border

/// Where `pad_to` and `letterbox` add to an axis.
namespace pad_sides {
/// After the last element.
inline constexpr detail::mode_option<detail::option_kind::pad_sides, 0> end{};
/// Half before and half after. An odd element goes last.
inline constexpr detail::mode_option<detail::option_kind::pad_sides, 1> both{};
}  // namespace pad_sides

/// How `resize`, `letterbox` and `grid_sample` make a value of those near it: ONNX's `mode`.
namespace interpolation {
/// The nearest input, as `rounding` says. It is the default of `resize`.
inline constexpr detail::mode_option<detail::option_kind::interpolation, 0> nearest{};
/// A blend of the two nearest inputs along each axis.
inline constexpr detail::mode_option<detail::option_kind::interpolation, 1> linear{};
/// Keys' cubic with a = -0.75, as in ONNX, PyTorch and OpenCV.
inline constexpr detail::mode_option<detail::option_kind::interpolation, 2> cubic{};
/// Keys' cubic with a = -0.5.
inline constexpr detail::mode_option<detail::option_kind::interpolation, 3> catmull_rom{};
}  // namespace interpolation
/// Where the output `i` of `resize` lies among the inputs: ONNX's `coordinate_transformation_mode`.
namespace coordinates {
/// At `(i + 0.5) / scale - 0.5`. It is the default.
inline constexpr detail::mode_option<detail::option_kind::coordinates,
                                     detail::coordinates_kind::half_pixel>
    half_pixel{};
/// As `half_pixel`, but centred where the factor gives no whole extent.
inline constexpr detail::mode_option<detail::option_kind::coordinates,
                                     detail::coordinates_kind::half_pixel_symmetric>
    half_pixel_symmetric{};
/// As `half_pixel`, but a lone output lies at 0.
inline constexpr detail::mode_option<detail::option_kind::coordinates,
                                     detail::coordinates_kind::pytorch_half_pixel>
    pytorch_half_pixel{};
/// The first and the last outputs lie on the first and the last inputs.
inline constexpr detail::mode_option<detail::option_kind::coordinates,
                                     detail::coordinates_kind::align_corners>
    align_corners{};
/// At `i / scale`.
inline constexpr detail::mode_option<detail::option_kind::coordinates,
                                     detail::coordinates_kind::asymmetric>
    asymmetric{};
/// At `(i + 0.5) / scale`.
inline constexpr detail::mode_option<detail::option_kind::coordinates,
                                     detail::coordinates_kind::tf_half_pixel_for_nn>
    tf_half_pixel_for_nn{};
}  // namespace coordinates
/// Which input `interpolation::nearest` takes: ONNX's `nearest_mode`.
namespace rounding {
/// The nearest, and of two the lower. It is the default.
inline constexpr detail::mode_option<detail::option_kind::rounding,
                                     detail::rounding_kind::prefer_floor>
    prefer_floor{};
/// The nearest, and of two the higher.
inline constexpr detail::mode_option<detail::option_kind::rounding,
                                     detail::rounding_kind::prefer_ceil>
    prefer_ceil{};
/// The one at or below the coordinate.
inline constexpr detail::mode_option<detail::option_kind::rounding, detail::rounding_kind::floor>
    floor{};
/// The one at or above the coordinate.
inline constexpr detail::mode_option<detail::option_kind::rounding, detail::rounding_kind::ceil>
    ceil{};
}  // namespace rounding

}  // namespace loomtile::inline LOOMTILE_ISA
