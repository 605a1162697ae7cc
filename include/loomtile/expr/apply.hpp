// Applying an operator to expressions, directly or through a pipe.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/expr/expr.hpp"
#include "loomtile/expr/merge.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What a shape rule made of its operands.
struct verdict {
  message why;
  tensor_type type;
};

constexpr verdict judge(shape_rule rule, std::initializer_list<tensor_type> operands) {
  verdict result;
  result.type = rule(result.why, operands.begin());
  extents known = result.type.shape;
  for (int axis = 0; axis < known.rank(); ++axis) known[axis] = max_of(known[axis], 1);
  if (!is_addressable(known)) result.why.add({"the result ", result.type.shape, " is too large"});
  return result;
}

/// A shape rule's verdict, worked out once for each operator and operand types.
template <class Op, class... Types>
struct inferred {
  static constexpr verdict value =
      judge(shape_rule_of<Op, std::index_sequence_for<Types...>>, {Types::value...});

  template <std::size_t... Axis>
  static typed<element_of<value.type.element>, value.type[Axis]...> lower(
      std::index_sequence<Axis...>);

  using type = decltype(lower(std::make_index_sequence<std::size_t{value.type.rank()}>{}));
};

/// An operator that is defined in terms of others specialises this. `type` is the expression that
/// stands for `Op` of these operands.
template <class Op, class... Operands>
struct lowering {
  using type = void;
};

/// Spells an expression's type anew, from deduced types and plain numbers. nvcc remembers how a
/// template's arguments were written, and would follow them back through every path of the graph.
template <class Op, node_id Earlier, node_id Id, node_id... Operands, class... UserOps, class T,
          index_t... Extents>
static auto with_root(user_ops<UserOps...> /*users*/, typed<T, Extents...> /*type*/) {
  return expr<node<Op, typed<T, Extents...>, untagged, Id, Operands...>, Earlier,
              user_ops<UserOps...>>{};
}

/// A shape rule takes a formula's term for a tensor of rank 0, so its fault alone would mislead.
template <class Op>
inline constexpr std::string_view hint_on_terms =
    requires { requires Op::kind == op_kind::elementwise || Op::kind == op_kind::term; }
        ? ""
        : "a term such as a(i, j) is one element. For a tensor, put it in compute<i, j>(...). As "
          "it is, ";

/// The expression for `Op` of `Operands`, or one compile error.
template <class Op, class... Operands>
static constexpr auto apply() {
  using operands = typename merged<typename Operands::list...>::type;
  if constexpr (std::is_same_v<operands, refused_expr>) {
    return refused_expr{};
  } else if constexpr (!std::is_void_v<typename lowering<Op, Operands...>::type>) {
    return typename lowering<Op, Operands...>::type{};
  } else {
    using result = inferred<Op, typename Operands::root::type...>;
    if constexpr (result::value.why.empty()) {
      return decltype(with_root<Op, operands::hash, mix_all(op_hash<Op>, {Operands::root::id...}),
                                Operands::root::id...>(typename operands::users{},
                                                       typename result::type{})){};
    } else {
      refusal<message{Op::name, ": ", operands::entry.has_terms ? hint_on_terms<Op> : "",
                      result::value.why.view()}>::report();
      return refused_expr{};
    }
  }
}

template <class Op, class... Operands>
using applied = decltype(apply<Op, Operands...>());

/// Whether the shape rule of `Op` accepts these. A lowering that requires it leaves faults to that
/// rule.
template <class Op, class... Operands>
concept fits = inferred<Op, typename Operands::type...>::value.why.empty();

/// The base of what waits for its first operand, such as `relu()`. It has `applied_to<X>`, the type
/// of the result, and a call operator that returns one.
struct pipeable {};

template <class T>
concept is_pipeable = std::is_base_of<pipeable, T>::value;

template <class T>
inline constexpr bool is_option = false;

/// `x | f` is `f(x)`, for a pending call or for a user's function.
template <expression X, class Function>
static constexpr auto operator|(X x, Function function) {
  if constexpr (refused<Function>) {
    return refused_expr{};
  } else if constexpr (expression<Function>) {
    refusal<message{Function::root::op::name, ": after `|`, leave out the first operand: write ",
                    "x | f(others...) or f(x, others...)"}>::report();
    return refused_expr{};
  } else if constexpr (is_option<Function>) {
    static_assert(
        !is_option<Function>,
        "loomtile: an option goes in its operator's call, not after `|`: x | conv2d(w, stride<2>)");
    return refused_expr{};
  } else if constexpr (is_pipeable<Function>) {
    return typename Function::template applied_to<X>{};
  } else if constexpr (expression<decltype(function(x))>) {
    return function(x);
  } else {
    static_assert(expression<decltype(function(x))>,
                  "loomtile: what follows `|` lacks an operand: write x | conv2d(weights)");
    return refused_expr{};
  }
}

/// Calls joined by `|`. They form one flat list, so that an error in one has a short trace.
template <class... Calls>
struct chained_calls : pipeable {
  template <class X>
  using applied_to = decltype((X{} | ... | Calls{}));

  constexpr auto operator()(expression auto x) const { return applied_to<decltype(x)>{}; }
};

/// Calls chain before they have an operand: `constexpr auto block = conv2d(w) | relu();`.
template <is_pipeable First, is_pipeable Second>
constexpr chained_calls<First, Second> operator|(First /*first*/, Second /*second*/) {
  return {};
}
template <class... Calls, is_pipeable Next>
constexpr chained_calls<Calls..., Next> operator|(chained_calls<Calls...> /*calls*/,
                                                  Next /*next*/) {
  return {};
}
constexpr refused_expr operator|(is_pipeable auto /*call*/, refused_expr /*next*/) { return {}; }

}  // namespace loomtile::inline LOOMTILE_ISA::detail
