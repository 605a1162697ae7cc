#pragma once

#include "loomtile/core/math.hpp"
#include "loomtile/expr/leaves.hpp"
#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The base of the operators that a batch norm is lowered to. The call has checked the static
/// extents, so this need only check `dyn` ones.
struct batch_norm_part : op_base {
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 3;
  static constexpr tensor_type shape(message& why, const tensor_type& first, const auto&... rest) {
    for (const tensor_type& each : {rest...}) {
      if (each.rank() == 1 && !may_equal(each[0], first[0]))
        return refuse(why, {"batch_norm's vectors must be equally long, and are ", first.shape,
                            " and ", each.shape});
    }
    return first;
  }
};

struct norm_factor_op : batch_norm_part {
  static constexpr std::string_view name = "norm_factor";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V scale, V variance, V epsilon) {
    return quotient(scale, math::sqrt(variance + epsilon));
  }
};

struct norm_shift_op : batch_norm_part {
  static constexpr std::string_view name = "norm_shift";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V bias, V mean, V factor) {
    return bias - mean * factor;
  }
};

constexpr tensor_type check_channel_vectors(message& why, const tensor_type& x,
                                            std::initializer_list<tensor_type> vectors) {
  if (!check_float(why, "input", x) || !check_axis(why, 1, x)) return {};
  for (const tensor_type& each : vectors) {
    if (each.element != dtype::f32 || each.rank() != 1 || !may_equal(each[0], x[1]) ||
        each[0] != (*vectors.begin())[0])
      return refuse(why, {"an operand is ", each.element, each.shape, ". For the input ", x.shape,
                          ", make scale, bias, mean and variance each f32", extents{x[1]}});
  }
  return x;
}

struct batch_norm_op : batch_norm_part {
  static constexpr std::string_view name = "batch_norm";
  static constexpr int vector_axis = 1;

  static constexpr tensor_type shape(message& why, const tensor_type& x, const auto&... vectors) {
    return check_channel_vectors(why, x, {vectors...});
  }
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x, V factor, V shift) {
    return x * factor + shift;
  }
};

/// Stands for the call until `lowering` replaces it. Its shape rule only checks the operands.
template <class Epsilon>
struct batch_norm_call {
  static constexpr std::string_view name = "batch_norm";
  static constexpr tensor_type shape(message& why, const auto&... operands) {
    return batch_norm_op::shape(why, operands...);
  }
};

template <class Epsilon, class X, class Scale, class Bias, class Mean, class Variance>
  requires fits<batch_norm_call<Epsilon>, X, Scale, Bias, Mean, Variance>
struct lowering<batch_norm_call<Epsilon>, X, Scale, Bias, Mean, Variance> {
  using factor = applied<norm_factor_op, Scale, Variance, Epsilon>;
  using type = applied<batch_norm_op, X, factor, applied<norm_shift_op, Bias, Mean, factor>>;
};

struct batch_norm_signature {
  static constexpr std::string_view name = "batch_norm";
  static constexpr std::string_view usage = "x | batch_norm(scale, bias, mean, variance)";
  static constexpr int arity = 5;
  static constexpr option_kinds accepted{option_kind::epsilon};

  static constexpr number epsilon_in(const options& given) {
    return given.given.has(option_kind::epsilon) ? number{given.pairs[0], given.pairs[1], false}
                                                 : number{1e-5F};
  }
  template <options Options, class...>
  using op = batch_norm_call<literal_expr<float, epsilon_in(Options)>>;
};

}  // namespace detail

/// `x | batch_norm(scale, bias, mean, variance)`
/// `(x - mean) / sqrt(variance + epsilon) * scale + bias`, along axis 1. The four vectors fold into
/// a factor and a shift, so one multiply-add is left, in the epilogue of whatever comes before.
/// Options: `epsilon`.
inline constexpr detail::operator_function<detail::batch_norm_signature> batch_norm{};

}  // namespace loomtile::inline LOOMTILE_ISA
