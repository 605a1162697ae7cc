// Gathers and checks the options of one call.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/known.hpp"
#include "loomtile/core/message.hpp"
#include "loomtile/expr/apply.hpp"
#include "loomtile/expr/number.hpp"
#include "loomtile/expr/window.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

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
  output_padding,
  epsilon,
  tanh_approximation,
  pixel_shuffle_order,
  border,
  interpolation,
  coordinates,
  rounding,
  pad_sides,
  scale_by,
  pads,
  range,
  shape,
  perm,
  axes,
  exclusive,
  in_reverse,
  select_smallest,
  causal,
  linear_before_reset
};

inline constexpr std::string_view option_names[] = {"window",
                                                    "stride",
                                                    "padding",
                                                    "dilation",
                                                    "groups",
                                                    "ceil_mode",
                                                    "count_padding",
                                                    "axis",
                                                    "keep_dims",
                                                    "select_last_index",
                                                    "block_size",
                                                    "output_padding",
                                                    "epsilon",
                                                    "tanh_approximation",
                                                    "pixel_shuffle_order",
                                                    "border",
                                                    "interpolation",
                                                    "coordinates",
                                                    "rounding",
                                                    "pad_sides",
                                                    "scale_by",
                                                    "pads",
                                                    "range",
                                                    "shape",
                                                    "perm",
                                                    "axes",
                                                    "exclusive",
                                                    "in_reverse",
                                                    "select_smallest",
                                                    "causal",
                                                    "linear_before_reset"};
static_assert(std::size(option_names) ==
                      static_cast<std::size_t>(option_kind::linear_before_reset) + 1 &&
                  std::size(option_names) <= 32,
              "each kind needs a name, and a bit of `option_kinds`");

enum class coordinates_kind : std::uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn
};
constexpr std::string_view name_of(coordinates_kind kind) {
  constexpr std::string_view names[] = {"half_pixel",         "half_pixel_symmetric",
                                        "pytorch_half_pixel", "align_corners",
                                        "asymmetric",         "tf_half_pixel_for_nn"};
  return names[static_cast<int>(kind)];
}
enum class interpolation_kind : std::uint8_t { nearest, linear, cubic, catmull_rom };
enum class rounding_kind : std::uint8_t { prefer_floor, prefer_ceil, floor, ceil };

/// A set of kinds of option.
struct option_kinds {
  constexpr option_kinds() = default;
  explicit constexpr option_kinds(std::same_as<option_kind> auto... kinds) { (add(kinds), ...); }
  constexpr void add(option_kind kind) { bits |= 1U << static_cast<unsigned>(kind); }
  constexpr bool has(option_kind kind) const { return (bits & option_kinds(kind).bits) != 0; }
  /// The same kinds, for a window over three axes.
  constexpr option_kinds with_depth() const {
    option_kinds kinds = *this;
    kinds.has_depth = true;
    return kinds;
  }
  unsigned bits = 0;
  bool has_depth = false;
};

template <option_kind Kind, int... Values>
struct option {};

/// An option that was given `dyn`. The call that gets it says so.
template <option_kind Kind>
struct dyn_option {};

/// The options of one call.
struct options {
  option_kinds given;
  window_spec window;
  slide depth;  ///< the window's first axis, if it has three
  int groups = 1;
  int axis = 0;
  int block_size = 0;
  bool keep_dims = true;
  int list[max_rank]{};  ///< a range, a shape, a permutation, axes, or a border's value
  int list_size = 0;
  int pairs[2 *
            max_rank]{};  ///< pads, an output padding, or floats as mantissas and then exponents
  int pair_count = 0;
  int modes[5]{};  ///< from `border` to `pad_sides`

  constexpr int mode(option_kind kind) const {
    return modes[static_cast<int>(kind) - static_cast<int>(option_kind::border)];
  }

  /// A bit for each of `axis<N>` or `axes<...>`, or `fallback`. All bits where one is out of range
  /// or repeated.
  constexpr unsigned axes_or(unsigned fallback, int rank) const {
    const bool has_axis = given.has(option_kind::axis);
    if (!has_axis && !given.has(option_kind::axes)) return fallback;
    unsigned bits = 0;
    for (int i = has_axis ? -1 : 0; i < list_size; ++i) {
      const int written = i < 0 ? axis : list[i];
      if (written < -rank || written >= rank) return ~0U;
      const unsigned bit = 1U << (written < 0 ? written + rank : written);
      if ((bits & bit) != 0) return ~0U;
      bits |= bit;
    }
    return bits;
  }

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
template <option_kind Kind>
inline constexpr bool is_option<dyn_option<Kind>> = true;
template <padding_mode Mode>
inline constexpr bool is_option<same_padding<Mode>> = true;

/// Stands for an argument that is not an option.
struct no_option {};

/// Gathers one call's options, and says in `why` what is wrong with the first that is.
struct option_reader {
  /// Keeps a dilated window's reach, and its padding, within an `int`.
  static constexpr int largest_value = 1 << 15;

