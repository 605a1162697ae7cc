// `+ - * /` and bias_add. Integers wrap around, and their quotients round toward zero.
#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>

#include "loomtile/core/math.hpp"
#include "loomtile/expr/leaves.hpp"
#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// NumPy's rule, except that a `dyn` extent never stretches.
constexpr tensor_type broadcast_shapes(message& why, const tensor_type& a, const tensor_type& b) {
  const tensor_type& longer = a.rank() >= b.rank() ? a : b;
  const tensor_type& shorter = a.rank() >= b.rank() ? b : a;
  extents result = longer.shape;
  for (int from = 0; from < shorter.rank(); ++from) {
    const int axis = from + longer.rank() - shorter.rank();
    if (shorter.broadcasts(from)) continue;
    if (!longer.broadcasts(axis) && !may_equal(longer[axis], shorter[from])) {
      return refuse(why,
                    {"the shapes ", a.shape, " and ", b.shape,
                     " do not broadcast. Counted from the last axis, extents must be equal or ",
                     "one a static 1. For a vector along the channels, use bias_add"});
    }
    if (longer.broadcasts(axis) || longer[axis] == dyn) result[axis] = shorter[from];
  }
  return {a.element, result,
          longer.dyn_axes | shorter.dyn_axes << (longer.rank() - shorter.rank())};
}

struct binary_op : op_base {
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 2;

  static constexpr tensor_type shape(message& why, const tensor_type& a, const tensor_type& b) {
    return check_same_element(why, a, b) ? broadcast_shapes(why, a, b) : tensor_type{};
  }
};

struct add_op : binary_op {
  static constexpr std::string_view name = "add";
  static constexpr bool is_cheap = true;
  static constexpr bool adds = true;
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V a, V b) {
    return static_cast<V>(wrapping(a) + wrapping(b));
  }
};

struct subtract_op : binary_op {
  static constexpr std::string_view name = "subtract";
  static constexpr bool is_cheap = true;
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V a, V b) {
    return static_cast<V>(wrapping(a) - wrapping(b));
  }
};

struct multiply_op : binary_op {
  static constexpr std::string_view name = "multiply";
  static constexpr bool is_cheap = true;
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V a, V b) {
    return static_cast<V>(wrapping(a) * wrapping(b));
  }
};

struct divide_op : binary_op {
  static constexpr std::string_view name = "divide";
  static constexpr bool is_cheap = true;
  /// A constant power of two becomes a product, and constant integers need no divide instruction.
  static constexpr unsigned folds_literals = 0b10;
  static constexpr bool needs_divisor = true;
  static constexpr bool is_quotient = true;
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V a, V b) {
    return quotient(a, b);
  }
  template <class V>
    requires(!std::floating_point<V> && !float_vector<V>)
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static fault fault_in(V /*a*/, V b) {
    return holds_anywhere(b == V(0)) ? fault::division_by_zero : fault::none;
  }
};

template <int Axis>
struct bias_add_op : add_op {
  static constexpr std::string_view name = "bias_add";
  static constexpr int vector_axis = Axis;

  static constexpr void describe(message& text) {
    if (Axis != 1) text.add({", axis<", Axis, ">"});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x, const tensor_type& bias) {
    if (!check_same_element(why, x, bias) || !check_axis(why, Axis, x)) return {};
    if (bias.rank() != 1 || !may_equal(bias[0], x[Axis])) {
      return refuse(why, {"the bias ", bias.shape, " must have one value for each index of axis ",
                          Axis, " of the input ", x.shape, ". Make it ", extents{x[Axis]},
                          ", or choose another axis<N>"});
    }
    return x;
  }
};

struct bias_add_signature {
  static constexpr std::string_view name = "bias_add";
  static constexpr std::string_view usage = "x | bias_add(bias)";
  static constexpr int arity = 2;
  static constexpr option_kinds accepted{option_kind::axis};
  template <options Options, class X, class Bias>
  using op = bias_add_op<Options.axis_or(1, type_of<X>.rank())>;
};

template <class E>
concept is_literal = E::root::op::kind == op_kind::literal;

