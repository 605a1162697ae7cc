// Convolutions and pools of N, C, D, H, W volumes. They see a volume as a batch of images, its
// *slices*, and so run on the cores of their 2-D namesakes.
#pragma once

#include "loomtile/ops/calling/composition.hpp"
#include "loomtile/ops/contraction/conv.hpp"
#include "loomtile/ops/reindexing/regrouping.hpp"
#include "loomtile/ops/reindexing/reshape_to.hpp"
#include "loomtile/ops/reindexing/unit_axes.hpp"
#include "loomtile/ops/window/pool.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Adds the slices of zeros that a window needs, whose `rows` run along the depth.
template <window_spec Depth>
struct pad_depth_op : op_base {
  static constexpr std::string_view name = "pad_depth";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;

  static constexpr void describe(message& text) {
    describe_list(text, "window", {Depth.rows.size});
    Depth.describe(text);
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (x[2] == 0) return refuse(why, {"the input ", x.shape, " has no slices"});
    const placed_slide depth = Depth.over_rows(x[2]);
    extents result = x.shape;
    if (x[2] != dyn) result[2] += depth.before + depth.after;
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    map.follow_all();
    map.offsets[2] = -Depth.over_rows(map.operand[2]).before;
    map.is_moved = true;
    map.indivisible = 1U << 2;
  }

  LOOMTILE_HOST_DEVICE static auto at(position index, const auto& x) {
    constexpr window_spec own = Depth;
    const placed_slide depth = own.over_rows(x.extent(2));
    index[2] -= depth.before;
    using T = std::remove_cvref_t<decltype(x[index])>;
    return depth.inside(index[2]) ? x[index] : T{};
  }
};

/// An image for each window along the depth. Its channels are, for each group and then each tap,
/// the group's channels, which so stay adjacent.
template <int Taps, int Stride, int Dilation, int Groups>
struct unfold_depth_op : op_base {
  static constexpr std::string_view name = "unfold_depth";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;

  LOOMTILE_HOST_DEVICE static constexpr index_t windows_in(index_t depth) {
    return depth == dyn ? dyn : slide{Taps, Stride, Dilation}.windows_in(depth);
  }

  static constexpr void describe(message& text) {
    describe_list(text, "window", {Taps});
    describe_list(text, "stride", {Stride});
    describe_list(text, "dilation", {Dilation});
    describe_list(text, "groups", {Groups});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (windows_in(x[2]) == 0)
      return refuse(why, {"the window is deeper than the padded input ", x.shape,
                          ". Use a smaller window, more padding or a larger input"});
    return {x.element, {element_count({x[0], windows_in(x[2])}), x[1] * Taps, x[3], x[4]}};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    const index_t windows = late_product(1, windows_in(map.operand[2]));
    // The modulus changes no index. It keeps the volume's own step out of the images' stage, which
    // would compute all of the volume again for each image.
    map.add({0, 0, 1, windows, late_product(1, map.operand[0])});
    map.add({2, 0, Stride, 1, windows});
    const index_t channels = map.operand[1] / Groups;
    map.add({1, 1, channels, channels * Taps});
    map.add({2, 1, Dilation, channels, Taps});
    map.add({1, 1, 1, 1, channels});
    map.follow(3, 5, 2);
    map.is_moved = true;
    map.indivisible = 0b11;
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x) {
    const index_t windows = windows_in(x.extent(2));
    const index_t channels = x.extent(1) / Groups;
    const index_t run = index[1] / channels;
    return x(index[0] / windows, run / Taps * channels + index[1] % channels,
             index[0] % windows * Stride + run % Taps * Dilation, index[2], index[3]);
  }
};

using swap_channels_and_depth = transpose_op<0, 2, 1, 3, 4>;