  constexpr void read(no_option /*operand*/) {}

  template <padding_mode Mode>
  constexpr void read(same_padding<Mode> /*option*/) {
    admit(option_kind::padding);
    result.window.mode = Mode;
  }

  template <option_kind Kind>
  constexpr void read(dyn_option<Kind> /*option*/) {
    admit(Kind);
    if (!why.empty()) return;
    why.add({name_of(Kind), needs_a_number,
             Kind == option_kind::range ? ". For the rest of an axis, write to_end" : ""});
  }

  template <option_kind Kind, int... Values>
  constexpr void read(option<Kind, Values...> /*option*/) {
    admit(Kind);
    constexpr int count = sizeof...(Values);
    const int values[] = {Values..., 0};
    const auto value = [&](int place) { return values[place % max_of(count, 1)]; };

    if constexpr (Kind <= option_kind::dilation) read_window(Kind, values, count);
    if constexpr (Kind == option_kind::groups) result.groups = value(0);
    if constexpr (Kind == option_kind::ceil_mode) result.window.ceil = true;
    if constexpr (Kind == option_kind::block_size) result.block_size = value(0);
    if constexpr (Kind == option_kind::axis) result.axis = value(0);
    if constexpr (Kind == option_kind::keep_dims) result.keep_dims = value(0) != 0;
    if constexpr (Kind >= option_kind::border && Kind <= option_kind::pad_sides) {
      result.modes[static_cast<int>(Kind) - static_cast<int>(option_kind::border)] = value(0);
      for (int i = 1; i < count; ++i) result.list[i - 1] = value(i), result.list_size = i;
    }
    if constexpr (Kind == option_kind::output_padding || Kind == option_kind::epsilon ||
                  Kind == option_kind::scale_by || Kind == option_kind::pads) {
      if (why.empty() && (count % 2 != 0 || count > 2 * max_rank))
        why.add({name_of(Kind), " has too many values, or lacks one"});
      result.pair_count = count / 2 < max_rank ? count / 2 : max_rank;
      for (int i = 0; i < 2 * result.pair_count; ++i) result.pairs[i] = value(i);
    }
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

  /// A window's size, stride, padding or dilation. Too few values are repeated.
  constexpr void read_window(option_kind kind, const int* values, int count) {
    const bool is_padding = kind == option_kind::padding;
    const int axes = accepted.has_depth ? 3 : 2;
    const int lowest = is_padding ? 0 : 1;
    if (!is_padding && count == 2 && values[0] == values[1]) count = 1;  // as `window<K>` gives
    for (int i = 0; i < count && why.empty(); ++i) {
      if (values[i] < lowest || values[i] > largest_value)
        why.add({name_of(kind), " must be from ", lowest, " to ", largest_value});
    }
    if (why.empty() && count != 1 && count != axes && (!is_padding || count != 2 * axes)) {
      why.add({"write ", name_of(kind), is_padding ? "<All>, " : "<All> or ", name_of(kind),
               axes == 2 ? "<H, W>" : "<D, H, W>"});
      if (is_padding)
        why.add({" or padding<", axes == 2 ? "Top, Left, Bottom, Right>"
                                           : "Front, Top, Left, Back, Bottom, Right>"});
    }
    if (!why.empty()) return;
    slide* const slides[] = {&result.depth, &result.window.rows, &result.window.columns};
    int slide::*const members[] = {&slide::size, &slide::stride, &slide::before, &slide::dilation};
    for (int axis = 0; axis < axes; ++axis) {
      slide& own = *slides[axis + 3 - axes];
      own.*members[static_cast<int>(kind)] = values[axis % count];
      if (is_padding) own.after = values[(axis + axes) % count];
    }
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

template <option_kind Kind, known... Values>
using integer_option =
    std::conditional_t<(Values.is_dyn || ...), dyn_option<Kind>, option<Kind, Values.value...>>;

template <option_kind Kind, number... Values>
using float_option =
    std::conditional_t<(Values.is_dyn() || ...), dyn_option<Kind>,
                       option<Kind, static_cast<int>(Values.mantissa)..., Values.exponent...>>;

template <option_kind Kind, auto Mode>
using mode_option = option<Kind, static_cast<int>(Mode)>;

/// `Op` of the values in a range, a shape or a permutation.
template <template <int...> class Op, options Options>
struct with_list {
  using type =
      decltype(spread_list<Op, Options>(std::make_integer_sequence<int, Options.list_size>{}));
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
