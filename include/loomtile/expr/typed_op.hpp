// Calls element-wise operators, on single elements or on vectors. A `source` has
// `broadcast(constant)` and `apply<Op>(values...)`.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/core/fast_math.hpp"
#include "loomtile/expr/number.hpp"
#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// In place of what is not there, such as the core or the pool of a step.
struct absent {};

template <class Literal>
struct inline_literal {
  LOOMTILE_CALLS_EITHER
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto get(const auto& source, auto... /*values*/) {
    // Under -ffast-math, clang discards code in which it sees an infinity or a NaN.
    if constexpr (LOOMTILE_FAST_MATH && Literal::written.exponent == number::not_finite) {
      return source.broadcast(read_anew(Literal::value));
    } else {
      return source.broadcast(Literal::value);
    }
  }
};

/// An element-wise operator with the element types of its result and its operands, which the
/// vectors that hold them do not tell. An operator whose types are all f32 stands for itself.
template <class Op, class Result, class... Types>
struct typed_op {
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr bool adds = Op::adds;
  static constexpr bool has_floats = !(std::integral<Result> && ... && std::integral<Types>);
  /// A user's operator is promised single elements, and no register holds enough of i64.
  static constexpr bool is_by_lane = !Op::is_built_in || is_scalar_on_integers<Op> ||
                                     (std::same_as<Result, i64> || ... || std::same_as<Types, i64>);
};

template <class Op, class Result, class... Types>
using with_types =
    std::conditional_t<Op::kind == op_kind::literal ||
                           (std::same_as<Result, float> && ... && std::same_as<Types, float>),
                       Op, typed_op<Op, Result, Types...>>;

template <class Op>
struct operator_call {
  LOOMTILE_CALLS_EITHER
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto on(const auto& source, auto... values) {
    return source.template apply<Op>(values...);
  }
};
template <class Op, class Result, class... Types>
struct operator_call<typed_op<Op, Result, Types...>> {
  LOOMTILE_CALLS_EITHER
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto on(const auto& source, auto... values) {
    if constexpr (element<decltype(source.broadcast(Result{}))>) {
      return static_cast<Result>(source.template apply<Op>(static_cast<Types>(values)...));
    } else {
      return apply_to_lanes(typed_op<Op, Result, Types...>{}, source, values...);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
