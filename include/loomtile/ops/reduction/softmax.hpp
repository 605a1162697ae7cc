#pragma once

#include <cmath>
#include <type_traits>

#include "loomtile/ops/elementwise/float_functions.hpp"
#include "loomtile/ops/reduction/reduce.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// An element-wise operator whose second operand is a reduction of a tensor like the first.
struct softmax_part : op_base {
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 2;
  static constexpr tensor_type shape(message& /*why*/, const tensor_type& x,
                                     const tensor_type& /*reduced*/) {
    return x;
  }
};

struct softmax_op : softmax_part {
  static constexpr std::string_view name = "softmax";
  static constexpr bool is_quotient = true;
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V power, V total) {
    return quotient(power, total);
  }
};

struct log_softmax_op : softmax_part {
  static constexpr std::string_view name = "log_softmax";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V lowered, V log_of_total) {
    return lowered - log_of_total;
  }
};

template <unsigned Axes>
struct log_of_sum_op : reduce_op<reduction::sum, Axes, true> {
  static constexpr std::string_view name = "log_of_sum";
  using reducer = log_of_sum_of_all;
  /// The sum stays a double until its logarithm is taken. The largest term is 1, and a float would
  /// lose small terms beside that.
  LOOMTILE_HOST_DEVICE static float at(position index, const auto& x) {
    return static_cast<float>(std::log(log_of_sum_op::template reduce_from<0>(0.0, index, x)));
  }
};

/// Stands for the call until `lowering` replaces it. Its shape rule only checks the operand.
template <class Op, int Axis>
struct softmax_call {
  static constexpr std::string_view name = Op::name;
  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    return check_float(why, "input", x) && check_axis(why, Axis, x) ? x : tensor_type{};
  }
};

/// Each row's maximum is subtracted first, so that no exponential overflows.
template <class Op, int Axis, class X>
  requires fits<softmax_call<Op, Axis>, X>
struct lowering<softmax_call<Op, Axis>, X> {
  using lowered = applied<subtract_op, X, applied<reduce_op<reduction::max, 1U << Axis, true>, X>>;
  using powers = applied<exp_op, lowered>;
  static constexpr bool is_log = std::same_as<Op, log_softmax_op>;
  using total = std::conditional_t<is_log, log_of_sum_op<1U << Axis>,
                                   reduce_op<reduction::sum, 1U << Axis, true>>;
  using type = applied<Op, std::conditional_t<is_log, lowered, powers>, applied<total, powers>>;
};

template <class Op>
struct softmax_signature {
  static constexpr std::string_view name = Op::name;
  static constexpr std::string_view usage = "x | softmax(axis<1>), or the like";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis};
  template <options Options, class X>
  using op = softmax_call<Op, Options.axis_or(-1, type_of<X>.rank())>;
};

}  // namespace detail

/// `x | softmax()`
/// e^x over its sum along the last axis, or `axis<N>`.
inline constexpr detail::operator_function<detail::softmax_signature<detail::softmax_op>> softmax{};
/// `x | log_softmax()`
/// The logarithm of `softmax`, along the last axis or `axis<N>`.
inline constexpr detail::operator_function<detail::softmax_signature<detail::log_softmax_op>>
    log_softmax{};

}  // namespace loomtile::inline LOOMTILE_ISA
