// `partition`, and the graph of what it gives.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "loomtile/core/members.hpp"
#include "loomtile/expr/leaves.hpp"
#include "loomtile/partition/annotations.hpp"
#include "loomtile/partition/regions.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// What an annotation's back end says of each node.
template <class Nodes, class Annotation, class = std::make_integer_sequence<int, Nodes::size>>
struct verdicts;

template <class Nodes, class Annotation, int... Index>
struct verdicts<Nodes, Annotation, std::integer_sequence<int, Index...>> {
  using back_end = typename Annotation::back_end;
  static constexpr constant_marks<Nodes::size> constants{Nodes::view};
  static_assert(
      compile_target<back_end> || std::same_as<back_end, the_host> || std::is_final_v<back_end> ||
          !(
              requires { &probe<back_end>::supports; } || requires { &probe<back_end>::prepare; }),
      "loomtile: a back end needs `supports(op, operands...)` and `prepare(function, params...)`");

  /// A leaf of the operand's type, which is far cheaper than its whole expression.
  template <int Operand, class Node = typename Nodes::template node<Operand>>
  using stand_in = std::conditional_t<
      Node::op::kind == op_kind::literal, expr<Node>,
      leaf_expr<leaf<constants.of[Operand] ? op_kind::param : op_kind::input, "operand">,
                typename Node::type>>;

  template <class Op, class... Operands>
  static constexpr bool ask() {
    if constexpr (requires { back_end::supports(operator_handle<Op>{}, Operands{}...); }) {
      return back_end::supports(operator_handle<Op>{}, Operands{}...);
    } else {
      static_assert(
          !requires(back_end device) { device.supports(operator_handle<Op>{}, Operands{}...); },
          "loomtile: a back end's `supports` must be static and constexpr");
      return false;
    }
  }

  template <int Own, int... Place>
  static constexpr bool supports_node(std::integer_sequence<int, Place...> /*operands*/) {
    if constexpr (sizeof...(Place) == 0 || compile_target<back_end> ||
                  std::same_as<back_end, the_host>) {
      return true;
    } else {
      return ask<typename Nodes::template node<Own>::op,
                 stand_in<Nodes::view[Own].operands[Place]>...>();
    }
  }

  static constexpr bool supports[] = {
      supports_node<Index>(std::make_integer_sequence<int, Nodes::view[Index].op->arity>{})...};
  static constexpr bool stops[] = {
      Annotation::template stops_at<typename Nodes::template node<Index>::op>...};

  static constexpr annotation_info info(int place) {
    return {Annotation::is_rule,
            {Annotation::name, back_end::name, compile_target<back_end>, place},
            Annotation::least_work,
            Annotation::roots::values,
            Annotation::roots::size,
            Annotation::from::values,
            Annotation::from::size,
            supports,
            stops};
  }
};

template <class Computation, class... Annotations>
struct regions_in {
  using nodes = graph_of<Computation>;
  static constexpr region_map<nodes::size> map = [] {
    [[maybe_unused]] int place = 0;
    const annotation_info annotations[] = {verdicts<nodes, Annotations>::info(place++)..., {}};
    return find_regions(nodes::storage, annotations, sizeof...(Annotations));
  }();
};

/// The same nodes as the computation's, in running order and with their regions.
template <class Computation, class... Annotations>
struct graph_of<partitioned<Computation, Annotations...>> {
  using whole = graph_of<Computation>;
  using results = typename whole::results;
  static constexpr bool is_single = whole::is_single;
  static constexpr int size = whole::size;

  static constexpr running_order<size> order{
      regions_in<Computation, Annotations...>::map.over(whole::view)};
  static constexpr auto storage = reordered(whole::storage, order);
  static constexpr region_map<size> map = [] {
    const region_map<size>& found = regions_in<Computation, Annotations...>::map;
    region_map<size> moved = found;
    for (int index = 0; index < size; ++index)
      moved.places[index] = found.places[order.nodes[index]];
    return moved;
  }();
  static constexpr graph_view view = map.over(storage.view());

  template <int Index>
  using node = typename list_named<storage.lists[Index]>::last;

  template <class Argument>
  static constexpr bool is_back_end =
      (std::same_as<Argument, typename Annotations::back_end> || ...);
  template <int Region>
  using back_end_of =
      typename std::tuple_element_t<static_cast<std::size_t>(map.regions[Region].annotation),
                                    std::tuple<Annotations...>>::back_end;
};

}  // namespace detail

/// `partition(y, region<"head">(features), offload<special>())`
/// The same computation, with parts of it made into functions by `region` and `offload`.
template <computation Computation, class... Annotations>
constexpr auto partition(Computation /*computation*/, Annotations... /*annotations*/) {
  if constexpr (detail::refused<Computation> || (detail::refused<Annotations> || ...)) {
    return detail::refused_expr{};
  } else if constexpr (detail::is_partitioned<Computation> ||
                       !(detail::annotation<Annotations> && ...)) {
    detail::refusal<detail::message{
        detail::is_partitioned<Computation>
            ? "partition: this is partitioned already. Give all the regions and rules to one call"
            : "partition takes region<\"name\">(instance, ...) and offload<back_end>(...)"}>::
        report();
    return detail::refused_expr{};
  } else if constexpr (!detail::regions_in<Computation, Annotations...>::map.error.empty()) {
    detail::refusal<detail::regions_in<Computation, Annotations...>::map.error>::report();
    return detail::refused_expr{};
  } else {
    return detail::partitioned<Computation, Annotations...>{};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
