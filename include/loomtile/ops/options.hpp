// Operators' options: typed constants, given in any order.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/message.hpp"
#include "loomtile/expr/apply.hpp"
#include "loomtile/expr/window.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// A call takes at most one option of each kind.
enum class option_kind : std::uint8_t {
  window,
  stride,
  padding,
  dilation,
  groups,
  ceil_mode,
  count_padding,
  axis,
  keep_dims,
  select_last_index,
  block_size,
  range,
  shape,
  perm
};

inline constexpr std::string_view option_names[] = {
    "window",     "stride",        "padding", "dilation",  "groups",
    "ceil_mode",  "count_padding", "axis",    "keep_dims", "select_last_index",
    "block_size", "range",         "shape",   "perm"};

/// A set of kinds of option.
struct option_kinds {
  constexpr option_kinds() = default;
  explicit constexpr option_kinds(std::same_as<option_kind> auto... kinds) { (add(kinds), ...); }
  constexpr void add(option_kind kind) { bits |= 1U << static_cast<unsigned>(kind); }
  constexpr bool has(option_kind kind) const { return (bits & option_kinds(kind).bits) != 0; }
  unsigned bits = 0;
};

template <option_kind Kind, int... Values>
struct option {};

/// The options of one call, and the first fault among them.
struct options {
  option_kinds given;
  window_spec window;
  int groups = 1;
  int axis = 0;
  int block_size = 0;
  bool keep_dims = true;
  int list[max_rank]{};  ///< a range, a shape or a permutation
  int list_size = 0;

  /// The axis, or `fallback`, counted from the first. One that is out of range is left as written.
  constexpr int axis_or(int fallback, int rank) const {
    const int written = given.has(option_kind::axis) ? axis : fallback;
    return written < 0 && written >= -rank ? written + rank : written;
  }
};

/// `same_upper` and `same_lower` are paddings.
template <padding_mode Mode>
struct same_padding {};

template <option_kind Kind, int... Values>
inline constexpr bool is_option<option<Kind, Values...>> = true;
template <padding_mode Mode>
inline constexpr bool is_option<same_padding<Mode>> = true;

/// Gathers one call's options, and says in `why` what is wrong with the first that is.
struct option_reader {
  /// Keeps a dilated window's reach, and its padding, within an `int`.
  static constexpr int largest_value = 1 << 15;

  template <padding_mode Mode>
  constexpr void read(same_padding<Mode> /*option*/) {
    admit(option_kind::padding);
    result.window.mode = Mode;
  }

  template <option_kind Kind, int... Values>
  constexpr void read(option<Kind, Values...> /*option*/) {
    admit(Kind);
    constexpr int count = sizeof...(Values);
    const int values[] = {Values..., 0};
    const auto value = [&](int place) { return values[count == 0 ? 0 : place % count]; };
    slide& rows = result.window.rows;
    slide& columns = result.window.columns;

    if constexpr (Kind <= option_kind::dilation) {
      const int lowest = Kind == option_kind::padding ? 0 : 1;
      if (why.empty() && ((Values < lowest || Values > largest_value) || ...)) {
        why.add({name_of(Kind), " must be from ", lowest, " to ", largest_value});
      }
    }
    if constexpr (Kind == option_kind::padding) {
      if (why.empty() && count != 1 && count != 2 && count != 4) {
        why.add({"write padding<All>, padding<H, W> or padding<Top, Left, Bottom, Right>"});
      }
      rows.before = value(0), columns.before = value(1);
      rows.after = value(2), columns.after = value(3);
    }
    if constexpr (Kind == option_kind::window) rows.size = value(0), columns.size = value(1);
    if constexpr (Kind == option_kind::stride) rows.stride = value(0), columns.stride = value(1);
    if constexpr (Kind == option_kind::dilation) {
      rows.dilation = value(0), columns.dilation = value(1);
    }
    if constexpr (Kind == option_kind::groups) result.groups = value(0);
    if constexpr (Kind == option_kind::ceil_mode) result.window.ceil = true;
    if constexpr (Kind == option_kind::block_size) result.block_size = value(0);
    if constexpr (Kind == option_kind::axis) result.axis = value(0);
    if constexpr (Kind == option_kind::keep_dims) result.keep_dims = value(0) != 0;
    if constexpr (Kind >= option_kind::range) {
      if (why.empty() && count > max_rank) why.add({"a tensor has at most ", max_rank, " axes"});
      for (int i = 0; i < count && i < max_rank; ++i)
        result.list[result.list_size++ % max_rank] = value(i);
    }
  }

