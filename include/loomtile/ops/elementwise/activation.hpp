#pragma once

#include "loomtile/ops/elementwise/arithmetic.hpp"
#include "loomtile/ops/elementwise/float_functions.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct relu_op : op_base {
  static constexpr std::string_view name = "relu";
  static constexpr std::string_view usage = "x | relu()";
  static constexpr bool is_cheap = true;
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 1;
  static constexpr bool keeps_order = true;
  static constexpr bool only_selects = true;

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    return check_numeric(why, x) ? x : tensor_type{};
  }

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return at_least(x, V(0));
  }
};

struct sigmoid_op : float_function_op {
  static constexpr std::string_view name = "sigmoid";
  static constexpr std::string_view usage = "x | sigmoid()";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return math::sigmoid(x);
  }
};

template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V within_unit(V x) {
  return at_most(at_least(x, V(0)), V(1));
}

struct hard_swish_op : float_function_op {
  static constexpr std::string_view name = "hard_swish";
  static constexpr std::string_view usage = "x | hard_swish()";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return x * within_unit(x * V(1.0F / 6) + V(0.5F));
  }
};

template <bool Approximates>
struct gelu_op : float_function_op {
  static constexpr std::string_view name = "gelu";
  static constexpr void describe(message& text) {
    text.add({Approximates ? ", tanh_approximation" : ""});
  }

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    if constexpr (Approximates) {
      // (1 + tanh(u)) / 2 is sigmoid(2u).
      return x * sigmoid_op::apply(x * polynomial(x * x, 1.59576912F, 1.59576912F * 0.044715F));
    } else {
      return exact_gelu(x);
    }
  }
};

struct gelu_signature {
  static constexpr std::string_view name = "gelu";
  static constexpr std::string_view usage = "x | gelu()";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::tanh_approximation};
  template <options Options, class X>
  using op = gelu_op<Options.given.has(option_kind::tanh_approximation)>;
};

/// The base of activations with parameters. Each operand after the first is one number, of the
/// first one's type.
struct tuned_by_numbers_op : op_base {
  static constexpr op_kind kind = op_kind::elementwise;

  static constexpr tensor_type shape(message& why, const tensor_type& x, const auto&... numbers) {
    for (const tensor_type& each : {numbers...}) {
      if (!check_same_element(why, x, each)) return {};
      if (each.rank() > x.rank() || each.dyn_axes != 0 || element_count(each.shape) != 1)
        return refuse(why, {"the operand ", each.shape, " must be one number, such as lit<0.1f>"});
    }
    return x;
  }
};

struct clip_op : tuned_by_numbers_op {
  static constexpr std::string_view name = "clip";
  static constexpr bool is_cheap = true;
  static constexpr int arity = 3;
  static constexpr bool only_selects = true;

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x, V low, V high) {
    return at_most(at_least(x, low), high);
  }
};

struct clip_signature {
  static constexpr std::string_view name = "clip";
  static constexpr std::string_view usage = "x | clip(lit<0>, lit<6>)";
  static constexpr int arity = 3;
  static constexpr option_kinds accepted{};
  template <options, class X, class...>
  using op = adapting_literals<clip_op>;
};

struct hard_sigmoid_op : tuned_by_numbers_op {
  static constexpr std::string_view name = "hard_sigmoid";
  static constexpr std::string_view usage = "x | hard_sigmoid(lit<0.2f>, lit<0.5f>)";
  static constexpr int arity = 3;

  static constexpr tensor_type shape(message& why, const tensor_type& x, const auto&... numbers) {
    return check_float(why, "input", x) ? tuned_by_numbers_op::shape(why, x, numbers...)
                                        : tensor_type{};
  }
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x, V slope, V offset) {
    return within_unit(x * slope + offset);
  }
};

struct leaky_relu_op : hard_sigmoid_op {
  static constexpr std::string_view name = "leaky_relu";
  static constexpr std::string_view usage = "x | leaky_relu(lit<0.01f>)";
  static constexpr int arity = 2;

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x, V slope) {
    return pick(x < V(0), static_cast<V>(wrapping(x) * wrapping(slope)), x);
  }
};

struct elu_op : hard_sigmoid_op {
  static constexpr std::string_view name = "elu";
  static constexpr std::string_view usage = "x | elu(), or x | elu(lit<0.5f>)";
  static constexpr int arity = 2;

  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x, V alpha) {
    return math::elu(x, alpha);
  }
};

