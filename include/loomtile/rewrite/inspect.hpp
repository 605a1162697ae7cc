// Looking into an expression: its operator, its operands, and each of its nodes in turn.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "loomtile/expr/apply.hpp"
#include "loomtile/expr/graph.hpp"
#include "loomtile/expr/subexpression.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <class Op, class... Operands>
struct rebound {
  using type = Op;
};
template <class Op, class X, class W>
  requires requires { typename Op::template rebound<X, W>; }
struct rebound<Op, X, W> {
  using type = typename Op::template rebound<X, W>;
};

/// An operator with its options. It is called, or piped into, as the one that made it is.
template <class Op>
struct operator_handle : Op {
  template <expression... Operands>
  constexpr auto operator()(Operands... /*operands*/) const {
    if constexpr (sizeof...(Operands) == Op::arity) {
      return detail::apply<typename detail::rebound<Op, Operands...>::type, Operands...>();
    } else if constexpr (sizeof...(Operands) + 1 == Op::arity) {
      return [](expression auto x) { return operator_handle{}(x, Operands{}...); };
    } else {
      refusal<message{Op::name, ": the call has ", sizeof...(Operands),
                      " operands, and the operator takes ", Op::arity}>::report();
      return refused_expr{};
    }
  }
};

template <class T>
struct operator_in {
  using type = void;
};
template <class Op>
struct operator_in<operator_handle<Op>> {
  using type = Op;
};
template <class Root, node_id Earlier, class UserOps>
  requires(!std::is_void_v<Root>)
struct operator_in<expr<Root, Earlier, UserOps>> {
  using type = typename Root::op;
};

/// Stands for a built-in operator with any options.
template <name Name>
struct built_in {
  static constexpr std::string_view name = Name.view();
  template <class Op>
  static constexpr bool covers = Op::is_built_in && (Op::arity > 0) && Op::name == name;
};
template <op_kind Kind>
struct leaves_of {
  template <class Op>
  static constexpr bool covers = Op::kind == Kind;
};

template <class Op, class Kind>
concept is_of_kind = Kind::template covers<Op> || std::derived_from<Op, Kind> ||
                     std::same_as<typename Op::functor, Kind>;

}  // namespace detail

/// The built-in operators, for `is` and `stop_at`. A user's is known by its type, or its functor's.
namespace op {
using input = detail::leaves_of<detail::op_kind::input>;
using param = detail::leaves_of<detail::op_kind::param>;
using lit = detail::leaves_of<detail::op_kind::literal>;
using abs = detail::built_in<"abs">;
using add = detail::built_in<"add">;
using argmax = detail::built_in<"argmax">;
using argmin = detail::built_in<"argmin">;
using avg_pool2d = detail::built_in<"avg_pool2d">;
using batch_norm = detail::built_in<"batch_norm">;
using bias_add = detail::built_in<"bias_add">;
using cast = detail::built_in<"cast">;
using ceil = detail::built_in<"ceil">;
using clip = detail::built_in<"clip">;
using compute = detail::built_in<"compute">;
using concat = detail::built_in<"concat">;
using conv2d = detail::built_in<"conv2d">;
using conv2d_integer = detail::built_in<"conv2d_integer">;
using cos = detail::built_in<"cos">;
using cumsum = detail::built_in<"cumsum">;
using depth_to_space = detail::built_in<"depth_to_space">;
using dequantize = detail::built_in<"dequantize">;
using divide = detail::built_in<"divide">;
using elu = detail::built_in<"elu">;
using equal = detail::built_in<"equal">;
using erf = detail::built_in<"erf">;
using exp = detail::built_in<"exp">;
using flatten = detail::built_in<"flatten">;
using floor = detail::built_in<"floor">;
using from_nhwc = detail::built_in<"from_nhwc">;
using gather = detail::built_in<"gather">;
using gather_elements = detail::built_in<"gather_elements">;
using gelu = detail::built_in<"gelu">;
using global_avg_pool = detail::built_in<"global_avg_pool">;
using global_max_pool = detail::built_in<"global_max_pool">;
using greater = detail::built_in<"greater">;
using greater_or_equal = detail::built_in<"greater_or_equal">;
using grid_sample = detail::built_in<"grid_sample">;
using hard_sigmoid = detail::built_in<"hard_sigmoid">;
using hard_swish = detail::built_in<"hard_swish">;
using identity = detail::built_in<"identity">;
using if_else = detail::built_in<"if_else">;
using leaky_relu = detail::built_in<"leaky_relu">;
using less = detail::built_in<"less">;
using less_or_equal = detail::built_in<"less_or_equal">;
using linear = detail::built_in<"linear">;
using linear_integer = detail::built_in<"linear_integer">;
using log = detail::built_in<"log">;
using log_softmax = detail::built_in<"log_softmax">;
using logical_and = detail::built_in<"logical_and">;
using logical_not = detail::built_in<"logical_not">;
using logical_or = detail::built_in<"logical_or">;
using matmul = detail::built_in<"matmul">;
using max_pool2d = detail::built_in<"max_pool2d">;
using maximum = detail::built_in<"maximum">;
using minimum = detail::built_in<"minimum">;
using mish = detail::built_in<"mish">;
using multiply = detail::built_in<"multiply">;
using not_equal = detail::built_in<"not_equal">;
using pad = detail::built_in<"pad">;
using pad_to = detail::built_in<"pad_to">;
using expand = detail::built_in<"expand">;
using repeat = detail::built_in<"repeat">;
using slice_between = detail::built_in<"slice_between">;
using arange = detail::built_in<"arange">;
using pad_with = detail::built_in<"pad_with">;
using pow = detail::built_in<"pow">;
using prelu = detail::built_in<"prelu">;
using quantize = detail::built_in<"quantize">;
using reciprocal = detail::built_in<"reciprocal">;
using reduce_max = detail::built_in<"reduce_max">;
using reduce_min = detail::built_in<"reduce_min">;
using reduce_mean = detail::built_in<"reduce_mean">;
using reduce_prod = detail::built_in<"reduce_prod">;
using reduce_sum = detail::built_in<"reduce_sum">;
using relu = detail::built_in<"relu">;
using reshape = detail::built_in<"reshape">;
using reshape_to = detail::built_in<"reshape_to">;
using resize = detail::built_in<"resize">;
using round = detail::built_in<"round">;
using scan = detail::built_in<"scan">;
using sigmoid = detail::built_in<"sigmoid">;
using silu = detail::built_in<"silu">;
using sin = detail::built_in<"sin">;
using slice = detail::built_in<"slice">;
using softmax = detail::built_in<"softmax">;
using softplus = detail::built_in<"softplus">;
using space_to_depth = detail::built_in<"space_to_depth">;
using sqrt = detail::built_in<"sqrt">;
using squeeze = detail::built_in<"squeeze">;
using subtract = detail::built_in<"subtract">;
using tanh = detail::built_in<"tanh">;
using to_nhwc = detail::built_in<"to_nhwc">;
using top_k = detail::built_in<"top_k">;
using transpose = detail::built_in<"transpose">;
using unsqueeze = detail::built_in<"unsqueeze">;
using where = detail::built_in<"where">;
}  // namespace op

