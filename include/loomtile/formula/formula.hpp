// A formula as a value: a flat list of nodes, each after its arguments, with the result last.
//
// Variables are numbered with those of the result first. A reduction's variables are consecutive,
// and make up a *loop*, which goes by the number of the first. An inner loop has higher numbers
// than those around it. Sibling reductions over the same range share one loop.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr int max_variables = 32;
/// A bit for each variable.
using variable_set = std::uint32_t;
constexpr variable_set set_of(int variable) { return variable_set{1} << variable; }
constexpr bool has_bit(std::uint32_t bits, int place) { return ((bits >> place) & 1U) != 0; }
constexpr variable_set variables_below(int end) {
  return static_cast<variable_set>((std::uint64_t{1} << end) - 1);
}

/// In place of a loop's number, for what lies in no reduction.
inline constexpr int no_loop = -1;

/// Those up to `misfit` are indices, and the others values. Ids depend on these values, and on
/// those of `reduces_by`, so new ones go last.
enum class node_kind : std::uint8_t {
  variable,  ///< its number is the variable's
  constant,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  misfit,  ///< what a user wrote in an index, and cannot be part of one
  literal,
  coordinate,  ///< its argument, an index, as a value
  read,   ///< its number is the operand's. Its arguments are indices, or values for those from data
  apply,  ///< an element-wise operator
  reduce  ///< its number is the loop's
};

/// The number of a `node_kind::misfit`. `surplus` stands for the indices that a read has no room
/// for.
enum class misfit : std::uint8_t { plain_number, value, fraction, surplus };

/// `cells` keeps every value of a loop of two variables, as the `window_cells` of a stencil. No
/// tensor holds those, so only the stencil's function can take them.
enum class reduces_by : std::uint8_t { sum, max, min, argmax, argmin, cells };

struct formula_node {
  constexpr bool is_index() const { return kind <= node_kind::misfit; }
  constexpr bool finds_index() const {
    return how == reduces_by::argmax || how == reduces_by::argmin;
  }
  constexpr bool is(misfit what) const {
    return kind == node_kind::misfit && number == static_cast<index_t>(what);
  }
  constexpr bool rounds() const {
    return kind == node_kind::divide || kind == node_kind::remainder;
  }
  constexpr const int* begin() const { return arguments; }
  constexpr const int* end() const { return arguments + arity; }
  constexpr bool calls_users_code() const { return kind == node_kind::apply && !op->is_built_in; }

  node_kind kind = node_kind::constant;
  index_t number = 0;
  int arity = 0;
  int arguments[max_rank]{};
  dtype type = dtype::i32;
  reduces_by how = reduces_by::sum;
  const op_info* op = nullptr;  ///< of a literal or of `apply`
  node_id maker = 0;            ///< a list that ends with a node of that operator
  /// Tells that operator from all others. A user's is told by the id of its node.
  node_id op_hash = 0;

  // `formula::add` works out the rest.
  variable_set variables = 0;  ///< that it depends on
  /// Those of an index whose range does not follow from the ranges of its parts, as in `i - i % 2`.
  variable_set tangled = 0;
  int height = 0;  ///< of the reductions in it, one inside the other
  node_id hash = 0;
};

/// Whether a node is the built-in operator of this name.
constexpr bool applies(const formula_node& node, std::string_view name) {
  return node.kind == node_kind::apply && node.op->is(name);
}

/// Whether an element-wise operator takes many instructions, as `exp` does.
constexpr bool is_costly(const op_info& op) {
  return !op.is_cheap && !op.keeps_order && !op.only_selects;
}

struct formula_variable {
  std::string_view name;
  index_t extent = dyn;  ///< if it is given, or was inferred and is static
  bool is_given = false;
  int loop = no_loop;
  // These two keep what inference found while compiling, so that a run finds the same.
  int round = 0;        ///< in which it was decided, counted from 1
  index_t alone = dyn;  ///< the extent of the static axes that it stands alone on
};

/// A `pad` that a formula has taken in. Its indices then count from the start of the padding.
struct operand_border {
  constexpr index_t added(int axis) const { return before[axis] + after[axis]; }

  bool is_given = false;
  border_kind kind = border_kind::constant;
  int constant = -1;  ///< the operand that it holds, if not zeros
  int before[max_rank]{};
  int after[max_rank]{};
};

struct formula_operand {
  dtype element = dtype::f32;
  int rank = 0;
  int origin = 0;  ///< its place in whatever this formula was made from
  operand_border border{};
};

struct formula_view {
  constexpr const formula_node& operator[](int node) const { return nodes[node]; }
  constexpr const formula_node* begin() const { return nodes; }
  constexpr const formula_node* end() const { return nodes + size; }
  constexpr int root() const { return size - 1; }
  constexpr const formula_node& argument(int node, int place) const {
    return nodes[nodes[node].arguments[place]];
  }

  constexpr variable_set variables_of_loop(index_t loop) const {
    variable_set set = 0;
    for (int variable = 0; variable < variable_count; ++variable)
      set |= variables[variable].loop == loop ? set_of(variable) : 0;
    return set;
  }

