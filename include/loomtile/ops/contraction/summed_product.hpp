// `reduce_sum(a * b)` as one operator. Only the planner makes it.
#pragma once

#include "loomtile/ops/elementwise/arithmetic.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `Axis` is one of the product's, and both operands have all of it.
template <int Axis, bool KeepDims>
struct summed_product_op : op_base {
  static constexpr std::string_view name = "summed_product";
  static constexpr op_kind kind = op_kind::reducing;
  static constexpr int arity = 2;
  static constexpr bool contracts = true;

  static constexpr void describe(message& text) {
    describe_list(text, "axis", {Axis});
    if (!KeepDims) text.add({", keep_dims<false>"});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& a, const tensor_type& b) {
    const tensor_type product = broadcast_shapes(why, a, b);
    extents result;
    for (int axis = 0; axis < product.rank(); ++axis) {
      if (axis != Axis || KeepDims) result.push_back(axis == Axis ? 1 : product[axis]);
    }
    return {dtype::f32, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    const int first = map.result.rank() + (KeepDims ? 0 : 1) - map.operand.rank();
    for (int axis = 0; axis < map.operand.rank(); ++axis) {
      if (first + axis == Axis) {
        map.reduce(axis, map.operand[axis]);
      } else if (!operands[place].broadcasts(axis)) {
        map.add({axis, in_result(first + axis)});
      }
    }
  }

  template <class A, class B>
  LOOMTILE_HOST_DEVICE static float at(const position& index, const A& a, const B& b) {
    constexpr int rank = A::rank > B::rank ? A::rank : B::rank;
    position in_a = in_operand<rank>(index, a);
    position in_b = in_operand<rank>(index, b);
    double sum = 0;
    for (index_t k = 0; k < a.extent(Axis - (rank - A::rank)); ++k) {
      in_a[Axis - (rank - A::rank)] = in_b[Axis - (rank - B::rank)] = k;
      sum += double{a[in_a]} * double{b[in_b]};
    }
    return static_cast<float>(sum);
  }

 private:
  LOOMTILE_HOST_DEVICE static constexpr int in_result(int axis) {
    return axis > Axis && !KeepDims ? axis - 1 : axis;
  }

  template <int Rank, class X>
  LOOMTILE_HOST_DEVICE static position in_operand(const position& index, const X& x) {
    position own;
    for (int axis = 0; axis < X::rank; ++axis)
      own[axis] = x.extent(axis) == 1 ? 0 : index[in_result(axis + Rank - X::rank)];
    return own;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
