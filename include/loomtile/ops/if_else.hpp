#pragma once

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct if_else_op : op_base {
  static constexpr std::string_view name = "if_else";
  static constexpr op_kind kind = op_kind::choice;
  static constexpr int arity = 3;

  static constexpr tensor_type shape(message& why, const tensor_type& condition,
                                     const tensor_type& a, const tensor_type& b) {
    if (condition.element != dtype::boolean || condition.dyn_axes != 0 ||
        element_count(condition.shape) != 1) {
      return refuse(why, {"the condition is ", condition.element, condition.shape,
                          ". It must be one bool, such as input<\"c\", bool>"});
    }
    extents result = a.shape;
    bool fits = a.element == b.element && a.rank() == b.rank();
    for (int axis = 0; fits && axis < a.rank(); ++axis) {
      fits = may_equal(a[axis], b[axis]);
      result[axis] = max_of(a[axis], b[axis]);
    }
    if (fits) return {a.element, result};
    return refuse(why, {"the branches are ", a.element, a.shape, " and ", b.element, b.shape,
                        ". Give them one type and one shape"});
  }

  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    if (place > 0) map.follow_all();
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& condition, const auto& a,
                                      const auto& b) {
    return condition[position{}] ? a[index] : b[index];
  }
};

}  // namespace detail

/// `then` if the one bool in `condition` is true, and else `otherwise`. What only one of them needs
/// runs only when that one is chosen.
template <expression Condition, expression Then, expression Otherwise>
constexpr auto if_else(Condition /*condition*/, Then /*then*/, Otherwise /*otherwise*/) {
  return detail::apply<detail::if_else_op, Condition, Then, Otherwise>();
}

}  // namespace loomtile::inline LOOMTILE_ISA
