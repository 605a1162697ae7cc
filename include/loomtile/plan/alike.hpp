// Finds the steps that have the same type, so that each type is put together only once.
#pragma once

#include "loomtile/expr/key_table.hpp"
#include "loomtile/plan/links.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The element types, the rank, and if asked the axes that broadcast, as one number.
constexpr node_id outline_of(const tensor_type& type, dtype stored_as, bool with_broadcasts) {
  auto outline = static_cast<node_id>(stored_as) << 12U | static_cast<node_id>(type.element) << 8U |
                 static_cast<node_id>(type.rank());
  for (int axis = 0; with_broadcasts && axis < type.rank(); ++axis)
    outline |= type.broadcasts(axis) ? node_id{1} << (16 + axis) : 0;
  return outline;
}

template <int Count, int Size>
class alike_steps {
 public:
  constexpr alike_steps(const graph_view& graph, const node_role* roles,
                        const step_list<Size>& steps, bool loads_literals) {
    key_table<Count> by_hash;
    int places[Size]{};
    for (int number = 0; number < Count; ++number) {
      const node_id hash = hash_of_step(graph, roles, steps, number, loads_literals, places);
      const int earlier = by_hash.find(hash);
      const bool is_alike = earlier >= 0 && same_operators(graph, steps, earlier, number);
      first[number] = is_alike ? earlier : number;
      if (!is_alike) by_hash.insert(hash, number);
    }
  }

  int first[Count + 1]{};  ///< by step: itself, or an earlier step of the same type

 private:
  /// Of all that lower.hpp reads: the operators, how they are connected, and their operands'
  /// outlines. `places` gets each node's place in the step.
  static constexpr node_id hash_of_step(const graph_view& graph, const node_role* roles,
                                        const step_list<Size>& steps, int number,
                                        bool loads_literals, int* places) {
    const int root = steps.steps[number].root;
    node_id hash = outline_of(*graph[root].type, roles[root].stored_as, false);
    int place = 0;
    for (const auto [index, precedes_pool] : steps.members_of(number)) {
      const graph_node& node = graph[index];
      hash = mix(hash, node.op->hash + static_cast<node_id>(node.op->window.rows.size));
      if (precedes_pool) hash = mix(hash, 1);
      places[index] = place++;
      for (int i = 0; i < node.op->arity; ++i) {
        const int operand = node.operands[i];
        const graph_node& read = graph[operand];
        if (is_never_positive(graph, read)) hash = mix(hash, 2);
        if (index == steps.steps[number].core ||
            is_loaded(graph, steps, number, index, i, loads_literals)) {
          hash = mix(hash, outline_of(*read.type, roles[operand].stored_as,
                                      node.op->kind == op_kind::elementwise)
                               << 1U);
          if (repeats_operand(node, i)) hash = mix(hash, 1);
        } else if (read.op->kind == op_kind::literal) {
          hash = mix(hash, read.id);
        } else {
          hash = mix(hash, static_cast<node_id>(places[operand]) << 1U | 1U);
        }
      }
    }
    return hash;
  }

  /// Operators of different types may have one hash, such as convolutions of different widths.
  static constexpr bool same_operators(const graph_view& graph, const step_list<Size>& steps,
                                       int one, int other) {
    const member_range a = steps.members_of(one);
    const member_range b = steps.members_of(other);
    bool same = a.count == b.count;
    for (int i = 0; same && i < a.count; ++i)
      same = is_same_operator(graph[a.first[i].node].op, graph[b.first[i].node].op);
    return same;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
