// One forward sweep of users' rules over a computation.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "loomtile/expr/tag.hpp"
#include "loomtile/rewrite/inspect.hpp"
#include "loomtile/schedule/schedule.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <class... Selectors>
struct only_at {
  static constexpr int size = sizeof...(Selectors);
  static constexpr selector places[sizeof...(Selectors) + 1] = {Selectors::value..., {}};
};

template <class T>
inline constexpr bool is_only = false;
template <class... Selectors>
inline constexpr bool is_only<only_at<Selectors...>> = true;

template <class... Rules>
struct rule_list {};

/// `rewrite`'s further arguments, sorted.
template <class Rules, class Where, class... Rest>
struct sweep_arguments {
  using rules = Rules;
  using where = Where;
};
template <class... Rules, class Where, class Rule, class... Rest>
  requires(!is_only<Rule>)
struct sweep_arguments<rule_list<Rules...>, Where, Rule, Rest...>
    : sweep_arguments<rule_list<Rules..., Rule>, Where, Rest...> {};
template <class Rules, class... Before, class... Selectors, class... Rest>
struct sweep_arguments<Rules, only_at<Before...>, only_at<Selectors...>, Rest...>
    : sweep_arguments<Rules, only_at<Before..., Selectors...>, Rest...> {};

struct no_rule_applies {};

/// What the first rule that takes these arguments returns.
template <class Rules, class... Arguments>
struct first_applicable {
  using type = no_rule_applies;
};
template <class Rule, class... Rest, class... Arguments>
struct first_applicable<rule_list<Rule, Rest...>, Arguments...>
    : std::conditional_t<std::is_invocable_v<const Rule&, Arguments...>,
                         std::invoke_result<const Rule&, Arguments...>,
                         first_applicable<rule_list<Rest...>, Arguments...>> {};

template <class Old, class New>
static constexpr message flaw_in_replacement() {
  if constexpr (!expression<New>) {
    return {"rewrite: a rule for ", instance_label(Old::info).view(),
            " returns something that is not an expression. To decline, use a `requires` clause"};
  } else if constexpr (!refused<New> && !std::same_as<typename New::type, typename Old::type>) {
    return {"rewrite: a rule turns ",
            label_of(Old::info).view(),
            " ",
            Old::type::value.element,
            Old::type::value.shape,
            " into ",
            New::root::op::name,
            " ",
            type_of<New>.element,
            type_of<New>.shape,
            ". A replacement must keep the shape and the element type"};
  } else {
    return {};
  }
}

template <class Old, class New>
static constexpr auto with_tag_of() {
  if constexpr (refused<New> || std::same_as<typename Old::tag, untagged>) {
    return New{};
  } else {
    return with_tag<typename Old::tag>(New{});
  }
}

/// The node with the id `Old` becomes `New` whatever the rules say, unless `New` is void.
template <class Computation, class Rules, class Where, node_id Old = 0, class New = void>
struct sweep_of {
  using nodes = graph_of<Computation>;

  static constexpr bool is_selected(int index) {
    bool selected = Where::size == 0;
    for (int i = 0; i < Where::size; ++i)
      selected = selected || Where::places[i].picks(nodes::view[index]);
    return selected;
  }

  /// What the node at `Index` becomes. After a fault the rest is refused in silence.
  template <int Index, class = std::make_integer_sequence<int, nodes::view[Index].op->arity>>
  struct at;

  template <int Index>
  struct before : std::bool_constant<at<Index - 1>::failed> {};
  template <int Index>
    requires(Index == 0)
  struct before<Index> : std::false_type {};

  template <int Index, int... Place>
  struct at<Index, std::integer_sequence<int, Place...>> {
    using old = typename nodes::template node<Index>;
    template <int Operand>
    using operand_at = typename at<nodes::view[Index].operands[Operand]>::type;
    static constexpr bool is_open = !before<Index>::value && sizeof...(Place) > 0;
    using replacement = typename first_applicable<
        std::conditional_t<is_open && is_selected(Index), Rules, rule_list<>>,
        operator_handle<typename old::op>, operand_at<Place>...>::type;

