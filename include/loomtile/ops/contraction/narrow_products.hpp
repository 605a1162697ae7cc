// Lowers a convolution or `linear` of 16-bit floats to one of floats, and one of dequantised bytes
// to one of integers.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/expr/subexpression.hpp"
#include "loomtile/ops/elementwise/quantize.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A convolution or `linear` of two operands.
template <class Op>
concept sums_products = has_weights(Op::form) && Op::arity == 2;

template <class Op, class X, class W>
  requires sums_products<Op> &&
           (half_float<typename X::value_type> || half_float<typename W::value_type>) &&
           (!std::integral<typename X::value_type>) && (!std::integral<typename W::value_type>)
struct lowering<Op, X, W> {
  using type = decltype(apply<Op, decltype(apply<cast_op<float>, X>()),
                              decltype(apply<cast_op<float>, W>())>());
};

template <class Op>
inline constexpr bool dequantizes_bytes = false;
template <class T, int Axis, bool HasZero>
inline constexpr bool dequantizes_bytes<dequantize_op<T, Axis, HasZero>> = sizeof(T) == 1;

/// The operands of a `dequantize`.
template <class E>
struct quantized {
  using op = typename E::root::op;
  using values = operand_of<E, 0>;
  using scale = operand_of<E, 1>;
  using zero = std::conditional_t<op::arity == 3, operand_of<E, op::arity - 1>,
                                  literal_expr<typename values::value_type, 0>>;
  static constexpr bool is_per_tensor =
      element_count(type_of<scale>.shape) == 1 && element_count(type_of<zero>.shape) == 1;
};

/// The scales are factored out of the sum, which is then an exact sum of integers.
template <class Op, class X, class W>
  requires sums_products<Op> && dequantizes_bytes<typename X::root::op> &&
           dequantizes_bytes<typename W::root::op> && quantized<X>::is_per_tensor &&
           (quantized<W>::is_per_tensor || W::root::op::vector_axis == 0)
struct lowering<Op, X, W> {
  using x = quantized<X>;
  using w = quantized<W>;

  static auto sums() {
    if constexpr (zero_literal<typename x::zero> && zero_literal<typename w::zero>) {
      return apply<Op, typename x::values, typename w::values>();
    } else {
      return apply<typename Op::with_zeros, typename x::values, typename w::values,
                   typename x::zero, typename w::zero>();
    }
  }
  using type =
      decltype(apply<dequantize_op<i32, Op::channel_axis(type_of<X>.rank()), false>,
                     decltype(sums()),
                     decltype(apply<multiply_op, typename x::scale, typename w::scale>())>());
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
