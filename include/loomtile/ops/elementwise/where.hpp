#pragma once

#include "loomtile/ops/elementwise/arithmetic.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct where_op : op_base {
  static constexpr std::string_view name = "where";
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = 3;
  static constexpr bool only_selects = true;

  static constexpr tensor_type shape(message& why, const tensor_type& condition,
                                     const tensor_type& a, const tensor_type& b) {
    if (condition.element != dtype::boolean)
      return refuse(why, {"the condition is ", condition.element, condition.shape,
                          ". It must hold bool, and come first"});
    if (a.element != b.element && !check_same_element(why, a, b)) return {};
    const tensor_type both = broadcast_shapes(why, a, b);
    return why.empty() ? broadcast_shapes(why, both, condition) : tensor_type{};
  }

  template <class Condition, class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(Condition condition, V a, V b) {
    return pick(condition != Condition(0), a, b);
  }
};

struct where_signature {
  static constexpr std::string_view name = "where";
  static constexpr std::string_view usage = "where(condition, a, b)";
  static constexpr int arity = 3;
  static constexpr option_kinds accepted{};
  template <options, class Condition, class A, class B>
  using op = adapting_literals<where_op, is_literal<A> ? 2 : 1>;
};

}  // namespace detail

/// `where(condition, a, b)`
/// For each element, `a` where the condition holds and `b` elsewhere. All three broadcast.
inline constexpr detail::operator_function<detail::where_signature> where{};

}  // namespace loomtile::inline LOOMTILE_ISA
