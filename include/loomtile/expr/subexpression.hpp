// The part of an expression that one of its nodes needs.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/expr/key_table.hpp"
#include "loomtile/expr/merge.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Visits some nodes of a list, from the last to the first: the node `root`, and the operands of
/// each visited node that `follow` is called for. It ends with the last of those.
template <int Capacity>
class upstream_walk {
 public:
  constexpr upstream_walk(const list_entry& list, node_id root) : at_(&list) { want(root); }

  constexpr bool has_next() const { return waiting_ > 0; }

  constexpr const list_entry& next() {
    while (wanted_.find(at_->node->id) < 0) at_ = at_->previous;
    --waiting_;
    return *std::exchange(at_, at_->previous);
  }

  constexpr void follow(const basic_node_info<node_id>& node) {
    for (int i = 0; i < node.op->arity; ++i) want(node.operands[i]);
  }

 private:
  constexpr void want(node_id id) {
    if (wanted_.find(id) >= 0) return;
    wanted_.insert(id, 0);
    ++waiting_;
  }

  const list_entry* at_;
  key_table<Capacity> wanted_;
  int waiting_ = 0;
};

template <int Capacity>
struct upstream_nodes : selection<Capacity> {
  node_id start = 0;  ///< a list that is needed whole, and comes before the selected nodes
};

template <int Capacity>
constexpr upstream_nodes<Capacity> upstream_of(const list_entry& list, node_id root) {
  upstream_nodes<Capacity> found;
  for (upstream_walk<Capacity> walk(list, root); walk.has_next();) {
    const list_entry& entry = walk.next();
    found.add(entry);
    if (entry.is_expression()) {
      found.start = entry.previous->hash;
      break;
    }
    walk.follow(*entry.node);
  }
  return found;
}

/// The expression of the node `Root`, out of a list that has it.
template <class List, node_id Root>
struct subexpression {
  struct selected {
    static constexpr auto nodes = upstream_of<List::entry.size>(List::entry, Root);
    template <int Place>
    using at = typename list_named<nodes[Place]>::last;
  };
  using type = expression_of<typename extended<list_named<selected::nodes.start>, selected, 0,
                                               selected::nodes.count>::type>;
};

template <class E, int Place>
using operand_of = typename subexpression<typename E::list, E::root::info.operands[Place]>::type;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
