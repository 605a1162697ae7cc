// Reshapes that touch only some adjacent axes, for compositions. Unlike a `reshape`, they know that
// every other axis stays as it is, even if it is `dyn` and moves to another place.
#pragma once

#include "loomtile/expr/reshape_access.hpp"
#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/options.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The axes from `First` to before `End` become one.
template <int First, int End>
struct merge_axes_op : op_base {
  static constexpr std::string_view name = "merge_axes";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;

  static constexpr void describe(message& text) { describe_list(text, "range", {First, End}); }

  static constexpr tensor_type shape(message& /*why*/, const tensor_type& x) {
    extents merged;
    for (int axis = First; axis < End; ++axis) merged.push_back(x[axis]);
    extents result;
    for (int axis = 0; axis < x.rank(); axis = axis == First ? End : axis + 1)
      result.push_back(axis == First ? element_count(merged) : x[axis]);
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    map.follow(0, First, 0);
    merge_axes(map, First, End, First);
    map.follow(End, map.operand.rank(), First + 1);
    map.is_in_order = true;
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(position index, const X& x) {
    position source = index;
    for (int axis = End; axis < X::rank; ++axis) source[axis] = index[axis - (End - First - 1)];
    for (int axis = End - 1; axis >= First; index[First] /= x.extent(axis--))
      source[axis] = index[First] % x.extent(axis);
    return x[source];
  }
};

/// `Axis` becomes several axes. The first has what the static extents `Inner` of the others leave.
template <int Axis, int... Inner>
struct split_axis_op : op_base {
  static constexpr std::string_view name = "split_axis";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;
  static constexpr int added = sizeof...(Inner);
  static constexpr index_t inner_count = (index_t{1} * ... * Inner);

  static constexpr void describe(message& text) {
    describe_list(text, "axis", {Axis});
    describe_list(text, "shape", {infer, Inner...});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (x[Axis] != dyn && x[Axis] % inner_count != 0)
      return refuse(why, {"axis ", Axis, " of ", x.shape, " is no multiple of ", inner_count});
    extents result;
    for (int axis = 0; axis < x.rank(); ++axis) {
      result.push_back(axis != Axis || x[axis] == dyn ? x[axis] : x[axis] / inner_count);
      if (axis == Axis) (result.push_back(Inner), ...);
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    map.follow(0, Axis, 0);
    index_t scale = 1;
    for (int axis = Axis + added; axis >= Axis; --axis) {
      if (map.result[axis] != 1) map.add({Axis, axis, scale});
      scale *= map.result[axis];
    }
    map.follow(Axis + 1, map.operand.rank(), Axis + added + 1);
    map.is_in_order = true;
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(const position& index, const X& x) {
    position source = index;
    [[maybe_unused]] int next = Axis;
    ((source[Axis] = source[Axis] * Inner + index[++next]), ...);
    for (int axis = Axis + 1; axis < X::rank; ++axis) source[axis] = index[axis + added];
    return x[source];
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
