// The operators of a stream. Padding before the signal becomes a history, and what would make or
// crop a trail is left out. See timeline.hpp.
#pragma once

#include <utility>

#include "loomtile/expr/tag.hpp"
#include "loomtile/ops/contraction/conv_transpose.hpp"
#include "loomtile/ops/reindexing/pad.hpp"
#include "loomtile/ops/reindexing/parts.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Its operand, after the `Length` elements that came before that. No kernel computes it: it is a
/// rolling buffer that lasts from run to run, and its operand is written straight into it.
/// Any second operand is a constant that those elements start as.
template <int Axis, index_t Length, int Arity>
struct history_op : op_base {
  static constexpr std::string_view name = "history";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = Arity;

  static constexpr void describe(message& text) { text.add({", ", Length, ", axis<", Axis, ">"}); }

  static constexpr tensor_type shape(message& /*why*/, tensor_type x, const auto&... /*padding*/) {
    if (x[Axis] != dyn) x.shape[Axis] += Length;
    return x;
  }
  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    if (place > 0) return;
    map.follow_all();
    map.offsets[Axis] = -Length;
    map.is_piece = true;
    map.indivisible = 1U << Axis;
  }
};

constexpr window_spec unpadded_along(window_spec window, int axis) {
  slide& own = axis == 2 ? window.rows : window.columns;
  own.before = own.after = 0;
  return window;
}

/// What `Op` becomes where time is `Axis` of an operand of `Rank` axes, and `Cropped` elements that
/// it cropped from the end are no longer there. This one is for windows.
template <class Op, int Axis, int Rank, index_t Cropped>
struct causal_form {
  using type = typename Op::template over<unpadded_along(Op::window, Axis), int{Op::groups}>;
};

template <int Along, int Begin, int End, int Axis, int Rank, index_t Cropped>
struct causal_form<slice_op<Along, Begin, End>, Axis, Rank, Cropped> {
  using type = slice_op<Along, Begin, End + Cropped == 0 ? to_end : int{End + Cropped}>;
};

template <transposed_axis Rows, transposed_axis Columns, int Groups, int Axis, int Rank,
          index_t Cropped>
struct causal_form<interleave_phases_op<Rows, Columns, Groups>, Axis, Rank, Cropped> {
  static constexpr transposed_axis uncropped(transposed_axis own, int axis) {
    return axis == Axis ? transposed_axis{{own.stride, own.stride}} : own;
  }
  using type = interleave_phases_op<uncropped(Rows, 2), uncropped(Columns, 3), Groups>;
};

template <border_kind Border, int Arity, int... Pads, int Axis, int Rank, index_t Cropped>
struct causal_form<pad_op<Border, Arity, Pads...>, Axis, Rank, Cropped> {
  static constexpr int count = sizeof...(Pads) / 2;

  /// Along time it only crops.
  static constexpr int amount(int place, int written) {
    if (place % count != Axis - (Rank - count)) return written;
    return static_cast<int>(min_of(written + (place < count ? 0 : Cropped), 0));
  }
  template <int... Place>
  static auto op_with(std::integer_sequence<int, Place...> /*places*/) {
    return std::conditional_t<((amount(Place, Pads) == 0) && ...), identity,
                              pad_op<Border, Arity, amount(Place, Pads)...>>{};
  }
  using type = decltype(op_with(std::make_integer_sequence<int, sizeof...(Pads)>{}));
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