/// The images that `Depth` makes of a volume.
template <slide Depth, int Groups = 1, class X>
static constexpr auto as_slices(X /*volume*/) {
  if constexpr (Depth.size == 1 && Depth.stride == 1 && type_of<X>[0] == 1) {
    return apply<squeeze_op<1>, applied<swap_channels_and_depth, X>>();
  } else {
    return apply<unfold_depth_op<Depth.size, Depth.stride, Depth.dilation, Groups>, X>();
  }
}

/// Makes a volume again of what became of those images.
template <slide Depth, class Images, class X>
static constexpr auto as_volume(Images /*images*/, X /*volume*/) {
  if constexpr (type_of<X>[0] == 1) {
    return apply<swap_channels_and_depth, applied<unsqueeze_op<1, 1>, Images>>();
  } else if constexpr (type_of<X>[2] != dyn) {
    using split = split_axis_op<0, static_cast<int>(Depth.windows_in(type_of<X>[2]))>;
    return apply<swap_channels_and_depth, applied<split, Images>>();
  } else {
    const auto depth = (extent_of<2>(X{}) - lit<Depth.reach()>) / lit<Depth.stride> + lit<1>;
    return Images{} |
           reshape_to(extent_of<0>(X{}), depth, extent_of<1>(Images{}), extent_of<2>(Images{}),
                      extent_of<3>(Images{})) |
           transpose(perm<0, 2, 1, 3, 4>);
  }
}

constexpr bool check_volume(message& why, const tensor_type& x) {
  if (x.rank() == 5 && x[1] > 0) return true;
  why.add({"the input ", x.shape,
           " must have five axes, N, C, D, H, W, and a static, positive number of channels"});
  return false;
}

/// A call's window along the depth, as the rows of a window of one column.
constexpr window_spec along_depth(const options& given, index_t size) {
  window_spec depth{given.depth, {}, given.window.mode, given.window.ceil};
  depth.rows.size = static_cast<int>(size);
  return depth;
}

constexpr void check_fit(message& why, const window_spec& depth, const window_spec& window,
                         const tensor_type& x) {
  if (why.empty() && (depth.over_rows(x[2]).count == 0 || window.over_rows(x[3]).count == 0 ||
                      window.over_columns(x[4]).count == 0)) {
    why.add({"the window spans ", depth.rows.reach(), "x", window.rows.reach(), "x",
             window.columns.reach(), " and does not fit in the input ", x.shape,
             " with its padding. Use a smaller window, more padding or a larger input"});
  }
}

/// The taps along the depth become further channels of one `conv2d`.
template <options Options>
struct volume_convolution {
  static constexpr std::string_view name = "conv3d";

  static constexpr void check(message& why, const tensor_type& x, const tensor_type& w) {
    if (!check_volume(why, x)) return;
    if (w.rank() != 5 || element_count(w.shape) <= 0 || Options.groups < 1 ||
        w[1] * Options.groups != x[1] || w[0] % Options.groups != 0) {
      why.add({"the weights ", w.shape, " must have five static, positive extents: output ",
               "channels, a group's share of the ", x[1], " input channels, depth, height, width",
               bias_hint(w)});
      return;
    }
    check_factors(why, x, w, element_count(w.shape) / w[0], false);
    const tensor_type image{w.element, {w[0], w[1], w[3], w[4]}};
    check_fit(why, along_depth(Options, w[2]), sized_by(Options.window, image), x);
  }

  template <class X, class W>
  static constexpr auto of(X /*x*/, W /*weights*/) {
    constexpr window_spec depth = along_depth(Options, type_of<W>[2]);
    using padded = std::conditional_t<depth.has_padding(), applied<pad_depth_op<depth>, X>, X>;
    using filters = applied<merge_axes_op<1, 3>, applied<swap_channels_and_depth, W>>;
    using on_images = conv2d_op<sized_by(Options.window, type_of<filters>), Options.groups>;
    using slices = decltype(as_slices<depth.rows, Options.groups>(padded{}));
    return as_volume<depth.rows>(apply<on_images, slices, filters>(), padded{});
  }
};