/// An operator of one of these kinds, or an expression that one has made.
template <class T, class... Kinds>
concept is =
    !std::is_void_v<typename detail::operator_in<std::remove_cvref_t<T>>::type> &&
    (detail::is_of_kind<typename detail::operator_in<std::remove_cvref_t<T>>::type, Kinds> || ...);

/// The operator that made `e`, as a rule is given it.
template <expression E>
constexpr detail::operator_handle<typename E::root::op> op_of(E /*e*/) {
  return {};
}

/// One operand of the operator that made `e`.
template <detail::known Place, expression E>
constexpr auto operand(E /*e*/) {
  constexpr int place{detail::value_for<"operand", Place, 0>()};
  if constexpr (detail::refused<E>) {
    return E{};
  } else if constexpr (place < 0 || place >= E::root::op::arity) {
    detail::refusal<detail::message{"operand<", place,
                                    ">: ", detail::label_of(E::root::info).view(), " has ",
                                    E::root::op::arity, " operands"}>::report();
    return detail::refused_expr{};
  } else {
    return detail::operand_of<E, place>{};
  }
}

/// One result of an `outputs(...)` that a rewrite or a partition gave, to bind it.
template <detail::known Place, computation Computation>
constexpr auto result(Computation /*computation*/) {
  constexpr int place{detail::value_for<"result", Place, 0>()};
  if constexpr (detail::refused<Computation>) {
    return detail::refused_expr{};
  } else {
    using nodes = detail::graph_of<Computation>;
    if constexpr (place < 0 || place >= nodes::view.result_count) {
      detail::refusal<detail::message{"result<", place, ">: there are ", nodes::view.result_count,
                                      " results"}>::report();
      return detail::refused_expr{};
    } else {
      return typename detail::subexpression<typename nodes::results::nodes,
                                            nodes::view[nodes::view.results[place]].id>::type{};
    }
  }
}

/// The same number for an instance, wherever it is used, and for a binding of it.
template <class T>
  requires expression<T> || detail::is_binding<T>
constexpr std::uint64_t id_of(const T& /*instance*/) {
  if constexpr (expression<T>) {
    return T::root::id;
  } else {
    return T::node::id;
  }
}

/// Calls `visit(instance, operator, operands...)` for each node that is not a leaf, in an order in
/// which they can run.
template <computation Computation, class Visit>
constexpr void for_each_operator(Computation /*computation*/, Visit visit) {
  using nodes = detail::graph_of<Computation>;
  const auto visit_node = [&]<class Node>(Node /*node*/) {
    if constexpr (Node::op::arity > 0) {
      using E = typename detail::subexpression<typename nodes::results::nodes, Node::id>::type;
      [&]<int... Place>(std::integer_sequence<int, Place...>) {
        visit(E{}, op_of(E{}), operand<Place>(E{})...);
      }(std::make_integer_sequence<int, Node::op::arity>{});
    }
  };
  [&]<int... Index>(std::integer_sequence<int, Index...>) {
    static_cast<void>(
        std::initializer_list<int>{(visit_node(typename nodes::template node<Index>{}), 0)...});
  }(std::make_integer_sequence<int, nodes::size>{});
}

}  // namespace loomtile::inline LOOMTILE_ISA
