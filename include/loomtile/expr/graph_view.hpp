// A computation as an array of nodes that constexpr code can walk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "loomtile/expr/key_table.hpp"
#include "loomtile/expr/merge.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For arrays whose elements have defaults other than zero, and are not all assigned whole. From
/// -O1 up, g++ 12 loses those defaults the second time that it evaluates a function.
template <class T, std::size_t Size>
constexpr void set_defaults(T (&items)[Size]) {
  for (T& item : items) item = T{};
}

/// `operands` are indices of earlier nodes.
using graph_node = basic_node_info<int>;

/// A part of a partitioned computation.
struct region_info {
  /// Whether a back end runs it. Otherwise it is only a border that no kernel crosses.
  constexpr bool is_call() const { return !back_end.empty(); }
  constexpr message name() const { return serial < 0 ? message{stem} : message{stem, "_", serial}; }

  std::string_view stem;
  std::string_view back_end;
  bool is_target = false;  ///< the back end is built in, and so takes schedules
  int annotation = 0;      ///< the argument of `partition` that made it
  int serial = -1;         ///< its number among those that rules made for its back end
};

enum class placed_because : std::uint8_t {
  no_rule,
  named,
  supported,
  unsupported,
  constant,
  is_choice,
  stop,
  after_stop,
  too_little_work
};

struct node_place {
  int region = -1;
  placed_because why = placed_because::no_rule;
  index_t work = 0;  ///< the work in the region that a rule found for it
};

/// Nodes in dependency order, and which of them are results.
struct graph_view {
  const graph_node* nodes = nullptr;
  int size = 0;
  const int* results = nullptr;
  int result_count = 0;
  int region_count = 0;
  const region_info* regions = nullptr;
  const node_place* places = nullptr;  ///< by node, if `is_partitioned`
  bool is_partitioned = false;
  /// The nodes that `simplify` did away with. They follow the others, and serve only `extents_of`.
  int dropped = 0;

  constexpr const graph_node& operator[](int index) const { return nodes[index]; }

  /// The node's place among the results, or -1.
  constexpr int result_place(int index) const {
    for (int place = 0; place < result_count; ++place) {
      if (results[place] == index) return place;
    }
    return -1;
  }

  constexpr int region_of(int index) const { return is_partitioned ? places[index].region : -1; }
  constexpr bool is_offloaded(int index) const {
    return region_of(index) >= 0 && regions[region_of(index)].is_call();
  }

  /// Whether a node is known once the params are, given `is_constant(index)` for its operands.
  constexpr bool folds(int index, auto is_constant) const {
    const graph_node& node = nodes[index];
    bool constant = node.op->kind != op_kind::input && !is_offloaded(index);
    for (int i = 0; constant && i < node.op->arity; ++i) constant = is_constant(node.operands[i]);
    return constant && result_place(index) < 0;
  }
};

/// By node: whether it is known once the params are.
template <int Size>
struct constant_marks {
  constexpr explicit constant_marks(const graph_view& graph) {
    for (int index = 0; index < Size; ++index)
      of[index] = graph.folds(index, [&](int operand) { return of[operand]; });
  }
  bool of[Size]{};
};

template <int Size, int Results>
struct graph {
  constexpr graph_view view() const { return {nodes, Size, results, Results}; }

  graph_node nodes[Size];
  int results[Results]{};
  key_table<Size> indices;  ///< by id
  node_id lists[Size]{};    ///< the hash of the list that ends with each node
};

/// One branch of an if_else, or the whole computation.
struct branch {
  constexpr bool is_whole() const { return choice < 0; }
  friend constexpr bool operator==(const branch&, const branch&) = default;

  int choice = -1;
  bool when = true;
};

/// For each node, the innermost branch that holds all its uses.
template <int Size>
struct branch_map {
  constexpr explicit branch_map(const graph_view& graph) {
    set_defaults(of);
    bool seen[Size]{};
    for (int place = 0; place < graph.result_count; ++place) seen[graph.results[place]] = true;
    for (int index = Size - 1; index >= 0; --index) {
      const graph_node& node = graph[index];
      for (int i = 0; i < node.op->arity; ++i) {
        const int operand = node.operands[i];
        const branch use =
            node.op->kind == op_kind::choice && i > 0 ? branch{index, i == 1} : of[index];
        of[operand] = seen[operand] ? around_both(of[operand], use) : use;
        seen[operand] = true;
      }
    }
  }

  /// The innermost branch that holds both. It relies on an inner if_else having the lower index.
  constexpr branch around_both(branch a, branch b) const {
    while (!a.is_whole() && !b.is_whole() && a != b) {
      branch& inner = a.choice < b.choice ? a : b;
      inner = of[inner.choice];
    }
    return a == b ? a : branch{};
  }

  branch of[Size];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
