// Pass 5: lists the stored tensors that each step reads.
#pragma once

#include <utility>

#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How an epilogue reads a stored tensor: for each axis of the step, the tensor's axis that moves
/// with it, or -1 where the tensor is broadcast.
struct operand_access {
  int node = -1;
  int axes[max_rank]{};
};

constexpr operand_access access_to(const graph_view& graph, int consumer, int place) {
  operand_access access{graph[consumer].operands[place], {-1, -1, -1, -1, -1, -1}};
  for (const index_term& term : access_of(graph, consumer, place))
    access.axes[term.result_axis] = term.axis;
  return access;
}

constexpr bool is_literal_of(const graph_node& node, std::string_view number) {
  return node.op->kind == op_kind::literal && node.op->options.starts_with(", ") &&
         node.op->options.substr(2) == number;
}

/// Whether an element-wise operator in the step `number` reads this operand from memory. Otherwise
/// the step computes it, or it is a literal in the step's type.
template <int Size>
constexpr bool is_loaded(const graph_view& graph, const step_list<Size>& steps, int number,
                         int consumer, int place, bool loads_literals) {
  const int operand = graph[consumer].operands[place];
  if (graph[operand].op->kind == op_kind::literal) {
    const op_info& op = *graph[consumer].op;
    // Other scales differ from layer to layer, and would each take a kernel of their own.
    const bool is_unit_scale = op.has_scale && place == 1 && is_literal_of(graph[operand], "1");
    return loads_literals && ((op.folds_literals >> place) & 1U) == 0 && !is_unit_scale;
  }
  return steps.of[operand].step != number && !steps.of[operand].is_recomputed;
}

/// Whether this is the second operand of a square, or the like, which is then loaded only once.
constexpr bool repeats_operand(const graph_node& node, int place) {
  return place == 1 && node.op->arity == 2 && node.op->is_built_in &&
         node.operands[0] == node.operands[1];
}

/// Whether a node is sure to hold no positive number, since it is a tensor less its own maximum.
constexpr bool is_never_positive(const graph_view& graph, const graph_node& node) {
  if (node.op->arity != 2 || !node.op->is_built_in || node.op->name != "subtract") return false;
  const graph_node& largest = graph[node.operands[1]];
  return largest.op->is("reduce_max") && largest.operands[0] == node.operands[0] &&
         largest.type->rank() == node.type->rank();
}

template <int Count>
struct link_list {
  step_links of[Count + 1];
};

/// Each use of a stored tensor by an epilogue is one epilogue operand. They are numbered in the
/// order of the step's nodes, as in lower.hpp.
template <int Count, int Size>
constexpr link_list<Count> link_steps(const graph_view& graph, const node_roles<Size>& roles,
                                      const step_list<Size>& steps, bool loads_literals) {
  link_list<Count> result;
  for (int number = 0; number < Count; ++number) {
    const step_nodes& step = steps.steps[number];
    step_links& links = result.of[number];
    links.core = step.core;
    if (step.core >= 0) links.op = graph[step.core].op;
    links.output = step.root;
    links.pool = step.pool;
    for (const auto [index, precedes_pool] : steps.members_of(number)) {
      const graph_node& node = graph[index];
      for (int place = 0; place < node.op->arity && index != step.pool; ++place) {
        if (index == step.core) {
          links.operands[links.operand_count++] = node.operands[place];
        } else if (is_loaded(graph, steps, number, index, place, loads_literals)) {
          links.before_pool |= unsigned{precedes_pool} << links.epilogue_operand_count;
          links.epilogue_readers[links.epilogue_operand_count] = index;
          links.epilogue_operands[links.epilogue_operand_count++] = node.operands[place];
        }
      }
    }
    if (step.core < 0 || !roles.of[links.operands[0]].is_border) continue;
    const graph_node& pad = graph[links.operands[0]];
    links.border = std::exchange(links.operands[0], pad.operands[0]);
    if (pad.op->border.has_constant) links.border_constant = pad.operands[1];
  }
  return result;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
