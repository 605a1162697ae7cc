// Calls of operators that take formulas for their extents, such as `resize_to`.
#pragma once

#include <type_traits>

#include "loomtile/ops/reindexing/extent_formula.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The operands of a node: its input, and then each other tensor that its formulas measure.
template <class... Tensors>
struct measured {
  static constexpr int place_of(node_id id) {
    int place = 0;
    for (const node_id own : {Tensors::root::id...}) {
      if (own == id) break;
      ++place;
    }
    return place;
  }
};

template <class Operands, class... Written>
struct with_measured {
  using type = Operands;
};
template <class Operands, class Literal, class... Rest>
struct with_measured<Operands, Literal, Rest...> : with_measured<Operands, Rest...> {};
template <class Operands, char Sign, class A, class B, class... Rest>
struct with_measured<Operands, combined_extent<Sign, A, B>, Rest...>
    : with_measured<Operands, A, B, Rest...> {};
template <class... Tensors, class E, int Axis, class... Rest>
struct with_measured<measured<Tensors...>, tensor_extent<E, Axis>, Rest...>
    : with_measured<std::conditional_t<((Tensors::root::id == E::root::id) || ...),
                                       measured<Tensors...>, measured<Tensors..., E>>,
                    Rest...> {};

/// Rewrites a user's formula so that it names each tensor by its place in `Operands`.
template <class Operands, class Literal>
struct bound_formula {
  using type = fixed_extent<Literal::root::op::value>;
};
template <class Operands, class E, int Axis>
struct bound_formula<Operands, tensor_extent<E, Axis>> {
  using type = operand_extent<Operands::place_of(E::root::id), Axis>;
};
template <class Operands, char Sign, class A, class B>
struct bound_formula<Operands, combined_extent<Sign, A, B>> {
  using type = combined_extent<Sign, typename bound_formula<Operands, A>::type,
                               typename bound_formula<Operands, B>::type>;
};

/// How many tensors a call can measure, beside its input and any operands of its own.
template <class Signature>
inline constexpr int most_measured = max_arity - 1;

/// The expression that a call gives. It uses specialisations and no function, because a function
/// would lengthen the compiler's trace of an error.
template <class Signature, options Options, class Operands, class... Written>
struct result_of_call
    : refusal<message{Signature::name, ": give it at most ", max_rank, " extents, of at most ",
                      most_measured<Signature>, " tensors beside its input"}> {
  using type = refused_expr;
};
template <class Signature, options Options, class... Tensors, class... Written>
  requires(sizeof...(Tensors) <= most_measured<Signature> + 1 && sizeof...(Written) <= max_rank)
struct result_of_call<Signature, Options, measured<Tensors...>, Written...> {
  using op = typename Signature::template op<
      Options, sizeof...(Tensors), typename bound_formula<measured<Tensors...>, Written>::type...>;
  using type = decltype(apply<op, Tensors...>());
};
template <class Signature, options Options, class... Written>
struct result_of_call<Signature, Options, refused_expr, Written...> {
  using type = refused_expr;
};

/// A call that waits for its input. `Signature` has a name, a usage, the options `accepted`, and
/// `op<Options, Arity, Formulas...>`.
template <class Signature, options Options, class... Written>
struct call_with_extents : pipeable {
  template <class X>
  using applied_to = typename result_of_call<
      Signature, Options,
      typename std::conditional_t<refused<X>, std::type_identity<refused_expr>,
                                  with_measured<measured<X>, Written...>>::type,
      Written...>::type;

  template <expression X>
  constexpr auto operator()(X /*x*/) const {
    return applied_to<X>{};
  }

  template <class Argument>
  using with = std::conditional_t<is_option<Argument>, call_with_extents,
                                  call_with_extents<Signature, Options, Written..., Argument>>;
};

template <class Call, class... Arguments>
struct with_arguments {
  using type = Call;
};
template <class Call, class First, class... Rest>
struct with_arguments<Call, First, Rest...>
    : with_arguments<typename Call::template with<First>, Rest...> {};

/// What a call with extents can start with. It leaves a user's function of the same name alone.
template <class T>
concept starts_extents = expression<T> || is_formula<T> || is_option<T>;

/// As `operator_function`, for `f(x, extents..., options...)` and `x | f(extents..., options...)`.
template <class Signature>
struct extents_function {
  template <class First, class... Rest>
  constexpr auto operator()(const First& /*first*/, const Rest&... /*rest*/) const {
    constexpr bool has_input = expression<First> && !written_extent<First>;
    if constexpr (refused<First> || (refused<Rest> || ...)) {
      return refused_expr{};
    } else if constexpr (!(has_input || written_extent<First> || is_option<First>) ||
                         !((written_extent<Rest> || is_option<Rest>)&&...)) {
      refusal<message{Signature::name, ": an extent is lit<N>, extent_of<Axis>(x), ",
                      "extent_input<\"name\">, or + - * / of those. Write ",
                      Signature::usage}>::report();
      return refused_expr{};
    } else if constexpr (!options_in<Signature, First, Rest...>::are_valid) {
      refusal<message{Signature::name, ": ",
                      options_in<Signature, First, Rest...>::why.view()}>::report();
      return refused_expr{};
    } else {
      using call = call_with_extents<Signature, options_in<Signature, First, Rest...>::value>;
      if constexpr (has_input) {
        return typename with_arguments<call, Rest...>::type::template applied_to<First>{};
      } else {
        return typename with_arguments<call, First, Rest...>::type{};
      }
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
