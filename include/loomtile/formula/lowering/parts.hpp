// Decides which node of a formula is better computed as a tensor of its own, a *part*. Stages then
// pass most parts on in bands.
#pragma once

#include "loomtile/formula/lowering/patterns.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class part_finder {
 public:
  /// Without `uses_built_ins`, only what the formula's loops would compute again and again is a
  /// part.
  constexpr part_finder(const typed_formula& formula, bool uses_built_ins)
      : formula_(formula), uses_built_ins_(uses_built_ins) {}

  /// The outermost part, or -1.
  constexpr int next() const {
    const int root = formula_.root();
    if (formula_.operand_count == max_operands) return -1;
    if (const product_match product(formula_, root); uses_built_ins_ && product.is_found) {
      for (const int factor : product.of) {
        if (!formula_.is_aligned(factor) && can_stand_apart(factor) && loose_in(factor) == 0)
          return factor;
      }
    }
    for (int node = root - 1; node >= 0; --node) {
      if (formula_[node].kind >= node_kind::apply && is_better_apart(node) && can_stand_apart(node))
        return node;
    }
    const int body = formula_[root].arguments[0];
    return uses_built_ins_ && needs_vectors_along_loop(root) &&
                   !is_plain_reduction(formula_, root) && !formula_.is_aligned(body) &&
                   can_stand_apart(body)
               ? body
               : -1;
  }

  /// The variables whose axes in a part may be longer than the formula needs. They are `dyn`, and
  /// other reads may limit them further.
  constexpr variable_set loose_in(int part) const {
    variable_set outside = 0;
    bool is_needed[typed_formula::most_nodes]{};
    for (int node = formula_.root(); node >= 0; --node) {
      if ((!is_needed[node] && node != formula_.root()) || node == part) continue;
      if (formula_[node].kind == node_kind::read) outside |= formula_[node].variables;
      for (const int argument : formula_[node]) is_needed[argument] = true;
    }
    variable_set loose = 0;
    for (const int variable : list_of(formula_[part].variables & outside & unknown()))
      loose |= always_stands_alone(formula_, variable) ? 0 : set_of(variable);
    return loose;
  }

 private:
  /// A register tile can share a value among this many results.
  static constexpr index_t few_repeats = 4;
  static constexpr index_t long_loop = 16;

  constexpr variable_set unknown() const {
    variable_set set = 0;
    for (int variable = 0; variable < formula_.variable_count; ++variable)
      set |= formula_.extent(variable) == dyn ? set_of(variable) : 0;
    return set;
  }

  constexpr bool is_better_apart(int node) const {
    const variable_set unused = formula_.variables_around(node) & ~formula_[node].variables;
    if (formula_.have_values(unused, few_repeats + 1) && takes_long(node)) return true;
    if (!uses_built_ins_) return false;
    if (window_match(formula_, node).is_found || product_match(formula_, node).is_found)
      return true;
    return needs_vectors_along_loop(node) ||
           (is_plain_reduction(formula_, node) &&
            (formula_.have_values(unused, 2) ||
             formula_.have_values(formula_.variables_of_loop(formula_[node].number), long_loop)));
  }

  constexpr bool takes_long(int node) const {
    // Work on integers is mostly conditions, which the compiler can work out in a register tile.
    constexpr int many = 4;
    int operators = 0;
    return !formula_.all_under(node, [&](int part) {
      const formula_node& own = formula_[part];
      if (own.kind == node_kind::reduce) return false;
      if (own.kind == node_kind::apply)
        operators += is_costly(*own.op)                               ? many
                     : own.type != dtype::f32 || own.op->only_selects ? 0
                     : own.op->divides                                ? 3
                                                                      : 1;
      return operators < many;
    });
  }

  /// Whether a long reduction goes along the rows of its tensors, and no variable of its result
  /// would serve vectors: one that also goes along rows, or that some read does without.
  constexpr bool needs_vectors_along_loop(int node) const {
    if (formula_[node].kind != node_kind::reduce) return false;
    const variable_set own = formula_.variables_of_loop(formula_[node].number);
    variable_set along_rows = 0;
    variable_set lacked = 0;
    formula_.all_under(node, [&](int part) {
      const formula_node& read = formula_[part];
      if (read.kind != node_kind::read || (read.variables & own) == 0) return true;
      along_rows |= formula_.argument(part, read.arity - 1).variables;
      // What is no larger than the weights of a window saves few loads.
      if (formula_.have_values(read.variables & ~own, 2)) lacked |= ~read.variables;
      return true;
    });
    bool needs = formula_.have_values(own & along_rows, 2 * long_loop) &&
                 (formula_.argument(node, 0).variables & own) == own;
    for (variable_set left = formula_[node].variables & (along_rows | lacked); left != 0;
         left &= left - 1)
      needs = needs && !formula_.have_values(set_of(std::countr_zero(left)), long_loop / 2);
    return needs;
  }

  /// Whether a node's own reads settle the extents that it needs.
  constexpr bool can_stand_apart(int node) const {
    const variable_set open = unknown();
    variable_set decided = 0;
    const bool is_plain = formula_.all_under(node, [&](int part) {
      if (formula_[part].kind != node_kind::read) return true;
      for (const int index : formula_[part]) {
        const variable_set own = formula_[index].is_index() ? formula_[index].variables & open : 0;
        if (std::popcount(own) > 1) return false;
        if (own != 0 && repetition_of(formula_, index, std::countr_zero(own)).advance != 0)
          decided |= own;
      }
      return true;
    });
    const variable_set axes = formula_[node].variables;
    // A part of an empty loop, or one that may be too long, computes what the formula does not.
    return is_plain && std::popcount(axes) <= max_rank && (axes & open & ~decided) == 0 &&
           formula_.have_values(formula_.variables_around(node), 1) &&
           (loose_in(node) == 0 || cannot_fault(node));
  }

  constexpr bool cannot_fault(int node) const {
    return formula_.all_under(node, [&](int part) {
      const formula_node& own = formula_[part];
      bool is_safe = own.kind != node_kind::apply || own.type == dtype::f32 ||
                     (own.op->is_built_in && !own.op->divides);
      for (const int index : own)
        is_safe = is_safe && (own.kind != node_kind::read || formula_[index].is_index());
      return is_safe;
    });
  }

  const typed_formula& formula_;
  bool uses_built_ins_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
