// An order of nodes in which each condition comes before its branches, and the nodes of each
// offloaded region come together.
#pragma once

#include "loomtile/expr/graph_view.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Depth first from the results, with a region as one unit.
template <int Size>
class running_order {
 public:
  constexpr explicit running_order(const graph_view& graph) {
    int last_in_region[Size]{};  // index + 1, or 0 for none
    for (int index = 0; index < Size; ++index) {
      unit_[index] = index;
      next_[index] = -1;
      if (!graph.is_offloaded(index)) continue;
      int& last = last_in_region[graph.region_of(index)];
      if (last > 0) unit_[index] = unit_[last - 1], next_[last - 1] = index;
      last = index + 1;
    }
    for (int place = 0; place < graph.result_count; ++place)
      visit(graph, unit_[graph.results[place]]);
  }

  int nodes[Size]{};
  int cyclic_region = -1;  ///< a region that needs its own result through other nodes

 private:
  enum class state : std::uint8_t { unseen, open, done };
  struct cursor {
    int member = 0;
    int operand = 0;
  };

  constexpr void visit(const graph_view& graph, int start) {
    cursor stack[Size];
    int depth = 0;
    const auto enter = [&](int unit) {
      for (int i = depth - 1; states_[unit] == state::open && cyclic_region < 0 && i >= 0; --i) {
        if (graph.is_offloaded(stack[i].member)) cyclic_region = graph.region_of(stack[i].member);
      }
      if (states_[unit] != state::unseen) return;
      states_[unit] = state::open;
      stack[depth++] = {unit, 0};
    };
    for (enter(start); depth > 0;) {
      cursor& top = stack[depth - 1];
      const int unit = unit_[top.member];
      if (top.operand < graph[top.member].op->arity) {
        const int needed = unit_[graph[top.member].operands[top.operand++]];
        if (needed != unit) enter(needed);
      } else if (next_[top.member] >= 0) {
        top = {next_[top.member], 0};
      } else {
        for (int member = unit; member >= 0; member = next_[member]) nodes[count_++] = member;
        states_[unit] = state::done;
        --depth;
      }
    }
  }

  int unit_[Size]{};  ///< by node: the first node of its unit
  int next_[Size]{};  ///< by node: the next in its unit, or -1
  state states_[Size]{};
  int count_ = 0;
};

template <int Size, int Results>
constexpr graph<Size, Results> reordered(const graph<Size, Results>& from,
                                         const running_order<Size>& order) {
  graph<Size, Results> to;
  int moved_to[Size]{};
  for (int index = 0; index < Size; ++index) moved_to[order.nodes[index]] = index;
  for (int index = 0; index < Size; ++index) {
    graph_node& node = to.nodes[index] = from.nodes[order.nodes[index]];
    for (int i = 0; i < node.op->arity; ++i) node.operands[i] = moved_to[node.operands[i]];
    to.indices.insert(node.id, index);
    to.lists[index] = from.lists[order.nodes[index]];
  }
  for (int place = 0; place < Results; ++place) to.results[place] = moved_to[from.results[place]];
  return to;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
