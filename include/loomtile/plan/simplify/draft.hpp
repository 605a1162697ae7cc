// A graph while `simplify` rewrites it. A rule adds nodes at the end, and then *replaces* one node
// with another way to compute the same value. Whatever nothing reads any more is *dropped*.
#pragma once

#include <initializer_list>
#include <string_view>

#include "loomtile/expr/access_of.hpp"
#include "loomtile/plan/simplify/new_ops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct draft_node {
  constexpr const tensor_type& type() const { return is_changed ? new_type : *written.type; }
  constexpr int operand(int place) const { return written.operands[place]; }
  constexpr const op_info& op() const { return *written.op; }
  constexpr bool is(std::string_view name) const { return op().is(name); }
  /// Whether a rule may do away with it, for the sake of its only reader.
  constexpr bool is_free() const { return uses == 1 && !is_named; }

  graph_node written;
  int arity = 0;
  int origin = -1;  ///< the node of the expression whose operator it has, unless it has a `recipe`
  node_id maker = 0;   ///< for a node of a formula's lowering: a list that ends with its operator
  int placed_as = -1;  ///< for the same: the formula, whose region it is in
  int uses = 0;
  bool is_named = false;  ///< by a directive, or as a result
  bool is_scheduled = false;
  bool stays_as_written = false;
  bool is_constant = false;
  bool is_changed = false;  ///< `written` may not have its operator, and `new_type` is its type
  op_recipe recipe{};
  tensor_type new_type{};
};

class draft_graph {
 public:
  /// The most nodes that one rule adds.
  static constexpr int room_for_a_rule = 48;

  /// `nodes` is where it keeps them.
  constexpr draft_graph(const graph_view& graph, draft_node* nodes, int capacity)
      : nodes_(nodes), size_(graph.size), capacity_(capacity) {
    for (int index = 0; index < size_; ++index) {
      const graph_node& node = graph.nodes[index];
      nodes[index] = {node, node.op->arity, index};
      nodes[index].is_constant = node.op->kind != op_kind::input;
      take_operands(nodes[index]);
      for (int place = 0; place < graph.result_count; ++place) {
        if (graph.results[place] != index) continue;
        nodes[index].is_named = true;
        nodes[index].is_constant = false;
      }
    }
  }

  constexpr const draft_node& operator[](int index) const { return nodes_[index]; }
  constexpr const draft_node& operand(int index, int place) const {
    return nodes_[nodes_[index].operand(place)];
  }
  constexpr int size() const { return size_; }
  constexpr bool has_room() const { return size_ + room_for_a_rule <= capacity_; }
  constexpr bool has_changed() const { return has_changed_; }

  constexpr access_map access(int index, int place) const {
    tensor_type types[max_operands];
    for (int i = 0; i < nodes_[index].arity; ++i) types[i] = operand(index, i).type();
    return access_of(nodes_[index].op(), place, types, nodes_[index].type().shape);
  }

  /// A node with a new operator, to add or to replace another with.
  static constexpr draft_node make(const op_recipe& recipe, const tensor_type& type,
                                   std::initializer_list<int> operands) {
    draft_node node{.written = {}, .is_changed = true, .recipe = recipe, .new_type = type};
    node.written.op = &info_for(recipe.kind);
    for (const int operand : operands) node.written.operands[node.arity++] = operand;
    return node;
  }

  /// A node like the one at `index`, with another operand.
  constexpr draft_node with_operand(int index, int place, int operand) const {
    draft_node node = nodes_[index];
    node.written.operands[place] = operand;
    return node;
  }

  static constexpr draft_node with_extent(draft_node node, int axis, index_t extent) {
    node.new_type = node.type();
    node.new_type.shape[axis] = extent;
    node.is_changed = true;
    return node;
  }

  constexpr int add(const draft_node& node) {
    draft_node& added = nodes_[size_] = node;
    added.uses = 0;
    added.is_named = false;
    added.is_constant = true;
    take_operands(added);
    return size_++;
  }

  /// The node keeps its id, tag, type and readers.
  constexpr void replace(int index, draft_node with) {
    draft_node& node = nodes_[index];
    take_operands(with);
    release_operands(node);
    node.written.op = with.written.op;
    for (int i = 0; i < max_operands; ++i) node.written.operands[i] = with.operand(i);
    node.new_type = node.type();
    node.is_changed = true;
    node.arity = with.arity;
    node.origin = with.origin;
    node.maker = with.maker;
    node.recipe = with.recipe;
    has_changed_ = true;
  }

  /// Among the nodes so far. It spares large graphs a rule, for which clang has too few steps.
  bool has_thin_layer = false;

 private:
  constexpr void take_operands(draft_node& node) {
    for (int i = 0; i < node.arity; ++i) {
      draft_node& operand = nodes_[node.written.operands[i]];
      ++operand.uses;
      node.is_constant = node.is_constant && operand.is_constant;
    }
  }

  constexpr void release_operands(const draft_node& node) {
    for (int i = 0; i < node.arity; ++i) {
      draft_node& operand = nodes_[node.operand(i)];
      if (--operand.uses == 0 && !operand.is_named) release_operands(operand);
    }
  }

  draft_node* nodes_;
  int size_;
  int capacity_;
  bool has_changed_ = false;
};

/// A reshape to `type`, of which only the first extent may be `dyn`, as the operand's then is.
constexpr draft_node reshaped(int operand, const tensor_type& type) {
  op_recipe recipe{new_op::reshape};
  for (int axis = 0; axis < type.rank(); ++axis) recipe.with(type.is_dyn(axis) ? keep : type[axis]);
  return draft_graph::make(recipe, type, {operand});
}

/// Whether a reshape between the two can be spelled by `reshaped`.
constexpr bool differ_only_in_static_axes(const tensor_type& a, const tensor_type& b) {
  const index_t count = static_count(a.shape);
  return a.dyn_axes <= 1 && a.dyn_axes == b.dyn_axes && count == static_count(b.shape) &&
         count > 0 && count < to_end;
}

/// A convolution or a matrix product of floats, whose weights are known in `compile`.
constexpr bool is_layer(const draft_graph& graph, int index) {
  const draft_node& node = graph[index];
  return has_weights(node.op().form) && node.arity == 2 && graph.operand(index, 1).is_constant &&
         graph.operand(index, 1).type().element == dtype::f32;
}

/// The place of an element-wise node's only operand that is no constant, if that is of the node's
/// own type; or -1.
constexpr int place_of_data(const draft_graph& graph, int index) {
  const draft_node& node = graph[index];
  if (node.op().kind != op_kind::elementwise) return -1;
  int found = -1;
  for (int place = 0; place < node.arity; ++place) {
    const draft_node& operand = graph.operand(index, place);
    if (operand.is_constant) continue;
    if (found >= 0 || operand.type().shape != node.type().shape ||
        operand.type().element != node.type().element)
      return -1;
    found = place;
  }
  return found;
}

constexpr int channel_axis_of(const draft_node& layer) {
  return layer.op().form == pattern::convolution ? 1 : layer.type().rank() - 1;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
