// The function object behind each operator's public name. It sorts operands from options, and makes
// `f(x, args...)` and `x | f(args...)` the same. A `Signature` has:
//
//   name, arity, usage, accepted            for the checks and their messages
//   required                                optional: options that a call must have
//   op<Options, OperandTypes...>            the operator's type
#pragma once

#include "loomtile/core/compile_error.hpp"
#include "loomtile/expr/apply.hpp"
#include "loomtile/ops/calling/options.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class... Operands>
struct operand_list {
  template <class Argument>
  constexpr auto operator+(Argument /*argument*/) const {
    if constexpr (expression<Argument>) {
      return operand_list<Operands..., Argument>{};
    } else {
      return *this;
    }
  }
};

template <class Signature, class... Arguments>
inline constexpr option_reader options_in = [] {
  option_reader reader{Signature::accepted};
  [[maybe_unused]] const auto read = [&]<class Argument>(Argument argument) {
    if constexpr (is_option<Argument>) reader.read(argument);
  };
  (read(Arguments{}), ...);
  if constexpr (requires { Signature::required; }) {
    if (reader.why.empty() && (Signature::required.bits & ~reader.result.given.bits) != 0)
      reader.why.add({"an option is missing. Write ", Signature::usage});
  }
  return reader;
}();

/// A class, because nvcc counts an empty pack as an argument of an alias.
template <class Signature, options Options, class... Operands>
struct operator_for {
  using type = typename Signature::template op<Options, Operands...>;
};

template <class Signature, options Options, class... Operands>
struct pending_call : pipe_stage {
  template <class X>
  using applied_to = decltype(apply<typename operator_for<Signature, Options, X, Operands...>::type,
                                    X, Operands...>());

  template <expression X>
  constexpr auto operator()(X /*x*/) const {
    return applied_to<X>{};
  }
};

/// The same as calling it, with one level fewer in the trace of an error.
template <expression X, class Signature, options Options, class... Operands>
static constexpr auto operator|(X /*x*/, pending_call<Signature, Options, Operands...> /*call*/) {
  return apply<typename operator_for<Signature, Options, X, Operands...>::type, X, Operands...>();
}

template <class Signature, options Options, class First, class... Rest>
pending_call<Signature, Options, Rest...> without_first(operand_list<First, Rest...>);
template <class Signature, options Options, class... Operands>
pending_call<Signature, Options, Operands...> with_all(operand_list<Operands...>);
template <class First, class... Rest>
First first_of(operand_list<First, Rest...>);

template <class Signature>
struct operator_function {
  template <class... Arguments>
  constexpr auto operator()(const Arguments&... /*arguments*/) const {
    constexpr int count = (0 + ... + (expression<Arguments> ? 1 : 0));
    if constexpr (!((expression<Arguments> || is_option<Arguments>)&&...)) {
      refusal<message{Signature::name, ": an argument is neither an expression nor an option. ",
                      "Data is bound later, to an input or a param, and options are constants ",
                      "such as stride<2>. Write ", Signature::usage}>::report();
      return refused_expr{};
    } else if constexpr (count != Signature::arity && count != Signature::arity - 1) {
      refusal<message{Signature::name, ": the call has ", count,
                      count == 1 ? " operand. Write " : " operands. Write ",
                      Signature::usage}>::report();
      return refused_expr{};
    } else if constexpr (!options_in<Signature, Arguments...>.why.empty()) {
      refusal<message{Signature::name, ": ",
                      options_in<Signature, Arguments...>.why.view()}>::report();
      return refused_expr{};
    } else {
      constexpr options given = options_in<Signature, Arguments...>.result;
      using operands = decltype((operand_list<>{} + ... + Arguments{}));
      if constexpr (count < Signature::arity) {
        return decltype(with_all<Signature, given>(operands{})){};
      } else {
        using pending = decltype(without_first<Signature, given>(operands{}));
        return typename pending::template applied_to<decltype(first_of(operands{}))>{};
      }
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
