// `scan`: a recurrence with a step of the user's own.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "loomtile/expr/leaves.hpp"
#include "loomtile/ops/reindexing/parts.hpp"
#include "loomtile/ops/scan/hoisting.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// What a step returned, as an `operand_list`; void if it is neither expressions nor one.
template <class Returned>
struct new_states {
  using type = std::conditional_t<expression<Returned>, operand_list<Returned>, void>;
};
template <expression... States>
struct new_states<std::tuple<States...>> {
  using type = operand_list<std::remove_cvref_t<States>...>;
};

/// A scan of `X` along `Axis`, which counts from the first. It gives the first state, or with
/// `Shown` above 1 all of them.
template <class Step, int Axis, bool InReverse, int Shown, class X, class... Initial>
class scan_builder {
  static constexpr int count = sizeof...(Initial);
  static constexpr int rank = type_of<X>.rank();

  /// The first initial state that has features says how many.
  static constexpr index_t last_extent = [] {
    for (const tensor_type& initial : {type_of<Initial>...}) {
      if (Axis < rank - 1 && initial.rank() > 0) return initial[initial.rank() - 1];
    }
    return dyn;
  }();

  template <int... Own>
  static auto state_type(std::integer_sequence<int, Own...> /*axes*/) {
    return typed<float,
                 (Own == rank - 1 && last_extent != dyn ? last_extent : type_of<X>[Own])...>{};
  }
  using state = decltype(state_type(std::make_integer_sequence<int, rank>{}));

  template <int Number>
  using stand_in = leaf_expr<state_leaf<mix(0, spelling_of_type<Step>()), Number>, state>;

  /// It gets the scan's axis, unless it broadcasts correctly as it is.
  template <class E>
  static auto aligned() {
    constexpr int place = Axis - (rank - 1 - type_of<E>.rank());
    if constexpr (E::root::op::kind == op_kind::literal) {
      return literal_expr<float, E::root::op::written>{};
    } else if constexpr (place <= 0) {
      return E{};
    } else {
      return apply<unsqueeze_op<1U << place, 1>, E>();
    }
  }

  static constexpr message flaw_in_operands() {
    message why;
    if (!check_axis(why, Axis, type_of<X>)) return why;
    if (rank == max_rank) return {"the sequence may have at most ", max_rank - 1, " axes"};
    const bool is_literal[] = {(Initial::root::op::kind == op_kind::literal)...};
    int place = 0;
    for (const tensor_type& initial : {type_of<Initial>...}) {
      if (!is_literal[place++] && !check_float(why, "initial state", initial)) return why;
      if (initial.rank() >= rank)
        return {"the initial state ", initial.shape,    " must lack axis ", Axis,
                " of the sequence ",  type_of<X>.shape, ". Squeeze it out"};
    }
    return why;
  }

  template <class... News>
  static constexpr message flaw_in_states() {
    if (sizeof...(News) != count)
      return {"the step returns ", sizeof...(News), " states, and there are ", count,
              " initial ones"};
    for (const tensor_type& fresh : {type_of<News>...}) {
      bool fits = fresh.element == dtype::f32 && fresh.rank() == rank;
      for (int axis = 0; fits && axis < rank; ++axis)
        fits = may_equal(fresh[axis], state::value[axis]);
      if (!fits)
        return {"the step returns ",
                fresh.element,
                fresh.shape,
                " for a state that is f32",
                state::value.shape,
                ". States have the sequence's extents, but for the initial state's last"};
    }
    return {};
  }

  /// A fault is reported only at the end, which keeps the compiler's trace short. One with no text
  /// has been reported already.
  template <message Why>
  struct refused_for {};

  template <message Why, int... Number>
  static auto reported(refused_for<Why> /*fault*/,
                       std::integer_sequence<int, Number...> /*states*/) {
    if constexpr (!Why.empty()) refusal<message{"scan: ", Why.view()}>::report();
    if constexpr (Shown == 1) {
      return refused_expr{};
    } else {
      return std::tuple{(static_cast<void>(Number), refused_expr{})...};
    }
  }
  static auto reported(auto states, auto /*numbers*/) { return states; }

