// A transposed convolution is a plain one with a filter for each phase of the stride, whose results
// are then interleaved. So it runs on the tuned cores.
#pragma once

#include "loomtile/ops/contraction/conv.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// One axis of a transposed convolution.
struct transposed_axis : slide {
  /// The size of each phase's filter.
  LOOMTILE_HOST_DEVICE constexpr int taps() const {
    return static_cast<int>(ceil_div(reach(), stride));
  }
  constexpr index_t outputs(index_t inputs) const {
    return inputs == dyn ? dyn : inputs == 0 ? 0 : max_of(span(inputs) + extra - before - after, 0);
  }
  /// The index of the original weight at this tap of this phase's filter, or -1 if the tap is zero.
  LOOMTILE_HOST_DEVICE constexpr index_t weight_at(index_t phase, index_t tap) const {
    const index_t place = phase + (taps() - 1 - tap) * stride;
    return place < reach() && place % dilation == 0 ? place / dilation : -1;
  }
  constexpr slide of_phases() const { return {taps(), 1, 1, taps() - 1, taps() - 1}; }
  /// Whether the result has every output of every phase, and no more.
  constexpr bool keeps_all_phases() const {
    return before == 0 && after == extra && reach() == stride;
  }

  int extra = 0;  ///< the output padding
};

template <transposed_axis Rows, transposed_axis Columns, int Groups>
struct transposed_part : op_base {
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;
  static constexpr int phases = Rows.stride * Columns.stride;

  static constexpr void describe(message& text) {
    describe_list(text, "window", {Rows.size, Columns.size});
    window_spec{Rows, Columns}.describe(text);
    if (Rows.extra != 0 || Columns.extra != 0)
      describe_list(text, "output_padding", {Rows.extra, Columns.extra});
    if (Groups != 1) describe_list(text, "groups", {Groups});
  }
};

template <transposed_axis Rows, transposed_axis Columns, int Groups>
struct phase_filters_op : transposed_part<Rows, Columns, Groups> {
  static constexpr std::string_view name = "phase_filters";

  static constexpr tensor_type shape(message& /*why*/, const tensor_type& w) {
    return {w.element,
            {w[1] * Groups * phase_filters_op::phases, w[0] / Groups, Rows.taps(), Columns.taps()}};
  }
  LOOMTILE_HOST_DEVICE static float at(const position& index, const auto& w) {
    constexpr transposed_axis rows = Rows;
    constexpr transposed_axis columns = Columns;
    const index_t output = index[0] / phase_filters_op::phases;
    const index_t row = rows.weight_at(index[0] / columns.stride % rows.stride, index[2]);
    const index_t column = columns.weight_at(index[0] % columns.stride, index[3]);
    if (row < 0 || column < 0) return 0;
    return w(output / w.extent(1) * (w.extent(0) / Groups) + index[1], output % w.extent(1), row,
             column);
  }
};

/// Each channel's phases are adjacent in the operand, or with `ByPhase` each phase's channels.
template <transposed_axis Rows, transposed_axis Columns, int Groups, bool ByPhase = false>
struct interleave_phases_op : transposed_part<Rows, Columns, Groups> {
  static constexpr std::string_view name = "interleave_phases";

