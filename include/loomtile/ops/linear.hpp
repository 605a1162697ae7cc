#pragma once

#include "loomtile/ops/checks.hpp"
#include "loomtile/ops/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct linear_op : op_base {
  static constexpr std::string_view name = "linear";
  static constexpr std::string_view usage = "x | linear(weights) | bias_add(bias)";
  static constexpr op_kind kind = op_kind::reducing;
  static constexpr int arity = 2;
  static constexpr pattern form = pattern::matrix_product;

  static constexpr tensor_type shape(message& why, const tensor_type& x, const tensor_type& w) {
    if (!check_float(why, "input", x) || !check_float(why, "weights", w)) return {};
    if (w.rank() != 2 || w.dyn_axes != 0 || element_count(w.shape) == 0) {
      return refuse(
          why, {"the weights ", w.shape, " must have two static, positive extents: outputs, inputs",
                bias_hint(w)});
    }
    const int last = x.rank() - 1;
    if (last < 0) return refuse(why, {"the input is one number. Give it an axis of ", w[1]});
    if (!may_equal(x[last], w[1])) {
      return refuse(why, {"the input ", x.shape, " has ", x[last],
                          " features in its last axis, but the weights ", w.shape, " take ", w[1],
                          ". Make the weights ", extents{w[0], x[last]},
                          x.rank() > 2 ? ", or add flatten() first" : ", outputs by inputs"});
    }
    extents result = x.shape;
    result[last] = w[0];
    return {x.element, result};
  }

  static constexpr int follows(int operand, int axis, const tensor_type* operands) {
    if (axis == operands[0].rank() - 1) return operand == 1 ? 0 : needs_all;
    return operand == 0 ? axis : needs_all;
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static float at(position index, const X& x, const auto& w) {
    const index_t output = index[X::rank - 1];
    double sum = 0;
    for (index_t feature = 0; feature < w.extent(1); ++feature) {
      index[X::rank - 1] = feature;
      sum += static_cast<double>(x[index]) * static_cast<double>(w(output, feature));
    }
    return static_cast<float>(sum);
  }
};

}  // namespace detail

/// Multiplies the last axis by weights that are outputs by inputs.
inline constexpr detail::plain_function<detail::linear_op> linear{};

}  // namespace loomtile::inline LOOMTILE_ISA
