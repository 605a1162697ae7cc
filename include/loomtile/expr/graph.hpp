// Types in, values out: one or several results as an array of nodes that constexpr code can walk.
#pragma once

#include <cstddef>
#include <type_traits>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/expr/expr.hpp"
#include "loomtile/expr/running_order.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The nodes of several results, and the results' roots in the order that they were given.
template <class Nodes, class... Roots>
struct output_list {
  using nodes = Nodes;
};

template <class T>
inline constexpr bool is_output_list = false;
template <class Nodes, class... Roots>
inline constexpr bool is_output_list<output_list<Nodes, Roots...>> = true;

/// What `partition` gives.
template <class Computation, class... Annotations>
struct partitioned {
  template <class Data>
  already_refused operator=(Data&& /*data*/) const {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(std::is_void_v<Data>,
                  "loomtile: bind the result that was partitioned, not the partition: y = data");
    return {};
  }
};

template <class T>
inline constexpr bool is_partitioned = false;
template <class Computation, class... Annotations>
inline constexpr bool is_partitioned<partitioned<Computation, Annotations...>> = true;

/// Refused results keep their number, so that a structured binding of them raises no second error.
template <class... Results>
struct is_refused<output_list<refused_expr, Results...>> : std::true_type {};

}  // namespace detail

/// What can be planned and compiled: an expression, the `outputs` of several, or a `partition` of
/// either.
template <class T>
concept computation = expression<T> || detail::is_output_list<std::remove_cvref_t<T>> ||
                      detail::is_partitioned<std::remove_cvref_t<T>>;

/// Several results of one pipeline.
template <expression First, expression... Rest>
constexpr auto outputs(First /*first*/, Rest... /*rest*/) {
  using nodes = typename detail::merged<First, Rest...>::type;
  if constexpr (detail::refused<nodes>) {
    return detail::output_list<nodes, First, Rest...>{};
  } else {
    return detail::output_list<nodes, typename First::root, typename Rest::root...>{};
  }
}

namespace detail {

template <class... Nodes, class... Roots>
constexpr auto flatten_graph(output_list<expr<Nodes...>, Roots...> /*results*/) {
  constexpr int size = sizeof...(Nodes);
  const basic_node_info<node_id>* const newest_first[] = {&Nodes::info...};
  graph<size, sizeof...(Roots)> result;
  bool has_choice = false;
  for (int index = 0; index < size; ++index) {
    const basic_node_info<node_id>& from = *newest_first[size - 1 - index];
    graph_node& to = result.nodes[index];
    to = {from.op, from.type, from.tag, from.id};
    for (int i = 0; i < from.op->arity; ++i) to.operands[i] = result.indices.find(from.operands[i]);
    result.indices.insert(from.id, index);
    result.places[index] = size - 1 - index;
    has_choice = has_choice || from.op->kind == op_kind::choice;
  }
  int place = 0;
  ((result.results[place++] = result.indices.find(Roots::id)), ...);
  return has_choice ? reordered(result, running_order<size>(result.view())) : result;
}

template <class Computation>
struct as_output_list {
  using type = Computation;
};
template <class Root, class... Rest>
struct as_output_list<expr<Root, Rest...>> {
  using type = output_list<expr<Root, Rest...>, Root>;
};

template <class Computation>
struct graph_of {
  static constexpr bool is_single = expression<Computation>;
  using results = typename as_output_list<Computation>::type;
  static constexpr int size = results::nodes::size::value;
  static constexpr auto storage = flatten_graph(results{});
  static constexpr graph_view view = storage.view();

  /// The type of the node at an index of `view`.
  template <int Index>
  using node = node_at<typename results::nodes, static_cast<std::size_t>(storage.places[Index])>;

  template <class Argument>
  static constexpr bool is_back_end = false;
};

}  // namespace detail
}  // namespace loomtile::inline LOOMTILE_ISA