    static auto rewritten() {
      if constexpr (before<Index>::value) {
        return refused_expr{};
      } else if constexpr (!std::is_void_v<New> && old::id == Old) {
        return with_tag_of<old, New>();
      } else if constexpr (sizeof...(Place) == 0) {
        return expr<old>{};
      } else if constexpr (!std::same_as<replacement, no_rule_applies>) {
        using given = std::remove_cvref_t<replacement>;
        if constexpr (flaw_in_replacement<old, given>().empty()) {
          return with_tag_of<old, given>();
        } else {
          refusal<flaw_in_replacement<old, given>()>::report();
          return refused_expr{};
        }
      } else if constexpr (Where::size > 0 && is_selected(Index)) {
        refusal<message{
            "rewrite: no rule applies to ", instance_label(old::info).view(),
            ", which only(...) names. Check the rule's parameters and its `requires` clause"}>::
            report();
        return refused_expr{};
      } else {
        return with_tag_of<old, decltype(apply<typename old::op, operand_at<Place>...>())>();
      }
    }
    using type = decltype(rewritten());
    static constexpr bool failed = refused<type>;
  };

  static constexpr message missing = [] {
    for (int i = 0; i < Where::size; ++i) {
      bool found = false;
      for (int index = 0; index < nodes::size; ++index)
        found = found ||
                (Where::places[i].picks(nodes::view[index]) && !nodes::view[index].op->is_leaf());
      if (!found)
        return message{"rewrite: only(...) names `", Where::places[i].text,
                       "`, which is not an operator of this expression. Pass the very instance "
                       "that the expression uses"};
    }
    return message{};
  }();

  /// Nodes are instantiated in order, so none recurses deeply.
  template <int... Index, int... Result>
  static constexpr auto run(std::integer_sequence<int, Index...> /*nodes*/,
                            std::integer_sequence<int, Result...> /*results*/) {
    [[maybe_unused]] constexpr bool failed[] = {at<Index>::failed...};
    if constexpr (expression<Computation>) {
      return typename at<nodes::view.results[0]>::type{};
    } else {
      return outputs(typename at<nodes::view.results[Result]>::type{}...);
    }
  }
};

}  // namespace detail

/// Limits a rewrite to these instances.
template <expression... Instances>
  requires(sizeof...(Instances) > 0)
constexpr auto only(Instances... /*instances*/) {
  if constexpr ((detail::refused<Instances> || ...)) {
    return detail::only_at<>{};
  } else {
    return detail::only_at<detail::select_node<typename Instances::root>...>{};
  }
}

/// Limits a rewrite to the instances with this tag.
template <name Tag>
constexpr detail::only_at<detail::select_tag<Tag>> only() {
  return {};
}

/// Replaces each node by what the first rule that can be called as `rule(operator, operands...)`
/// returns. Operands have been rewritten already, and a rule's result is not visited again.
template <computation Computation, class... Rules>
constexpr auto rewrite(Computation computation, const Rules&... /*rules*/) {
  if constexpr (detail::refused<Computation>) {
    return computation;
  } else if constexpr (detail::is_partitioned<Computation>) {
    static_assert(!detail::is_partitioned<Computation>,
                  "loomtile: rewrite first, and then partition");
    return detail::refused_expr{};
  } else {
    using given = detail::sweep_arguments<detail::rule_list<>, detail::only_at<>, Rules...>;
    using sweep = detail::sweep_of<Computation, typename given::rules, typename given::where>;
    if constexpr (!sweep::missing.empty()) {
      detail::refusal<sweep::missing>::report();
      return detail::refused_expr{};
    } else {
      return sweep::run(std::make_integer_sequence<int, sweep::nodes::size>{},
                        std::make_integer_sequence<int, sweep::nodes::view.result_count>{});
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
