// Types in, values out: one or several results as an array of nodes that constexpr code can walk.
#pragma once

#include <cstddef>
#include <type_traits>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/expr/expr.hpp"
#include "loomtile/expr/running_order.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The list of several results' nodes, and the results' roots in the order that they were given.
/// `UserOps` is as in `expr`.
template <class Nodes, class UserOps, class... Roots>
struct output_list {
  using nodes = Nodes;
};

template <class T>
inline constexpr bool is_output_list = false;
template <class... Parts>
inline constexpr bool is_output_list<output_list<Parts...>> = true;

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
struct is_refused<output_list<refused_expr, void, Results...>> : std::true_type {};

}  // namespace detail

/// What can be planned and compiled: an expression, the `outputs` of several, or a `partition` of
/// either.
template <class T>
concept computation = expression<T> || detail::is_output_list<std::remove_cvref_t<T>> ||
                      detail::is_partitioned<std::remove_cvref_t<T>>;

/// Several results of one pipeline: `compile(outputs(boxes, scores), target::cpu)`. Calling that
/// pipeline gives a `std::tuple` of tensors, even if there is only one.
template <expression First, expression... Rest>
constexpr auto outputs(First /*first*/, Rest... /*rest*/) {
  using nodes = typename detail::merged<typename First::list, typename Rest::list...>::type;
  if constexpr (detail::refused<nodes>) {
    return detail::output_list<nodes, void, First, Rest...>{};
  } else {
    return detail::output_list<nodes, typename nodes::users, typename First::root,
                               typename Rest::root...>{};
  }
}

namespace detail {

template <int Size, std::size_t Results>
constexpr auto flatten_graph(const list_entry& list, const node_id (&roots)[Results]) {
  const list_entry* entries[Size]{};
  const list_entry* at = &list;
  for (int back = 0; back < Size; ++back, at = at->previous) entries[back] = at;

  graph<Size, int{Results}> result;
  bool has_choice = false;
  for (int index = 0; index < Size; ++index) {
    const list_entry& entry = *entries[Size - 1 - index];
    const basic_node_info<node_id>& from = *entry.node;
    graph_node& to = result.nodes[index];
    to = {from.op, from.type, from.tag, from.id};
    for (int i = 0; i < from.op->arity; ++i) {
      to.operands[i] = result.indices.find(from.operands[i]);
      if (result.nodes[to.operands[i]].type->dyn_axes != 0) to.shape = from.shape;
    }
    result.indices.insert(from.id, index);
    result.lists[index] = entry.hash;
    has_choice = has_choice || from.op->kind == op_kind::choice;
  }
  for (std::size_t place = 0; place < Results; ++place)
    result.results[place] = result.indices.find(roots[place]);
  return has_choice ? reordered(result, running_order<Size>(result.view())) : result;
}

template <class Nodes, class UserOps, class... Roots>
constexpr auto flatten_graph(output_list<Nodes, UserOps, Roots...> /*results*/) {
  const node_id roots[] = {Roots::id...};
  return flatten_graph<Nodes::entry.size>(Nodes::entry, roots);
}

template <class Computation>
struct as_output_list {
  using type = Computation;
};
template <class Root, node_id Earlier, class UserOps>
struct as_output_list<expr<Root, Earlier, UserOps>> {
  using type = output_list<node_list<Earlier, Root>, UserOps, Root>;
};

template <class Computation>
struct graph_of {
  static constexpr bool is_single = expression<Computation>;
  using results = typename as_output_list<Computation>::type;
  static constexpr int size = results::nodes::entry.size;
  static constexpr auto storage = flatten_graph(results{});
  static constexpr graph_view view = storage.view();

  /// The type of the node at an index of `view`.
  template <int Index>
  using node = typename list_named<storage.lists[Index]>::last;

  template <class Argument>
  static constexpr bool is_back_end = false;
};

}  // namespace detail
}  // namespace loomtile::inline LOOMTILE_ISA
