#pragma once

#include "loomtile/core/math.hpp"
#include "loomtile/ops/checks.hpp"
#include "loomtile/ops/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct relu_op : op_base {
  static constexpr std::string_view name = "relu";
  static constexpr std::string_view usage = "x | relu()";
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 1;
  static constexpr bool keeps_order = true;

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    return check_numeric(why, x) ? x : tensor_type{};
  }

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return at_least(x, V(0));
  }
};

struct sigmoid_op : op_base {
  static constexpr std::string_view name = "sigmoid";
  static constexpr std::string_view usage = "x | sigmoid()";
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 1;

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    return check_float(why, "input", x) ? x : tensor_type{};
  }

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return V(1) / (V(1) + math::exp(-x));
  }
};

}  // namespace detail

/// Zero in place of each negative element. NaN stays NaN.
inline constexpr detail::plain_function<detail::relu_op> relu{};

/// 1 / (1 + e^-x).
inline constexpr detail::plain_function<detail::sigmoid_op> sigmoid{};

}  // namespace loomtile::inline LOOMTILE_ISA
