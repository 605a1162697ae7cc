// The part of an expression that one of its nodes needs.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/expr/merge.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Some of a list's nodes, by their places in it.
template <int Size>
struct selection {
  std::size_t places[Size]{};
  std::size_t count = 0;
};

template <class... Nodes>
static constexpr auto upstream_of(expr<Nodes...> /*list*/, node_id root) {
  constexpr int size = sizeof...(Nodes);
  const basic_node_info<node_id>* const nodes[] = {&Nodes::info...};
  key_table<size> wanted;
  wanted.insert(root, 0);
  selection<size> found;
  for (std::size_t place = 0; place < size; ++place) {
    if (wanted.find(nodes[place]->id) < 0) continue;
    found.places[found.count++] = place;
    for (int i = 0; i < nodes[place]->op->arity; ++i) wanted.insert(nodes[place]->operands[i], 0);
  }
  return found;
}

/// The expression of the node `Root`, out of a list that has it.
template <class List, node_id Root>
struct subexpression {
  static constexpr auto nodes = upstream_of(List{}, Root);
  template <std::size_t... I>
  static auto pick_all(std::index_sequence<I...> /*places*/) {
    return expr<node_at<List, nodes.places[I]>...>{};
  }
  using type = decltype(pick_all(std::make_index_sequence<nodes.count>{}));
};

template <class E, int Place>
using operand_of = typename subexpression<E, E::root::info.operands[Place]>::type;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
