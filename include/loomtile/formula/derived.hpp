// Formulas that are made from others. Each operand's `origin` is its place in the old formula.
#pragma once

#include "loomtile/formula/bounds.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether every index that has a variable is just that variable.
constexpr bool always_stands_alone(const formula_view& formula, int variable) {
  bool does = true;
  for_each_index(formula, [&](index_use use) {
    const formula_node& index = formula[use.index];
    does = does && (!index.is_index() || !has_bit(index.variables, variable) ||
                    index.kind == node_kind::variable);
  });
  return does;
}

/// Some variables, in an order.
struct variable_list {
  constexpr const int* begin() const { return of; }
  constexpr const int* end() const { return of + count; }
  constexpr void add(int variable) { of[count++] = variable; }

  int of[max_rank]{};
  int count = 0;
};

constexpr variable_list list_of(variable_set set) {
  variable_list list;
  for (; set != 0; set &= set - 1) list.add(std::countr_zero(set));
  return list;
}

/// Copies the nodes that a new root needs, with the variables and operands that those use.
template <int Size>
class formula_copy {
 public:
  /// The new result has an axis for each of these variables.
  constexpr formula_copy(const formula_view& from, const variable_list& axes) : from_(from) {
    for (const int variable : axes) add_variable(variable, no_loop);
    result.rank = axes.count;
    for (int variable = 0; variable < from.variable_count; ++variable) {
      const index_t extent = from.variables[variable].extent;
      ranges_[variable].high = extent == dyn ? largest_coordinate : max_of(extent - 1, 0);
    }
  }
  constexpr explicit formula_copy(const formula_view& from)
      : formula_copy(from, list_of(variables_below(from.rank))) {}

  /// The result's `axis` now covers only this part of the old one.
  constexpr void narrow(int axis, interval part) {
    result.variables[axis].extent = part.size();
    result.variables[axis].is_given = true;
    shifted_ = axis;
    shift_ = part.begin;
  }

  /// A node is now read from one more operand, whose axes are these variables. An index among
  /// `loose` does not stand alone, so that the operand may be longer there.
  constexpr void replace(int node, const variable_list& axes, variable_set loose) {
    replaced_ = node;
    axes_ = axes;
    loose_ = loose;
  }

  constexpr formula_copy& finish(int root) {
    copy(root);
    if (result.operand_count == 0) result.operands[result.operand_count++].origin = -1;
    from_ = {};  // so that a constant can hold this
    return *this;
  }

  formula<2 * Size + 2 * max_rank + 2> result;

 private:
  constexpr void add_variable(int variable, int loop) {
    result.variables[result.variable_count] = from_.variables[variable];
    result.variables[result.variable_count].loop = loop;
    variables_[variable] = ++result.variable_count;
  }

  constexpr int place_of(formula_operand operand, index_t old) {
    operand.origin = static_cast<int>(old);
    if (places_[old] == 0)
      result.operands[result.operand_count] = operand, places_[old] = ++result.operand_count;
    return places_[old] - 1;
  }

  constexpr int index_of(int variable, bool adds, index_t constant) {
    const int own = result.add({node_kind::variable, variables_[variable] - 1});
    return adds ? result.add(
                      {node_kind::add, 0, 2, {own, result.add({node_kind::constant, constant})}})
                : own;
  }

  constexpr int copy(int node) {
    if (copies_[node] == 0)
      copies_[node] = 1 + (node == replaced_ ? read_anew() : copy_anew(from_[node]));
    return copies_[node] - 1;
  }

  constexpr int read_anew() {
    formula_node read{.kind = node_kind::read, .type = from_[replaced_].type};
    read.number = place_of({read.type, axes_.count}, from_.operand_count);
    for (const int variable : axes_)
      read.arguments[read.arity++] = index_of(variable, has_bit(loose_, variable), 0);
    return result.add(read);
  }

  /// A comparison of two coordinates is made in the narrowest type that holds both, which lets a
  /// formula of narrow integers keep narrow lanes. For any other node this is i32.
  constexpr dtype type_compared_in(const formula_node& node) const {
    if (node.kind != node_kind::apply || node.type != dtype::boolean || node.arity != 2 ||
        !node.op->is_built_in)
      return dtype::i32;
    index_t largest = 0;
    for (const int side : node) {
      if (from_[side].kind != node_kind::coordinate) return dtype::i32;
      const index_range range = hull_of(from_, from_[side].arguments[0], ranges_);
      largest = max_of(largest, max_of(-range.low, range.high));
    }
    return largest < 1 << 7 ? dtype::i8 : largest < 1 << 15 ? dtype::i16 : dtype::i32;
  }

  constexpr int copy_anew(formula_node node) {
    const auto number = static_cast<int>(node.number);
    if (node.kind == node_kind::variable)
      return index_of(number, number == shifted_ && shift_ != 0, shift_);
    if (node.kind == node_kind::reduce) {
      const int loop = variables_[number] > 0 ? variables_[number] - 1 : result.variable_count;
      for (const int variable : list_of(from_.variables_of_loop(number))) {
        if (variables_[variable] == 0) add_variable(variable, loop);
      }
      node.number = loop;
    }
    const dtype compared = type_compared_in(node);
    for (int i = 0; i < node.arity; ++i) {
      if (compared == dtype::i32) {
        node.arguments[i] = copy(node.arguments[i]);
        continue;
      }
      formula_node side = from_[node.arguments[i]];
      side.type = compared;
      node.arguments[i] = copy_anew(side);
    }
    // Operands are numbered after their indices, as in a formula that was written.
    if (node.kind == node_kind::read) node.number = place_of(from_.operands[number], number);
    return result.add(node);
  }

  formula_view from_;
  variable_ranges ranges_;
  // These are by the old number, and hold the new one plus 1.
  int copies_[Size]{};
  int variables_[max_variables]{};
  int places_[max_operands + 1]{};

  int shifted_ = -1;
  index_t shift_ = 0;
  int replaced_ = -1;
  variable_list axes_;
  variable_set loose_ = 0;
};

/// `Op`'s formula with what is known of its variables on operands of these types, so that a part of
/// it knows that too.
template <class Op, class... Types>
struct settled_formula {
  static constexpr auto value = [] {
    const tensor_type operands[] = {Types::value...};
    message unused;
    bounds_inference bounds(unused, Op::view, operands);
    bounds.infer();
    formula_variable variables[max_variables];
    for (int i = 0; i < Op::view.variable_count; ++i) variables[i] = bounds.settled(i);
    formula_view settled = Op::view;
    settled.variables = variables;
    return formula_copy<Op::view.size>(settled).finish(settled.root());
  }();
  static constexpr formula_view view = value.result.view();
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