  constexpr bool is_stencil() const {
    for (const formula_node& node : *this) {
      if (node.how == reduces_by::cells) return true;
    }
    return false;
  }

  /// The loop in which a node is computed: the innermost that it depends on.
  constexpr int loop_of(int node) const {
    const variable_set set = nodes[node].variables;
    return set == 0 ? no_loop : variables[max_variables - 1 - std::countl_zero(set)].loop;
  }

  /// The variables of the loops around a node, with those of the result.
  constexpr variable_set variables_around(int node) const {
    const int loop = loop_of(node);
    if (loop == no_loop) return variables_below(rank);
    while (nodes[node].kind != node_kind::reduce || nodes[node].number != loop) ++node;
    return variables_of_loop(loop) | variables_around(node);
  }

  const formula_node* nodes = nullptr;
  int size = 0;
  const formula_variable* variables = nullptr;
  int variable_count = 0;
  int rank = 0;
  const formula_operand* operands = nullptr;
  int operand_count = 0;
};

constexpr int uses_of(const formula_view& formula, int node) {
  int uses = 0;
  for (const formula_node& user : formula) {
    for (const int argument : user) uses += argument == node ? 1 : 0;
  }
  return uses;
}

template <int Capacity>
struct formula {
  constexpr formula_view view() const {
    return {nodes, size, variables, variable_count, rank, operands, operand_count};
  }

  /// Returns the place of a node, which is added unless an equal one is there.
  constexpr int add(formula_node node) {
    node.variables = node.kind == node_kind::variable ? set_of(static_cast<int>(node.number)) : 0;
    node.tangled = 0;
    const int least_height = std::exchange(node.height, 0);
    node.hash = hash_of(node);
    for (const int argument : node) {
      const formula_node& part = nodes[argument];
      node.tangled |= part.tangled | (part.variables & node.variables);
      node.variables |= part.variables;
      node.height = static_cast<int>(max_of(node.height, part.height));
    }
    if (node.kind == node_kind::remainder && skips(node.arguments[0]))
      node.tangled = node.variables;
    if (node.kind == node_kind::reduce) {
      node.variables &= ~view().variables_of_loop(node.number);
      // A copy keeps its height, which the reductions that share its loop must all have.
      node.height = static_cast<int>(max_of(node.height + 1, least_height));
    }
    for (int place = 0; place < size; ++place) {
      if (nodes[place].hash == node.hash) return place;
    }
    nodes[size] = node;
    return size++;
  }

  /// Formulas with one hash mean the same. Tuning records store it, so it must never change.
  constexpr node_id hash() const {
    node_id all = mix(nodes[size - 1].hash, static_cast<node_id>(rank));
    for (int i = 0; i < variable_count; ++i) {
      const formula_variable& each = variables[i];
      all =
          mix_all(mix(all, each.name), {static_cast<node_id>(each.extent), each.is_given ? 1U : 0U,
                                        static_cast<node_id>(each.loop)});
    }
    for (int i = 0; i < variable_count; ++i) {
      if (variables[i].round > 0)
        all = mix_all(all, {static_cast<node_id>(variables[i].round),
                            static_cast<node_id>(variables[i].alone)});
    }
    for (int i = 0; i < operand_count; ++i) {
      const operand_border& border = operands[i].border;
      if (!border.is_given) continue;
      all = mix_all(all, {static_cast<node_id>(i), static_cast<node_id>(border.kind),
                          static_cast<node_id>(border.constant)});
      for (int axis = 0; axis < operands[i].rank; ++axis) {
        all = mix_all(all, {static_cast<node_id>(border.before[axis]),
                            static_cast<node_id>(border.after[axis])});
      }
    }
    return all;
  }

  /// The same, but it knows each call of a user's operator only by its name and its turn. So every
  /// compiler gives the same number, however it spells that operator's type.
  constexpr node_id hash_by_names() const {
    formula named = *this;
    node_id turn = 0;
    for (int place = 0; place < size; ++place) {
      formula_node& node = named.nodes[place];
      if (node.calls_users_code()) node.op_hash = mix(node.op->hash, turn++);
      node.hash = named.hash_of(node);
    }
    return named.hash();
  }

  formula_node nodes[Capacity]{};
  int size = 0;
  formula_variable variables[max_variables]{};
  int variable_count = 0;
  int rank = 0;
  formula_operand operands[max_operands]{};
  int operand_count = 0;

 private:
  constexpr node_id hash_of(const formula_node& node) const {
    node_id all = mix_all(
        node.op_hash, {static_cast<node_id>(node.kind) << 16U |
                           static_cast<node_id>(node.type) << 8U | static_cast<node_id>(node.how),
                       static_cast<node_id>(node.number)});
    for (const int argument : node) all = mix(all, nodes[argument].hash);
    return all;
  }

  /// Whether an index may leave values out.
  constexpr bool skips(int index) const {
    bool does = nodes[index].kind == node_kind::multiply;
    for (const int argument : nodes[index]) does = does || skips(argument);
    return does;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
