#pragma once

#include "loomtile/ops/contraction/linear.hpp"
#include "loomtile/ops/elementwise/arithmetic.hpp"
#include "loomtile/ops/reindexing/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct matmul_op : op_base {
  static constexpr std::string_view name = "matmul";
  static constexpr std::string_view usage = "a | matmul(b)";
  static constexpr op_kind kind = op_kind::reducing;
  static constexpr int arity = 2;
  static constexpr bool contracts = true;

  static constexpr tensor_type stack_of(const tensor_type& x) {
    tensor_type stack{x.element, {}, x.dyn_axes};
    for (int axis = 0; axis < x.rank() - 2; ++axis) stack.shape.push_back(x[axis]);
    return stack;
  }

  static constexpr tensor_type shape(message& why, const tensor_type& a, const tensor_type& b) {
    if (!check_same_element(why, a, b)) return {};
    if (is_narrow_integer(a.element))
      return refuse(why, {"the operands hold ", a.element,
                          is_byte(a.element) ? ". Use linear, or add" : ". Add", " cast<i32>()"});
    if (a.rank() == 0 || b.rank() == 0 ||
        !may_equal(a[a.rank() - 1], b[b.rank() < 2 ? 0 : b.rank() - 2]))
      return refuse(why, {"the rows of ", a.shape, " must be as long as the columns of ", b.shape,
                          ". Transpose one, or use linear"});
    tensor_type result = broadcast_shapes(why, stack_of(a), stack_of(b));
    if (a.rank() > 1) result.shape.push_back(a[a.rank() - 2]);
    if (b.rank() > 1) result.shape.push_back(b[b.rank() - 1]);
    return result;
  }

  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    const int rank = map.operand.rank();
    const int stack =
        static_cast<int>(max_of(max_of(operands[0].rank(), operands[1].rank()) - 2, 0));
    for (int axis = 0; axis < rank - 2; ++axis) {
      if (!operands[place].broadcasts(axis)) map.add({axis, axis + stack - (rank - 2)});
    }
    const int summed = place == 0 || rank == 1 ? rank - 1 : rank - 2;
    if (rank > 1)
      map.add(place == 0 ? index_term{rank - 2, stack}
                         : index_term{rank - 1, map.result.rank() - 1});
    map.reduce(summed, map.operand[summed]);
  }

  template <class A, class B>
  LOOMTILE_HOST_DEVICE static auto at(const position& index, const A& a, const B& b) {
    using T = std::remove_const_t<typename A::value_type>;
    constexpr int larger = A::rank > B::rank ? A::rank : B::rank;
    constexpr int stack = larger > 2 ? larger - 2 : 0;
    position in_a = in_stack<stack>(index, a);
    position in_b = in_stack<stack>(index, b);
    if constexpr (A::rank > 1) in_a[A::rank - 2] = index[stack];
    if constexpr (B::rank > 1) in_b[B::rank - 1] = index[A::rank > 1 ? stack + 1 : stack];
    std::conditional_t<std::integral<T>, std::uint64_t, double> sum = 0;
    for (index_t k = 0; k < a.extent(A::rank - 1); ++k) {
      in_a[A::rank - 1] = in_b[B::rank < 2 ? 0 : B::rank - 2] = k;
      sum += static_cast<decltype(sum)>(a[in_a]) * static_cast<decltype(sum)>(b[in_b]);
    }
    return static_cast<T>(sum);
  }

  template <int Stack, class X>
  LOOMTILE_HOST_DEVICE static position in_stack([[maybe_unused]] const position& index,
                                                [[maybe_unused]] const X& x) {
    position own;
    for (int axis = 0; axis < X::rank - 2; ++axis)
      own[axis] = x.extent(axis) == 1 ? 0 : index[axis + Stack - (X::rank - 2)];
    return own;
  }
};

/// A product with one static matrix of floats on the right becomes `linear`, which has tuned cores.
template <class A, class B>
  requires fits<matmul_op, A, B> && (type_of<B>.element == dtype::f32) &&
           (type_of<B>.rank() == 2) && (element_count(type_of<B>.shape) > 0)
struct lowering<matmul_op, A, B> {
  using type = applied<linear_op<false>, A, applied<transpose_op<1, 0>, B>>;
};

}  // namespace detail

/// `a | matmul(b)`
/// The matrix product, as in NumPy: leading axes broadcast, and a vector is a row or a column.
inline constexpr detail::plain_function<detail::matmul_op> matmul{};

}  // namespace loomtile::inline LOOMTILE_ISA
