// Element-wise functions that <cmath> has too.
#pragma once

#include "loomtile/core/special_functions.hpp"
#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct float_function_op : op_base {
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 1;

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    return check_float(why, "input", x) ? x : tensor_type{};
  }
};

struct exp_op : float_function_op {
  static constexpr std::string_view name = "exp";
  static constexpr std::string_view usage = "x | exp()";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return math::exp(x);
  }
};

struct tanh_op : float_function_op {
  static constexpr std::string_view name = "tanh";
  static constexpr std::string_view usage = "x | tanh()";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return math::tanh(x);
  }
};

struct erf_op : float_function_op {
  static constexpr std::string_view name = "erf";
  static constexpr std::string_view usage = "x | erf()";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return math::erf(x);
  }
};

struct sqrt_op : float_function_op {
  static constexpr std::string_view name = "sqrt";
  static constexpr std::string_view usage = "x | sqrt()";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return math::sqrt(x);
  }
};

}  // namespace detail

// Unlike other operators, these are functions and not objects, so that they overload those of
// <cmath> under `using namespace`.

constexpr auto exp(expression auto... x) { return detail::plain_function<detail::exp_op>{}(x...); }
constexpr auto tanh(expression auto... x) {
  return detail::plain_function<detail::tanh_op>{}(x...);
}
constexpr auto erf(expression auto... x) { return detail::plain_function<detail::erf_op>{}(x...); }
constexpr auto sqrt(expression auto... x) {
  return detail::plain_function<detail::sqrt_op>{}(x...);
}

}  // namespace loomtile::inline LOOMTILE_ISA
