// The function object behind each operator's public name. It sorts operands from options, and makes
// `f(x, args...)` and `x | f(args...)` the same. A `Signature` has:
//
//   name, arity, usage, accepted            for the checks and their messages
//   required                                optional: options that a call must have
//   is_for_pipes                            optional: false if a call must name every operand
//   op<Options, OperandTypes...>            the operator's type
#pragma once

#include "loomtile/core/compile_error.hpp"
#include "loomtile/expr/apply.hpp"
#include "loomtile/ops/calling/options.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class... Operands>
struct operand_list {};

template <class List, class... Arguments>
struct expressions_among {
  using type = List;
};
template <class List, class Other, class... Rest>
struct expressions_among<List, Other, Rest...> {
  using type = typename expressions_among<List, Rest...>::type;
};
template <class... Operands, class Root, node_id Earlier, class UserOps, class... Rest>
struct expressions_among<operand_list<Operands...>, expr<Root, Earlier, UserOps>, Rest...> {
  using type = typename expressions_among<operand_list<Operands..., expr<Root, Earlier, UserOps>>,
                                          Rest...>::type;
};

/// The operands among a call's arguments, as an `operand_list`.
template <class... Arguments>
using operands_in = typename expressions_among<operand_list<>, Arguments...>::type;

/// A call's options, or in `why` what is wrong with them. Each argument that is no option is
/// `no_option` here, so that all calls with the same options share the work.
template <class Signature, class... Options>
struct given_options {
  static constexpr option_reader read_all() {
    option_reader reader{Signature::accepted};
    (reader.read(Options{}), ...);
    if constexpr (requires { Signature::required; }) {
      if (reader.why.empty() && (Signature::required.bits & ~reader.result.given.bits) != 0)
        reader.why.add({"an option is missing. Write ", Signature::usage});
    }
    return reader;
  }

  using signature = Signature;
  static constexpr message why = read_all().why;
  static constexpr bool are_valid = why.empty();
  static constexpr options value = read_all().result;
};

template <class Signature, class... Arguments>
using options_in =
    given_options<Signature, std::conditional_t<is_option<Arguments>, Arguments, no_option>...>;

/// The operator's type for these options and operands. It is a class, because nvcc counts an empty
/// pack as an argument of an alias.
template <class Signature, options Options, class... Operands>
struct operator_for {
  using type = typename Signature::template op<Options, Operands...>;
};

/// The same for a `given_options`. g++ takes a type as a template argument faster than a value.
template <class Given, class... Operands>
struct operator_given {
  using type = typename Given::signature::template op<Given::value, Operands...>;
};

/// A call that waits for its first operand.
template <class Given, class Operands>
struct pending_call;
template <class Given, class... Operands>
struct pending_call<Given, operand_list<Operands...>> : pipeable {
  template <class X>
  using applied_to =
      decltype(apply<typename operator_given<Given, X, Operands...>::type, X, Operands...>());

  template <expression X>
  constexpr auto operator()(X /*x*/) const {
    return applied_to<X>{};
  }
};

/// The same as calling it, with one level fewer in the trace of an error.
template <expression X, class Given, class... Operands>
static constexpr auto operator|(X /*x*/, pending_call<Given, operand_list<Operands...>> /*call*/) {
  return decltype(apply<typename operator_given<Given, X, Operands...>::type, X, Operands...>()){};
}

template <class Given, class First, class... Rest>
pending_call<Given, operand_list<Rest...>> without_first(operand_list<First, Rest...>);
template <class First, class... Rest>
First first_of(operand_list<First, Rest...>);

/// An index of a formula is no operand. A function takes one only so that its error can say so.
template <class T>
concept formula_index = requires { typename T::formula_index_tag; };
template <class T>
concept expression_or_index = expression<T> || formula_index<T>;

template <class Signature>
concept for_pipes = !requires { Signature::is_for_pipes; } || Signature::is_for_pipes;

template <class Signature>
struct operator_function {
  template <class... Arguments>
  constexpr auto operator()(const Arguments&... /*arguments*/) const {
    using given = options_in<Signature, Arguments...>;
    constexpr int count = (0 + ... + (expression<Arguments> ? 1 : 0));
    if constexpr ((formula_index<Arguments> || ...)) {
      refusal<message{Signature::name, ": an index is no value. Write cast<float>(i) or ",
                      "cast<i32>(i), and a constant as lit<1>"}>::report();
      return refused_expr{};
    } else if constexpr (!((expression<Arguments> || is_option<Arguments>)&&...)) {
      refusal<message{Signature::name, ": an argument is neither an expression nor an option. ",
                      "Data is bound later, to an input or a param, and options are constants ",
                      "such as stride<2>. Write ", Signature::usage}>::report();
      return refused_expr{};
    } else if constexpr (count != Signature::arity &&
                         (count != Signature::arity - 1 || !for_pipes<Signature>)) {
      refusal<message{Signature::name, ": the call has ", count,
                      count == 1 ? " operand. Write " : " operands. Write ",
                      Signature::usage}>::report();
      return refused_expr{};
    } else if constexpr (!given::are_valid) {
      refusal<message{Signature::name, ": ", given::why.view()}>::report();
      return refused_expr{};
    } else if constexpr (count < Signature::arity) {
      return pending_call<given, operands_in<Arguments...>>{};
    } else {
      using operands = operands_in<Arguments...>;
      using pending = decltype(without_first<given>(operands{}));
      return typename pending::template applied_to<decltype(first_of(operands{}))>{};
    }
  }
};

/// The signature of an operator that takes no options.
template <class Op>
struct plain_signature {
  static constexpr std::string_view name = Op::name;
  static constexpr std::string_view usage = Op::usage;
  static constexpr int arity = Op::arity;
  static constexpr option_kinds accepted{};
  template <options, class...>
  using op = Op;
};

template <class Op>
using plain_function = operator_function<plain_signature<Op>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
