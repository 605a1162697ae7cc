// Fits a frame of any size into a static one without distorting it: a `resize_to`, then a `pad_to`.
#pragma once

#include <array>
#include <utility>

#include "loomtile/ops/reindexing/pad_to.hpp"
#include "loomtile/ops/reindexing/resize.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The formula for the extent that a frame's `Axis` gets, in `Room` elements, when its `Other` axis
/// has `OtherRoom`. It is `own * OtherRoom / other`, rounded, and kept from 1 to `Room`.
template <int Axis, int Room, int Other, int OtherRoom>
struct fitted_extent {
  using other = operand_extent<0, Other>;
  using scaled = combined_extent<'*', operand_extent<0, Axis>, fixed_extent<OtherRoom>>;
  using half = combined_extent<'/', other, fixed_extent<2>>;
  using rounded = combined_extent<'/', combined_extent<'+', scaled, half>, other>;
  using type =
      combined_extent<'<', combined_extent<'>', rounded, fixed_extent<1>>, fixed_extent<Room>>;
};

struct letterbox_signature {
  static constexpr std::string_view name = "letterbox";
  static constexpr option_kinds accepted{option_kind::border, option_kind::interpolation,
                                         option_kind::pad_sides};

  /// Unlike its two operators, it is linear and pads both sides unless it is told otherwise.
  static constexpr options with_defaults(const options& given) {
    option_reader reader{accepted, given};
    if (!given.given.has(option_kind::interpolation)) reader.read(interpolation::linear);
    if (!given.given.has(option_kind::pad_sides)) reader.read(pad_sides::both);
    return reader.result;
  }
};

template <int Height, int Width, options Options>
struct letterbox_call : pipeable {
  /// For a frame whose rows are along axis `Rows`, and whose columns are along the next.
  template <int Rows>
  using height = typename fitted_extent<Rows, Height, Rows + 1, Width>::type;
  template <int Rows>
  using width = typename fitted_extent<Rows + 1, Width, Rows, Height>::type;

  /// It names its axis, since nvcc expands no pack through an alias that drops its argument.
  template <int Axis>
  using kept = fixed_extent<keep + 0 * Axis>;

  template <class T>
  static constexpr bool border_fits() {
    using compared = std::conditional_t<std::integral<T>, T, float>;
    return number{Options.list[0], Options.list[1], Options.list[1] == 0}.fits<compared>();
  }

  template <class X, int... Leading>
  static constexpr auto of(std::integer_sequence<int, Leading...> /*axes*/) {
    constexpr int rows = sizeof...(Leading);
    if constexpr (type_of<X>.rank() < 2) {
      refusal<message{"letterbox: the input ", type_of<X>.shape,
                      " must have rows and columns as its last two axes"}>::report();
      return refused_expr{};
    } else if constexpr (type_of<X>.rank() == 4 && !type_of<X>.is_dyn(3) && type_of<X>[3] <= 4 &&
                         (type_of<X>.is_dyn(1) || type_of<X>[1] > 4)) {
      refusal<message{"letterbox: the input ", type_of<X>.shape,
                      " seems to have its colours last. Add from_nhwc()"}>::report();
      return refused_expr{};
    } else if constexpr (!border_fits<element_t<X>>()) {
      refusal<message{"letterbox: its border::constant is not a value of the input's type, ",
                      type_of<X>.element}>::report();
      return refused_expr{};
    } else {
      using resizing =
          resize_to_signature::op<Options, 1, kept<Leading>..., height<rows>, width<rows>>;
      using padding_out = pad_to_signature::op<Options, 1, kept<Leading>..., fixed_extent<Height>,
                                               fixed_extent<Width>>;
      return apply<padding_out, applied<resizing, X>>();
    }
  }

  template <class X>
  using applied_to =
      decltype(of<X>(std::make_integer_sequence<int, (rank_v<X> < 2 ? 0 : rank_v<X> - 2)>{}));

  constexpr auto operator()(expression auto x) const { return applied_to<decltype(x)>{}; }
};

}  // namespace detail

/// `x | letterbox<H, W>(options...)`
/// Resizes the last two axes as far as fits in H by W with their proportions kept, and pads the
/// rest. Its options are a `border`, `interpolation::nearest` in place of linear, and
/// `pad_sides::end` in place of both sides.
template <detail::known Height, detail::known Width, class... Options>
  requires(detail::is_option<Options> && ...)
constexpr auto letterbox(Options... /*options*/) {
  using given = detail::options_in<detail::letterbox_signature, Options...>;
  if constexpr (Height.is_dyn || Width.is_dyn || Height.value < 1 || Width.value < 1) {
    detail::refusal<detail::message{"letterbox: its height and width must be ",
                                    Height.is_dyn || Width.is_dyn
                                        ? "static. For a size of each run, use resize_to and pad_to"
                                        : "positive"}>::report();
    return detail::refused_expr{};
  } else if constexpr (!given::are_valid) {
    detail::refusal<detail::message{"letterbox: ", given::why.view()}>::report();
    return detail::refused_expr{};
  } else {
    return detail::letterbox_call<Height.value, Width.value,
                                  detail::letterbox_signature::with_defaults(given::value)>{};
  }
}

template <detail::known Height, detail::known Width, expression X, class... Options>
  requires(detail::is_option<Options> && ...)
constexpr auto letterbox(X x, Options... options) {
  return x | loomtile::letterbox<Height, Width>(options...);
}

/// Takes a box in the pixels of a letterbox's result, as left, top, right and bottom, to the pixels
/// of the frame that it was made from. What lies in the padding is moved to the frame's edge.
template <int Height, int Width, detail::options Options>
std::array<float, 4> unletterbox(detail::letterbox_call<Height, Width, Options> fit,
                                 std::array<float, 4> box, index_t frame_height,
                                 index_t frame_width) {
  using call = decltype(fit);
  const extents frame{frame_height, frame_width};
  if (frame_height < 1 || frame_width < 1)
    detail::fail({"unletterbox: the frame's height and width, ", frame_height, " and ", frame_width,
                  ", must be positive"});
  const index_t fitted[] = {call::template height<0>::of(frame),
                            call::template width<0>::of(frame)};
  const index_t room[] = {Height, Width};
  constexpr bool pads_both_sides = Options.mode(detail::option_kind::pad_sides) == 1;
  int axis = 1;
  for (float& place : box) {
    const auto before = static_cast<float>(pads_both_sides ? (room[axis] - fitted[axis]) / 2 : 0);
    const auto extent = static_cast<float>(frame[axis]);
    place = (place - before) * extent / static_cast<float>(fitted[axis]);
    place = place < 0 ? 0 : place > extent ? extent : place;
    axis = 1 - axis;
  }
  return box;
}

}  // namespace loomtile::inline LOOMTILE_ISA
