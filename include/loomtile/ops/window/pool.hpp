#pragma once

#include <cmath>
#include <limits>

#include "loomtile/core/scalar.hpp"
#include "loomtile/core/wide.hpp"
#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// A reducer combines the values in a pool's window. `init` also stands for padding, so combining
/// it must change nothing.
struct maximum_reducer {
  static constexpr std::string_view name = "max_pool2d";
  static constexpr std::string_view usage = "x | max_pool2d(window<N>, options...)";
  static constexpr bool float_only = false;
  static constexpr bool uses_count = false;
  static constexpr option_kinds accepted{option_kind::window, option_kind::stride,
                                         option_kind::padding, option_kind::dilation,
                                         option_kind::ceil_mode};

  template <class T>
  static constexpr T init =
      std::numeric_limits<T>::has_infinity ? static_cast<T>(finite_if_assumed(-HUGE_VALF))
                                           : std::numeric_limits<T>::lowest();
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V combine(V best, V value) {
    return maximum(best, value);
  }
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V finish(V best, V /*count*/) {
    return best;
  }
};

struct mean_reducer {
  static constexpr std::string_view name = "avg_pool2d";
  static constexpr std::string_view usage = "x | avg_pool2d(window<N>, options...)";
  static constexpr bool float_only = true;
  static constexpr bool uses_count = true;
  static constexpr option_kinds accepted{option_kind::window,    option_kind::stride,
                                         option_kind::padding,   option_kind::dilation,
                                         option_kind::ceil_mode, option_kind::count_padding};

  template <class T>
  static constexpr T init = 0;
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V combine(V sum, V value) {
    return sum + value;
  }
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V finish(V sum, V count) {
    return quotient(sum, count);
  }
};

template <class Reducer, window_spec Window, bool CountPadding>
struct pool2d_op : op_base, Reducer {
  static constexpr op_kind kind = op_kind::windowed;
  static constexpr int arity = 1;
  static constexpr pattern form = pattern::pooling;
  static constexpr bool keeps_order = std::is_same_v<Reducer, maximum_reducer>;
  static constexpr bool skips_padding = Reducer::uses_count && !CountPadding;
  static constexpr window_spec window = Window;
  using reducer = Reducer;
  /// Whether `counted` is always the size of the window.
  static constexpr bool counts_whole_windows =
      !Window.ceil && (CountPadding || (!Window.pads_to_same() && Window.rows.before == 0 &&
                                        Window.rows.after == 0 && Window.columns.before == 0 &&
                                        Window.columns.after == 0));
  template <window_spec Other, int /*Groups*/>
  using over = pool2d_op<Reducer, Other, CountPadding>;

  static constexpr void describe(message& text) {
    text.add({", window<", Window.rows.size, ", ", Window.columns.size, ">"});
    Window.describe(text);
    if (CountPadding) text.add({", count_padding"});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (Window.rows.size == 0) return refuse(why, {"it needs a window, such as window<2>"});
    if (!check_image(why, x) || !check_numeric(why, x)) return {};
    if (Reducer::float_only && !check_float(why, "input", x)) return {};
    for (const slide& axis : {Window.rows, Window.columns}) {
      if (axis.before < axis.reach() && axis.after < axis.reach()) continue;
      return refuse(why, {"a window of ", Window.rows.reach(), "x", Window.columns.reach(),
                          " over the input ", x.shape,
                          " would hold only padding. Make the padding smaller than the window"});
    }
    return slide_over(why, Window, x, x[1]);
  }

  /// How many of a window's taps along one axis count toward the divisor in `finish`.
  LOOMTILE_HOST_DEVICE static constexpr index_t counted(const placed_slide& axis,
                                                        index_t window_index) {
    const index_t low = CountPadding ? -axis.before : 0;
    const index_t high = axis.extent + (CountPadding ? axis.after : 0);
    index_t count = 0;
    for (index_t tap = 0; tap < axis.size; ++tap) {
      const index_t input = axis.input_at(window_index, tap);
      count += input >= low && input < high ? 1 : 0;
    }
    return count;
  }

  /// `x` is the operand's elements, or anything else with their `extent` and call operator. A mean
  /// is summed in its `sum_type`.
  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(const position& index, const X& x) {
    using T = std::remove_const_t<typename X::value_type>;
    constexpr window_spec own = Window;
    const placed_slide rows = own.over_rows(x.extent(2));
    const placed_slide columns = own.over_columns(x.extent(3));
    using wide =
        std::conditional_t<Reducer::uses_count,
                           sum_type<X, index_t{Window.rows.size} * Window.columns.size>, T>;
    wide reduced = Reducer::template init<T>;
    for (index_t i = 0; i < rows.size; ++i) {
      for (index_t j = 0; j < columns.size; ++j) {
        const index_t row = rows.input_at(index[2], i);
        const index_t column = columns.input_at(index[3], j);
        if (!rows.inside(row) || !columns.inside(column)) continue;
        reduced = Reducer::combine(reduced, static_cast<wide>(x(index[0], index[1], row, column)));
      }
    }
    return static_cast<T>(Reducer::finish(
        reduced, static_cast<wide>(counted(rows, index[2]) * counted(columns, index[3]))));
  }
};

template <class Reducer>
struct pool2d_signature {
  static constexpr std::string_view name = Reducer::name;
  static constexpr std::string_view usage = Reducer::usage;
  static constexpr int arity = 1;
  static constexpr option_kinds accepted = Reducer::accepted;

  static constexpr window_spec with_defaults(options given) {
    window_spec& window = given.window;
    if (!given.given.has(option_kind::stride)) {
      window.rows.stride = window.rows.size;
      window.columns.stride = window.columns.size;
    }
    if (!given.given.has(option_kind::window)) window.rows.size = 0;
    return window;
  }

  template <options Options, class...>
  using op =
      pool2d_op<Reducer, with_defaults(Options), Options.given.has(option_kind::count_padding)>;
};

}  // namespace detail

/// `x | max_pool2d(window<2>, options...)`
/// The largest value in each window, or NaN if it holds one. Padding takes no part.
/// Options: `stride`, `padding`, `dilation`, `ceil_mode`.
inline constexpr detail::operator_function<detail::pool2d_signature<detail::maximum_reducer>>
    max_pool2d{};

/// `x | avg_pool2d(window<2>, options...)`
/// The mean of each window. Padding counts only with `count_padding`.
/// Options: `stride`, `padding`, `dilation`, `ceil_mode`, `count_padding`.
inline constexpr detail::operator_function<detail::pool2d_signature<detail::mean_reducer>>
    avg_pool2d{};

}  // namespace loomtile::inline LOOMTILE_ISA
