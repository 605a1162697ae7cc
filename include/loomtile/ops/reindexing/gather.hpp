#pragma once

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// An index that may count from the end. The result is negative if it is out of range.
LOOMTILE_HOST_DEVICE constexpr index_t counted_from_start(index_t index, index_t extent) {
  return index < 0 ? index + extent : index < extent ? index : -1;
}

template <int Axis>
struct gather_op : op_base {
  static constexpr std::string_view name = "gather";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 2;

  static constexpr void describe(message& text) { describe_list(text, "axis", {Axis}); }

  static constexpr tensor_type shape(message& why, const tensor_type& x,
                                     const tensor_type& indices) {
    if (!check_axis(why, Axis, x)) return {};
    if (is_floating(indices.element) || indices.element == dtype::boolean) {
      return refuse(why, {"the indices are ", indices.element, indices.shape,
                          ". They must be integers, and come after the data"});
    }
    if (x.rank() - 1 + indices.rank() > max_rank) {
      return refuse(why, {"the result for the input ", x.shape, " and the indices ", indices.shape,
                          " would have over ", max_rank, " axes"});
    }
    if (x[Axis] == 0 && element_count(indices.shape) > 0)
      return refuse(why, {"axis ", Axis, " of the input ", x.shape, " is empty"});
    extents result;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (axis != Axis) result.push_back(x[axis]);
      for (int own = 0; axis == Axis && own < indices.rank(); ++own) result.push_back(indices[own]);
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    const int rank = operands[1].rank();
    if (place == 1) return map.follow(0, rank, Axis);
    map.follow(0, Axis, 0);
    map.is_moved = true;
    map.read_any(Axis);
    map.follow(Axis + 1, map.operand.rank(), Axis + rank);
  }

  LOOMTILE_HOST_DEVICE static fault fault_in(const position& index, const auto& x,
                                             const auto& indices) {
    return chosen(index, x, indices) < 0 ? fault::index_out_of_range : fault::none;
  }

  template <class X, class Indices>
  LOOMTILE_HOST_DEVICE static auto at(const position& index, const X& x, const Indices& indices) {
    position source;
    for (int axis = 0; axis < X::rank; ++axis) {
      source[axis] = axis == Axis ? max_of(chosen(index, x, indices), 0)
                                  : index[axis < Axis ? axis : axis + Indices::rank - 1];
    }
    return x[source];
  }

  /// Negative if it is out of range.
  template <class Indices>
  LOOMTILE_HOST_DEVICE static index_t chosen(const position& index, const auto& x,
                                             const Indices& indices) {
    position own;
    for (int axis = 0; axis < Indices::rank; ++axis) own[axis] = index[Axis + axis];
    return counted_from_start(static_cast<index_t>(+indices[own]), x.extent(Axis));
  }
};

struct gather_signature {
  static constexpr std::string_view name = "gather";
  static constexpr std::string_view usage = "x | gather(indices, axis<0>)";
  static constexpr int arity = 2;
  static constexpr option_kinds accepted{option_kind::axis};
  template <options Options, class X, class Indices>
  using op = gather_op<Options.axis_or(0, type_of<X>.rank())>;
};

}  // namespace detail

/// `x | gather(indices)`
/// Picks from axis 0, or `axis<N>`, by integer indices, whose axes take its place. A negative index
/// counts from the end, and one out of range throws.
inline constexpr detail::operator_function<detail::gather_signature> gather{};

}  // namespace loomtile::inline LOOMTILE_ISA
