// Computations as Graphviz's DOT, with a box around each region and each kernel.
#pragma once

#include <string>

#include "loomtile/core/owners.hpp"
#include "loomtile/partition/functions.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Names are users' text, and must stay text in a label.
inline std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c == '\n'  ? std::string("\\n")
              : c == '&' ? std::string("&amp;")
                         : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
  }
  return quoted + '"';
}

class dot_printer {
 public:
  /// `kernels` has each node's kernel, counted from 1, or 0.
  dot_printer(const graph_view& graph, table<int> kernels)
      : graph_(graph), kernels_(std::move(kernels)) {}

  std::string print() const {
    std::string text =
        "digraph loomtile {\n  graph [fontname=Helvetica, fontsize=10, labeljust=l, "
        "ranksep=0.25];\n"
        "  node [fontname=Helvetica, fontsize=10, shape=box, style=\"rounded,filled\", "
        "fillcolor=white, height=0.3];\n"
        "  edge [fontname=Helvetica, fontsize=9, arrowsize=0.6];\n";
    for (int region = 0; region < graph_.region_count; ++region) {
      const region_info& own = graph_.regions[region];
      const std::string title =
          join({own.name().view(), own.is_call() ? " on " : "", own.back_end});
      text += box(join({"region_", region}), title, own.is_call() ? "moccasin" : "gray92",
                  print_nodes(region));
    }
    text += print_nodes(-1);
    for (int index = 0; index < graph_.size; ++index) {
      const graph_node& node = graph_[index];
      for (int i = 0; i < node.op->arity; ++i) {
        constexpr std::string_view roles[] = {" [label=\" if\"]", " [label=\" then\"]",
                                              " [label=\" else\"]"};
        text += join({"  n", node.operands[i], " -> n", index,
                      node.op->kind == op_kind::choice ? roles[i] : "", ";\n"});
      }
    }
    return text + "}\n";
  }

 private:
  static std::string box(const std::string& id, const std::string& title, std::string_view colour,
                         const std::string& contents) {
    return join({"  subgraph cluster_", id, " {\n  label=", dot_string(title),
                 "; style=filled; color=gray60; fillcolor=", colour, ";\n", contents, "  }\n"});
  }

  std::string print_node(int index) const {
    const graph_node& node = graph_[index];
    const std::string title =
        node.op->is_leaf() ? reference_to(graph_, index)
        : node.op->kind == op_kind::formula
            ? join({node.tag, node.tag.empty() ? "" : ": ", text_of_formula(graph_, node)})
            : join({label_of(node).view(), node.op->options});
    return join({"  n", index,
                 " [label=", dot_string(join({title, "\n", node.type->element, node.type->shape})),
                 node.op->kind == op_kind::input ? ", fillcolor=honeydew"
                 : node.op->is_leaf()            ? ", fillcolor=gray96"
                                                 : "",
                 graph_.result_place(index) >= 0 ? ", penwidth=2" : "", "];\n"});
  }

  std::string print_nodes(int region) const {
    table<std::string> by_kernel(kernels_.size() + 1);
    for (int index = 0; index < graph_.size; ++index) {
      if (graph_.region_of(index) == region) by_kernel[kernels_[index]] += print_node(index);
    }
    for (int kernel = 1; kernel < by_kernel.size(); ++kernel) {
      if (!by_kernel[kernel].empty())
        by_kernel[0] += box(join({"kernel_", kernel}), join({"kernel ", kernel}), "lightblue",
                            by_kernel[kernel]);
    }
    return by_kernel[0];
  }

  graph_view graph_;
  table<int> kernels_;
};

/// Numbered as `explain` numbers them.
template <class Request>
table<int> kernels_by_node() {
  const auto& stages = planned::stages<Request>.of;
  const auto runs = [&](int number) {
    return !planned::buffers<Request>.timings[number].in_compile;
  };
  table<int> kernels(Request::nodes::view.size);
  for (int index = 0; index < kernels.size(); ++index) {
    const node_fate& fate = planned::steps<Request>.of[index];
    for (int number = 0; fate.step >= 0 && runs(fate.step) && number <= stages[fate.step].last;
         ++number)
      kernels[index] += stages[number].last == number && runs(number) ? 1 : 0;
  }
  return kernels;
}

}  // namespace detail

/// A picture of the nodes and regions, for `dot -Tsvg`.
template <computation Computation>
std::string to_dot(Computation /*computation*/) {
  if constexpr (detail::refused<Computation>) {
    return {};
  } else {
    const detail::graph_view& graph = detail::graph_of<Computation>::view;
    return detail::dot_printer(graph, detail::table<int>(graph.size)).print();
  }
}

/// The same, with the kernels that `compile` would make on the host.
template <computation Computation, compile_target Target,
          schedule Schedule = detail::schedule_list<>>
std::string to_dot(Computation computation, Target target, Schedule schedule = {}) {
  if constexpr (is_legal(Computation{}, Target{}, Schedule{})) {
    using request = detail::plan_request<Computation, Target, Schedule>;
    return detail::dot_printer(request::nodes::view, detail::kernels_by_node<request>()).print();
  } else {
    static_cast<void>(plan_of(computation, target, schedule));  // reports the fault
    return {};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