/// With a negative `Axis` the slopes broadcast.
template <int Axis>
struct prelu_op : leaky_relu_op {
  static constexpr std::string_view name = "prelu";
  static constexpr int vector_axis = Axis;

  static constexpr void describe(message& text) {
    if (Axis >= 0) describe_list(text, "axis", {Axis});
  }
  static constexpr tensor_type shape(message& why, const tensor_type& x,
                                     const tensor_type& slopes) {
    if (!check_same_element(why, x, slopes) || (Axis >= 0 && !check_axis(why, Axis, x))) return {};
    bool fits = Axis >= 0 ? slopes.rank() == 1 : slopes.rank() <= x.rank();
    for (int own = 0; fits && own < slopes.rank(); ++own)
      fits = slopes.broadcasts(own) ||
             may_equal(slopes[own], x[Axis >= 0 ? Axis : own + x.rank() - slopes.rank()]);
    return fits ? x
                : refuse(why, {"the slopes ", slopes.shape, " do not fit the input ", x.shape,
                               ". They broadcast from the last axis, or with axis<N> are a vector "
                               "along that one"});
  }
};

struct prelu_signature {
  static constexpr std::string_view name = "prelu";
  static constexpr std::string_view usage = "x | prelu(slopes, axis<1>)";
  static constexpr int arity = 2;
  static constexpr option_kinds accepted{option_kind::axis};

  static constexpr int axis_of(const options& given, int rank) {
    return !given.given.has(option_kind::axis) ? -1
           : given.axis < -rank                ? max_rank
                                               : given.axis_or(1, rank);
  }
  template <options Options, class X, class...>
  using op = adapting_literals<prelu_op<axis_of(Options, type_of<X>.rank())>>;
};

template <class Op>
struct adapting_signature : plain_signature<Op> {
  template <options, class...>
  using op = adapting_literals<Op>;
};

}  // namespace detail

/// `x | relu()`
/// Zero in place of each negative element. NaN stays NaN.
inline constexpr detail::plain_function<detail::relu_op> relu{};

/// `x | sigmoid()`
/// 1 / (1 + e^-x).
inline constexpr detail::plain_function<detail::sigmoid_op> sigmoid{};

/// `x | clip(lit<0>, lit<6>)`
/// Gives `min(max(x, low), high)`, where each bound is one number. NaN stays NaN.
inline constexpr detail::operator_function<detail::clip_signature> clip{};

/// `x | leaky_relu(lit<0.01f>)`
/// Negative elements are multiplied by one slope.
inline constexpr detail::operator_function<detail::adapting_signature<detail::leaky_relu_op>>
    leaky_relu{};

/// `x | prelu(slopes, axis<1>)`
/// As `leaky_relu`, with a tensor of slopes, which broadcasts, or with `axis<N>` lies along that
/// axis.
inline constexpr detail::operator_function<detail::prelu_signature> prelu{};

/// `x | elu()`
/// `elu(x, alpha)`
/// Negative elements become `alpha` (e^x - 1), where `alpha` is 1 unless it is given. In a pipe it
/// must be a `lit`.
constexpr auto elu(detail::expression_or_index auto... operands) {
  constexpr detail::operator_function<detail::adapting_signature<detail::elu_op>> function{};
  if constexpr (sizeof...(operands) < 2 && !(detail::is_literal<decltype(operands)> || ...)) {
    return function(operands..., lit<1>);
  } else {
    return function(operands...);
  }
}

/// `x | hard_sigmoid(slope, offset)`
/// `x * slope + offset`, clipped to 0 and 1.
inline constexpr detail::operator_function<detail::adapting_signature<detail::hard_sigmoid_op>>
    hard_sigmoid{};

/// `x | hard_swish()`
/// Gives `x * hard_sigmoid(x, 1 / 6, 0.5)`.
inline constexpr detail::plain_function<detail::hard_swish_op> hard_swish{};

/// `x | gelu()`
/// x times the standard normal distribution function of x.
/// Options: `tanh_approximation`.
inline constexpr detail::operator_function<detail::gelu_signature> gelu{};

}  // namespace loomtile::inline LOOMTILE_ISA
