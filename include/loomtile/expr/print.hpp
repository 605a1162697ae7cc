// An expression as text.
#pragma once

#include <string>

#include "loomtile/core/message.hpp"
#include "loomtile/expr/graph.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// A leaf's name, a literal's value, or `%` and the index of any other node.
inline std::string reference_to(const graph_view& graph, int index) {
  const op_info& op = *graph[index].op;
  if (op.kind == op_kind::literal) return std::string(op.options.substr(2));
  return op.is_leaf() ? std::string(op.name) : join({"%", index});
}

/// A formula, with its operands' names in place of their marks.
inline std::string text_of_formula(const graph_view& graph, const graph_node& node) {
  const std::string_view marked = node.op->options;
  std::string text;
  for (std::size_t at = 0; at < marked.size(); ++at) {
    if (marked[at] == operand_mark) {
      text += reference_to(graph, node.operands[marked[++at] - 'a']);
    } else {
      text += marked[at];
    }
  }
  return text;
}

/// `%3 = conv2d(x, w, stride<2, 2>) | tag<"c1"> : f32[1, 6, 13, 13]`
inline std::string definition_of(const graph_view& graph, int index) {
  const graph_node& node = graph[index];
  std::string text = reference_to(graph, index) + " = ";
  if (node.op->is_leaf()) {
    text += node.op->kind == op_kind::input ? "input" : "param";
  } else if (node.op->kind == op_kind::formula) {
    text += text_of_formula(graph, node);
  } else {
    text += node.op->name;
    for (int i = 0; i < node.op->arity; ++i) {
      text += join({i == 0 ? "(" : ", ", reference_to(graph, node.operands[i])});
    }
    text += join({node.op->options, ")"});
  }
  if (!node.tag.empty()) text += join({" | tag<\"", node.tag, "\">"});
  return text + join({" : ", node.type->element, node.type->shape});
}

/// "only if c is true" after `lead`, or nothing.
inline std::string condition_of(const graph_view& graph, branch needed_in, std::string_view lead) {
  if (needed_in.is_whole()) return {};
  return join({lead, "only if ", reference_to(graph, graph[needed_in.choice].operands[0]),
               needed_in.when ? " is true" : " is false"});
}

inline std::string print_graph(const graph_view& graph) {
  std::string text;
  for (int index = 0; index < graph.size; ++index) {
    if (graph[index].op->kind != op_kind::literal) text += definition_of(graph, index) + '\n';
  }
  for (int place = 0; place < graph.result_count; ++place) {
    text += join({place == 0 ? "return " : ", ", reference_to(graph, graph.results[place])});
  }
  return text + '\n';
}

}  // namespace detail

/// A line for each node, in dependency order, with its type. The text is for people, and may
/// change.
template <computation Computation>
std::string to_string(Computation /*computation*/) {
  if constexpr (detail::refused<Computation>) {
    return {};
  } else {
    return detail::print_graph(detail::graph_of<Computation>::view);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