  option_kinds accepted;
  options result{};
  message why{};

 private:
  static constexpr std::string_view name_of(option_kind kind) {
    return option_names[static_cast<int>(kind)];
  }

  constexpr void admit(option_kind kind) {
    if (!why.empty()) return;
    if (result.given.has(kind)) why.add({name_of(kind), " is given twice. Keep one"});
    result.given.add(kind);
    if (accepted.has(kind)) return;
    why.add({name_of(kind), " is not one of its options. It takes"});
    std::string_view separator = " ";
    for (std::size_t other = 0; other < std::size(option_names); ++other) {
      if (!accepted.has(static_cast<option_kind>(other))) continue;
      why.add({separator, option_names[other]});
      separator = ", ";
    }
    if (accepted.bits == 0) why.add({" none"});
  }
};

template <template <int...> class Op, options Options, int... Place>
Op<Options.list[Place]...> spread_list(std::integer_sequence<int, Place...>);

/// `Op` of the values in a range, a shape or a permutation.
template <template <int...> class Op, options Options>
struct with_list {
  using type =
      decltype(spread_list<Op, Options>(std::make_integer_sequence<int, Options.list_size>{}));
};

}  // namespace detail

/// A pool's window.
template <int Height, int Width = Height>
inline constexpr detail::option<detail::option_kind::window, Height, Width> window{};

/// The distance between windows: by default 1 for a convolution, and the window for a pool.
template <int Height, int Width = Height>
inline constexpr detail::option<detail::option_kind::stride, Height, Width> stride{};

/// `padding<All>`, `padding<H, W>` or `padding<Top, Left, Bottom, Right>`.
template <int... Sides>
inline constexpr detail::option<detail::option_kind::padding, Sides...> padding{};

/// Padding that gives `ceil(extent / stride)` windows. An odd cell goes last, or first.
inline constexpr detail::same_padding<detail::padding_mode::same_upper> same_upper{};
inline constexpr detail::same_padding<detail::padding_mode::same_lower> same_lower{};

/// The distance between the cells of a window.
template <int Height, int Width = Height>
inline constexpr detail::option<detail::option_kind::dilation, Height, Width> dilation{};

/// Splits a convolution's input and output channels into independent groups.
template <int Count>
inline constexpr detail::option<detail::option_kind::groups, Count> groups{};

/// Keeps a pool's last window where it overhangs, provided that it starts inside the image.
inline constexpr detail::option<detail::option_kind::ceil_mode> ceil_mode{};

/// Counts padding, though never an overhang, in an average's divisor.
inline constexpr detail::option<detail::option_kind::count_padding> count_padding{};

/// A negative axis counts from the last.
template <int Axis>
inline constexpr detail::option<detail::option_kind::axis, Axis> axis{};

/// Whether a reduced axis stays, with extent 1. By default it does.
template <bool Keep>
inline constexpr detail::option<detail::option_kind::keep_dims, Keep ? 1 : 0> keep_dims{};

/// Of equal maxima, `argmax` takes the last instead of the first.
inline constexpr detail::option<detail::option_kind::select_last_index> select_last_index{};

/// Gives each run of this many elements along the axis a scale and a zero point of its own.
template <int Size>
  requires(Size >= 1)
inline constexpr detail::option<detail::option_kind::block_size, Size> block_size{};

/// A bound of `range` that lies past the end of any axis. Its negation lies before the start.
inline constexpr int to_end = detail::endless_bound;

/// From `Begin` up to, but not including, `End`. Negative bounds count from the end.
template <int Begin, int End = to_end, int Step = 1>
inline constexpr detail::option<detail::option_kind::range, Begin, End, Step> range{};

/// In a `shape`: the operand's extent on the same axis, and the one extent that is left to work
/// out.
inline constexpr int keep = -2;
inline constexpr int infer = -1;

template <int... Extents>
inline constexpr detail::option<detail::option_kind::shape, Extents...> shape{};

/// For each axis of a result, the operand's axis that it is.
template <int... Axes>
inline constexpr detail::option<detail::option_kind::perm, Axes...> perm{};

}  // namespace loomtile::inline LOOMTILE_ISA