/// A pool of each slice, and then one along the depth.
template <class Reducer, name Name, options Options>
struct volume_pool {
  static constexpr std::string_view name = Name.view();

  static constexpr window_spec window = pool2d_signature<Reducer>::with_defaults(Options);
  static constexpr window_spec depth = [] {
    window_spec own = along_depth(Options, Options.depth.size);
    if (!Options.given.has(option_kind::stride)) own.rows.stride = own.rows.size;
    return own;
  }();

  static constexpr void check(message& why, const tensor_type& x) {
    if (!check_volume(why, x) || !check_numeric(why, x)) return;
    if (Reducer::float_only) check_float(why, "input", x);
    for (const slide& axis : {depth.rows, window.rows, window.columns}) {
      if (why.empty() && max_of(axis.before, axis.after) >= axis.reach())
        why.add({"a window would hold only padding. Make the padding smaller than the window"});
    }
    check_fit(why, depth, window, x);
  }

  template <window_spec Window, class X>
  static constexpr auto over_last_axes(X x) {
    if constexpr (Window.is_pointwise()) {
      return x;
    } else {
      using pool = pool2d_op<Reducer, Window, Options.given.has(option_kind::count_padding)>;
      return as_volume<slide{}>(apply<pool, decltype(as_slices<slide{}>(x))>(), x);
    }
  }

  static constexpr auto of(auto x) {
    using swap_depth_and_rows = transpose_op<0, 1, 3, 2, 4>;
    using flat = decltype(over_last_axes<window>(x));
    if constexpr (depth.is_pointwise()) {
      return flat{};
    } else {
      using deep = decltype(over_last_axes<depth>(applied<swap_depth_and_rows, flat>{}));
      return apply<swap_depth_and_rows, deep>();
    }
  }
};

struct conv3d_signature {
  static constexpr std::string_view name = "conv3d";
  static constexpr std::string_view usage = "x | conv3d(weights, options...)";
  static constexpr int arity = 2;
  static constexpr option_kinds accepted = conv2d_signature<false>::accepted.with_depth();
  template <options Options, class...>
  using op = composition<volume_convolution<Options>>;
};

template <class Reducer, name Name, name Usage = "x | " + Name + "(window<N>, options...)">
struct pool3d_signature {
  static constexpr std::string_view name = Name.view();
  static constexpr std::string_view usage = Usage.view();
  static constexpr int arity = 1;
  static constexpr option_kinds accepted = Reducer::accepted.with_depth();
  static constexpr option_kinds required{option_kind::window};
  template <options Options, class...>
  using op = composition<volume_pool<Reducer, Name, Options>>;
};

}  // namespace detail

/// `x | conv3d(weights, options...)`
/// `conv2d` for N, C, D, H, W volumes. Each option takes one value or three, and `padding` also
/// six: those before the depth, the rows and the columns, and then those after.
/// Options: `stride`, `padding`, `dilation`, `groups`.
inline constexpr detail::operator_function<detail::conv3d_signature> conv3d{};
/// `x | max_pool3d(window<2>, options...)`
/// `max_pool2d` for volumes. Options take their values as for `conv3d`.
/// Options: `stride`, `padding`, `dilation`, `ceil_mode`.
inline constexpr detail::operator_function<
    detail::pool3d_signature<detail::maximum_reducer, "max_pool3d">>
    max_pool3d{};
/// `x | avg_pool3d(window<2>, options...)`
/// `avg_pool2d` for volumes. Options take their values as for `conv3d`.
/// Options: `stride`, `padding`, `dilation`, `ceil_mode`, `count_padding`.
inline constexpr detail::operator_function<
    detail::pool3d_signature<detail::mean_reducer, "avg_pool3d">>
    avg_pool3d{};

}  // namespace loomtile::inline LOOMTILE_ISA