  template <class... News, int... Number>
  static auto from_step(operand_list<News...> /*states*/,
                        std::integer_sequence<int, Number...> /*numbers*/) {
    using step = decltype(outputs(News{}...));
    if constexpr (refused<step>) {
      return refused_for<message{}>{};
    } else if constexpr (!flaw_in_states<News...>().empty()) {
      return refused_for<flaw_in_states<News...>()>{};
    } else {
      using parts = hoisted<step, Axis, stand_in<Number>...>;
      if constexpr (!parts::draft.error.empty()) {
        return refused_for<parts::draft.error>{};
      } else {
        using all = decltype(parts::template stacked_states<InReverse, last_extent, Shown, X,
                                                            decltype(aligned<Initial>())...>());
        if constexpr (Shown == 1) {
          return apply<squeeze_op<1>, all>();
        } else {
          return std::tuple<
              applied<squeeze_op<1>, applied<slice_op<0, Number, Number + 1>, all>>...>{};
        }
      }
    }
  }

  template <int... Number>
  static auto build([[maybe_unused]] std::integer_sequence<int, Number...> numbers) {
    if constexpr (refused<X> || (refused<Initial> || ...)) {
      return refused_for<message{}>{};
    } else if constexpr (!flaw_in_operands().empty()) {
      return refused_for<flaw_in_operands()>{};
    } else if constexpr (!std::is_invocable_v<const Step&, X, stand_in<Number>...>) {
      return refused_for<message{"the step must take the sequence and ", count,
                                 count == 1 ? " state" : " states",
                                 ", such as [](auto x, auto h) { return x + h; }"}>{};
    } else {
      using returned = std::invoke_result_t<const Step&, X, stand_in<Number>...>;
      using news = typename new_states<std::remove_cvref_t<returned>>::type;
      if constexpr (std::is_void_v<news>) {
        return refused_for<message{
            "the step must return the new state, or a std::tuple of them"}>{};
      } else {
        return from_step(news{}, numbers);
      }
    }
  }

 public:
  using each_state = std::make_integer_sequence<int, count>;
  using type = decltype(reported(build(each_state{}), each_state{}));
};

/// A scan that waits for its sequence.
template <class Step, class Given, class Initial>
struct pending_scan;
template <class Step, class Given, class... Initial>
struct pending_scan<Step, Given, operand_list<Initial...>> : pipeable {
  template <class X>
  using applied_to = typename scan_builder<Step, Given::value.axis_or(0, type_of<X>.rank()),
                                           Given::value.given.has(option_kind::in_reverse),
                                           sizeof...(Initial), X, Initial...>::type;

  template <expression X>
  constexpr auto operator()(X /*x*/) const {
    return applied_to<X>{};
  }
};

struct scan_signature {
  static constexpr std::string_view usage = "x | scan(step, initial state..., axis<0>)";
  static constexpr option_kinds accepted{option_kind::axis, option_kind::in_reverse};
};

template <class Step, class... Arguments>
constexpr auto scan_call() {
  using given = options_in<scan_signature, Arguments...>;
  if constexpr (!((expression<Arguments> || is_option<Arguments>)&&...) ||
                !(expression<Arguments> || ...) || expression<Step> || is_option<Step>) {
    refusal<message{
        "scan: it takes a function and the expressions that the states start as, "
        "such as lit<0>. Write ",
        given::signature::usage}>::report();
    return refused_expr{};
  } else if constexpr (!given::are_valid) {
    refusal<message{"scan: ", given::why.view()}>::report();
    return refused_expr{};
  } else {
    return pending_scan<Step, given, operands_in<Arguments...>>{};
  }
}

}  // namespace detail

/// `x | scan([](auto x, auto h) { return tanh(linear(x, w) + linear(h, r)); }, h0)`
/// The state after each step of a recurrence along axis 0, or `axis<N>`. With several states, the
/// step and the scan each give a `std::tuple`. What does not depend on a state is computed for all
/// steps at once.
/// Options: `axis`, `in_reverse`.
template <class Step, class... Arguments>
  requires(!expression<Step> && ((expression<Arguments> || detail::is_option<Arguments>) || ...))
constexpr auto scan(const Step& /*step*/, const Arguments&... /*arguments*/) {
  return detail::scan_call<Step, Arguments...>();
}

/// `scan(x, step, h0)`
/// The same with the sequence first.
template <expression X, class Step, class... Arguments>
constexpr auto scan(const X& /*x*/, const Step& /*step*/, const Arguments&... /*arguments*/) {
  using call = decltype(detail::scan_call<Step, Arguments...>());
  if constexpr (detail::refused<call>) {
    return call{};
  } else {
    return typename call::template applied_to<X>{};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
