#pragma once

#include "loomtile/ops/reindexing/gather.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <int Axis>
struct gather_elements_op : op_base {
  static constexpr std::string_view name = "gather_elements";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 2;

  static constexpr void describe(message& text) { describe_list(text, "axis", {Axis}); }

  static constexpr tensor_type shape(message& why, const tensor_type& x,
                                     const tensor_type& indices) {
    if (!check_axis(why, Axis, x)) return {};
    bool does_fit = indices.rank() == x.rank() && !is_floating(indices.element) &&
                    indices.element != dtype::boolean;
    for (int axis = 0; does_fit && axis < x.rank(); ++axis)
      does_fit = axis == Axis || x[axis] == dyn || indices[axis] <= x[axis];
    if (!does_fit) {
      return refuse(why, {"the indices are ", indices.element, indices.shape,
                          ". They must be integers with the rank of the input ", x.shape,
                          ", and no longer than it but along axis ", Axis});
    }
    if (x[Axis] == 0 && element_count(indices.shape) > 0)
      return refuse(why, {"axis ", Axis, " of the input ", x.shape, " is empty"});
    return {x.element, indices.shape};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    for (int axis = 0; axis < map.operand.rank(); ++axis) {
      // The input may be longer than the result, in any run if it is `dyn`.
      const bool is_whole = !operands[0].is_dyn(axis) && map.operand[axis] == map.result[axis];
      const bool follows = place == 1 || (axis != Axis && is_whole);
      follows ? map.add({axis, axis}) : map.read_any(axis);
      if (!follows && axis != Axis) map.indivisible |= 1U << axis;
    }
  }

  LOOMTILE_HOST_DEVICE static fault fault_in(const position& index, const auto& x,
                                             const auto& indices) {
    return chosen(index, x, indices) < 0 ? fault::index_out_of_range : fault::none;
  }

  LOOMTILE_HOST_DEVICE static auto at(position index, const auto& x, const auto& indices) {
    index[Axis] = max_of(chosen(index, x, indices), 0);
    return x[index];
  }

  /// Negative if it is out of range.
  LOOMTILE_HOST_DEVICE static index_t chosen(const position& index, const auto& x,
                                             const auto& indices) {
    return counted_from_start(static_cast<index_t>(+indices[index]), x.extent(Axis));
  }
};

struct gather_elements_signature {
  static constexpr std::string_view name = "gather_elements";
  static constexpr std::string_view usage = "x | gather_elements(indices, axis<1>)";
  static constexpr int arity = 2;
  static constexpr option_kinds accepted{option_kind::axis};
  template <options Options, class X, class Indices>
  using op = gather_elements_op<Options.axis_or(0, type_of<X>.rank())>;
};

}  // namespace detail

/// `x | gather_elements(indices)`
/// For each index, the element at the same place but along axis 0, or `axis<N>`, where the index
/// says. A negative one counts from the end, and one out of range throws.
inline constexpr detail::operator_function<detail::gather_elements_signature> gather_elements{};

}  // namespace loomtile::inline LOOMTILE_ISA