  static constexpr tensor_type shape(message& why, const tensor_type& sums) {
    const auto outputs = [](const transposed_axis& axis, index_t extent) {
      return axis.outputs(extent == dyn ? dyn : extent - axis.taps() + 1);
    };
    const extents result{sums[0], sums[1] / interleave_phases_op::phases, outputs(Rows, sums[2]),
                         outputs(Columns, sums[3])};
    if (result[2] == 0 || result[3] == 0)
      return refuse(why, {"the padding of a transposed convolution leaves only ", result,
                          ". Use less, or a larger input"});
    return {sums.element, result};
  }
  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    const index_t phase_stride = ByPhase ? map.result[1] : 1;
    map.add({0, 0});
    map.add({1, 1, ByPhase ? 1 : interleave_phases_op::phases});
    for (const int axis : {2, 3}) {
      const transposed_axis own = axis == 2 ? Rows : Columns;
      map.add({axis, axis, 1, own.stride, 0, own.before});
      map.add(
          {1, axis, (axis == 2 ? Columns.stride : 1) * phase_stride, 1, own.stride, own.before});
    }
    map.is_moved = true;
    map.is_permutation = Rows.keeps_all_phases() && Columns.keeps_all_phases();
    map.indivisible = ~1U;
  }

  LOOMTILE_HOST_DEVICE static float at(const position& index, const auto& sums) {
    constexpr transposed_axis rows = Rows;
    constexpr transposed_axis columns = Columns;
    const index_t row = index[2] + rows.before;
    const index_t column = index[3] + columns.before;
    if (row / rows.stride >= sums.extent(2) || column / columns.stride >= sums.extent(3)) return 0;
    constexpr index_t phases = interleave_phases_op::phases;
    const index_t phase = row % rows.stride * columns.stride + column % columns.stride;
    return sums(index[0],
                ByPhase ? phase * (sums.extent(1) / phases) + index[1] : index[1] * phases + phase,
                row / rows.stride, column / columns.stride);
  }
};

/// Stands for the call until `lowering` replaces it. Its shape rule only checks the operands.
template <transposed_axis Rows, transposed_axis Columns, int Groups>
struct conv_transpose_call {
  static constexpr std::string_view name = "conv_transpose2d";

  static constexpr tensor_type shape(message& why, const tensor_type& x, const tensor_type& w) {
    if (!check_image(why, x) || !check_float(why, "input", x) || !check_float(why, "weights", w))
      return {};
    if (w.rank() != 4 || w.dyn_axes != 0 || element_count(w.shape) == 0 || w[0] != x[1] ||
        Groups < 1 || w[0] % Groups != 0) {
      return refuse(why, {"the weights ", w.shape, " must have four static, positive extents: the ",
                          x[1], " channels of the input ", x.shape,
                          ", which the groups divide, a group's outputs, height and width"});
    }
    return x;
  }
};

template <transposed_axis Rows, transposed_axis Columns, int Groups, class X, class W>
  requires fits<conv_transpose_call<Rows, Columns, Groups>, X, W>
struct lowering<conv_transpose_call<Rows, Columns, Groups>, X, W> {
  using each_phase = conv2d_op<window_spec{Rows.of_phases(), Columns.of_phases()}, Groups>;
  using type = applied<interleave_phases_op<Rows, Columns, Groups>,
                       applied<each_phase, X, applied<phase_filters_op<Rows, Columns, Groups>, W>>>;
};

struct conv_transpose2d_signature {
  static constexpr std::string_view name = "conv_transpose2d";
  static constexpr std::string_view usage = "x | conv_transpose2d(weights, options...)";
  static constexpr int arity = 2;
  static constexpr option_kinds accepted{option_kind::stride, option_kind::padding,
                                         option_kind::dilation, option_kind::groups,
                                         option_kind::output_padding};

  /// With `same_upper` or `same_lower`, there are `stride` outputs for each input.
  static constexpr transposed_axis along(int axis, const options& given, const tensor_type& w) {
    const window_spec window = sized_by(given.window, w);
    transposed_axis own{axis == 0 ? window.rows : window.columns, given.pairs[axis]};
    if (!window.pads_to_same()) return own;
    const auto total = static_cast<int>(own.reach()) + own.extra - own.stride;
    own.before = total < 0                                 ? 0
                 : window.mode == padding_mode::same_upper ? total / 2
                                                           : total - total / 2;
    own.after = total - own.before;
    return own;
  }
  template <options Options, class X, class W>
  using op = conv_transpose_call<along(0, Options, type_of<W>), along(1, Options, type_of<W>),
                                 Options.groups>;
};

}  // namespace detail

/// `x | conv_transpose2d(weights, options...)`
/// The transpose of `conv2d`, with C, O / groups, H, W weights. Padding is taken off the result.
/// Options: `stride`, `padding`, `dilation`, `groups`, `output_padding`.
inline constexpr detail::operator_function<detail::conv_transpose2d_signature> conv_transpose2d{};

}  // namespace loomtile::inline LOOMTILE_ISA
