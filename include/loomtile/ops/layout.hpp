// Operators that only re-index. The planner turns them into strides wherever it can.
#pragma once

#include "loomtile/ops/checks.hpp"
#include "loomtile/ops/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Axis `i` of the operand becomes axis `Destination[i]` of the result.
template <int... Destination>
struct permutation_op : op_base {
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;
  static constexpr axis_map axes{{Destination...}, true};

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (x.rank() != sizeof...(Destination)) {
      return refuse(why, {"the input ", x.shape, " must have ", sizeof...(Destination),
                          " axes. Declare the missing ones with extent 1"});
    }
    extents result = x.shape;
    for (int axis = 0; axis < x.rank(); ++axis) result[axes.result_axis[axis]] = x[axis];
    return {x.element, result};
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x) {
    return x(index[Destination]...);
  }
};

struct from_nhwc_op : permutation_op<0, 2, 3, 1> {
  static constexpr std::string_view name = "from_nhwc";
  static constexpr std::string_view usage = "x | from_nhwc()";
};

struct to_nhwc_op : permutation_op<0, 3, 1, 2> {
  static constexpr std::string_view name = "to_nhwc";
  static constexpr std::string_view usage = "x | to_nhwc()";
};

template <int Axis>
struct flatten_op : op_base {
  static constexpr std::string_view name = "flatten";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;
  static constexpr axis_map axes = [] {
    axis_map map;
    for (int axis = 0; axis < max_rank; ++axis) map.result_axis[axis] = axis < Axis ? 0 : 1;
    return map;
  }();

  static constexpr void describe(message& text) {
    if (Axis != 1) text.add({", axis<", Axis, ">"});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (Axis != x.rank() && !check_axis(why, Axis, x)) return {};
    extents parts[2];
    for (int axis = 0; axis < x.rank(); ++axis) parts[axes.result_axis[axis]].push_back(x[axis]);
    return {x.element, {element_count(parts[0]), element_count(parts[1])}};
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(position index, const X& x) {
    position source;
    for (int axis = X::rank - 1; axis >= 0; --axis) {
      index_t& merged = index[axis < Axis ? 0 : 1];
      source[axis] = merged % x.extent(axis);
      merged /= x.extent(axis);
    }
    return x[source];
  }
};

struct flatten_signature {
  static constexpr std::string_view name = "flatten";
  static constexpr std::string_view usage = "x | flatten()";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis};
  template <options Options, class X>
  using op = flatten_op<Options.axis_or(1, type_of<X>.rank())>;
};

}  // namespace detail

/// Sees N, H, W, C data as N, C, H, W.
inline constexpr detail::plain_function<detail::from_nhwc_op> from_nhwc{};

/// Sees N, C, H, W data as N, H, W, C.
inline constexpr detail::plain_function<detail::to_nhwc_op> to_nhwc{};

/// A matrix: the axes before axis 1, or `axis<N>`, make its rows, and the others its columns.
inline constexpr detail::operator_function<detail::flatten_signature> flatten{};

}  // namespace loomtile::inline LOOMTILE_ISA