/// `Operand`, or if it is a literal, that literal in the element type of `Other`.
template <class Op, class Operand, class Other>
static constexpr auto in_type_of() {
  if constexpr (!is_literal<Operand> || refused<Other>) {
    return Operand{};
  } else {
    constexpr number value = Operand::root::op::written;
    using T = typename Other::value_type;
    if constexpr (is_literal<Other> && !value.is_integer) {
      return Operand{};
    } else if constexpr (value.template fits<T>()) {
      return literal_expr<T, value>{};
    } else {
      refusal<message{Op::name, ": lit<", Operand::root::info.op->options.substr(2),
                      "> is not a value of the other operand's type, ", dtype_of<T>,
                      type_of<Other>.shape,
                      ". Use a constant that is, or cast<float>() the other operand"}>::report();
      return refused_expr{};
    }
  }
}

/// `Op`, with each literal among its other operands in the element type of operand `Typed`.
template <class Op, int Typed = 0>
struct adapting_literals {};

template <class Op, int Typed, class... Operands>
struct lowering<adapting_literals<Op, Typed>, Operands...> {
  using typed_operand = std::tuple_element_t<Typed, std::tuple<Operands...>>;
  using type = decltype(apply<Op, decltype(in_type_of<Op, Operands, typed_operand>())...>());
};

/// For an operator of two operands, of which either may be a literal.
template <class Op>
struct binary_signature : plain_signature<Op> {
  template <options, class A, class B>
  using op = adapting_literals<Op, is_literal<A> ? 1 : 0>;
};

template <class Op, class A, class B>
static constexpr auto combine() {
  if constexpr (expression<A> && expression<B>) {
    return apply<Op, decltype(in_type_of<Op, A, B>()), decltype(in_type_of<Op, B, A>())>();
  } else {
    refusal<message{Op::name, ": a plain number cannot be an operand. Write a constant as ",
                    "lit<0.5f>, and a run-time number as an input of rank 0"}>::report();
    return refused_expr{};
  }
}

/// These match an operator only so that the error can point to `lit`.
template <class A, class B>
concept expression_and_number = (expression<A> && std::is_arithmetic<B>::value) ||
                                (std::is_arithmetic<A>::value && expression<B>);

template <class A, class B>
concept arithmetic_operands = (expression<A> && expression<B>) || expression_and_number<A, B>;

template <class A, class B>
  requires arithmetic_operands<A, B>
static constexpr auto operator+(A /*a*/, B /*b*/) {
  return combine<add_op, A, B>();
}

template <class A, class B>
  requires arithmetic_operands<A, B>
static constexpr auto operator-(A /*a*/, B /*b*/) {
  return combine<subtract_op, A, B>();
}

template <class A, class B>
  requires arithmetic_operands<A, B>
static constexpr auto operator*(A /*a*/, B /*b*/) {
  return combine<multiply_op, A, B>();
}

template <class A, class B>
  requires arithmetic_operands<A, B>
static constexpr auto operator/(A /*a*/, B /*b*/) {
  return combine<divide_op, A, B>();
}

template <expression X>
constexpr auto operator-(X x) {
  // A literal stays one, so that it can still take the type of the other operand.
  if constexpr (is_literal<X>) {
    using T = typename X::value_type;
    return literal_expr<T, static_cast<T>(0 - wrapping(X::root::op::value))>{};
  } else {
    return x * literal_expr<element_t<X>, static_cast<element_t<X>>(-1)>{};
  }
}

/// `x | relu() + y` groups as `x | (relu() + y)`, which is never what was meant.
template <is_pipeable Call>
constexpr refused_expr refuse_call_as_operand() {
  static_assert(!is_pipeable<Call>,
                "loomtile: `+ - * /` bind more tightly than `|`. Put the pipe in parentheses: "
                "(x | relu()) + y");
  return {};
}

template <class T>
concept written_as_operand = expression<T> || std::is_arithmetic_v<T>;

template <is_pipeable Call>
constexpr auto operator+(Call /*call*/, written_as_operand auto /*x*/) {
  return refuse_call_as_operand<Call>();
}
template <is_pipeable Call>
constexpr auto operator-(Call /*call*/, written_as_operand auto /*x*/) {
  return refuse_call_as_operand<Call>();
}
template <is_pipeable Call>
constexpr auto operator*(Call /*call*/, written_as_operand auto /*x*/) {
  return refuse_call_as_operand<Call>();
}
template <is_pipeable Call>
constexpr auto operator/(Call /*call*/, written_as_operand auto /*x*/) {
  return refuse_call_as_operand<Call>();
}

}  // namespace detail

/// `x | bias_add(bias)`
/// Adds a vector along axis 1, the channels, or along `axis<N>`.
inline constexpr detail::operator_function<detail::bias_add_signature> bias_add{};

}  // namespace loomtile::inline LOOMTILE_ISA
