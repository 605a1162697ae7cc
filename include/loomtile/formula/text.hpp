// A formula as text, for `to_string` and for errors.
#pragma once

#include <string_view>

#include "loomtile/formula/formula.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr std::string_view reduction_spellings[] = {
    "sum_over", "max_over", "min_over", "argmax_over", "argmin_over", "cells_over"};

/// How tightly an operator binds, as in C++.
struct infix {
  std::string_view name, symbol;
  int binding;
};
/// The first five are in the order of `node_kind`.
inline constexpr infix infix_operators[] = {{"add", " + ", 5},
                                            {"subtract", " - ", 5},
                                            {"multiply", " * ", 6},
                                            {"divide", " / ", 6},
                                            {"", " % ", 6},
                                            {"less", " < ", 4},
                                            {"greater", " > ", 4},
                                            {"equal", " == ", 3},
                                            {"less_or_equal", " <= ", 4},
                                            {"not_equal", " != ", 3},
                                            {"logical_or", " || ", 1},
                                            {"greater_or_equal", " >= ", 4},
                                            {"logical_and", " && ", 2}};

/// Writes an index, or a part of one that is outside the grammar.
LOOMTILE_COMPACT constexpr void write_index(speller& out, const formula_view& formula, int index,
                                            int least_binding = 0) {
  const formula_node& node = formula[index];
  if (node.kind == node_kind::variable) return out.put(formula.variables[node.number].name);
  if (node.kind == node_kind::constant) return out.put(node.number);
  if (node.kind == node_kind::misfit) return out.put(node.is(misfit::surplus) ? "..." : "?");
  const infix& op = infix_operators[static_cast<int>(node.kind) - static_cast<int>(node_kind::add)];
  out.put(op.binding < least_binding ? "(" : "");
  write_index(out, formula, node.arguments[0], op.binding);
  out.put(op.symbol);
  write_index(out, formula, node.arguments[1], op.binding + 1);
  out.put(op.binding < least_binding ? ")" : "");
}

constexpr message text_of_index(const formula_view& formula, int index) {
  message text;
  speller out{text.chars, message::capacity};
  write_index(out, formula, index);
  text.size = out.size < out.room ? out.size : out.room;
  return text;
}

/// A long value that is used several times gets a name, or the text could grow exponentially.
template <int Capacity>
class formula_writer {
 public:
  /// Without `names`, each operand is an `operand_mark` and a letter.
  constexpr formula_writer(speller& out, const formula_view& formula,
                           const std::string_view* names = nullptr)
      : out_(out), formula_(formula), names_(names) {
    int uses[Capacity]{};
    int lengths[Capacity]{};
    for (const formula_node& node : formula) {
      for (const int argument : node) ++uses[argument];
    }
    for (int node = 0, named = 0; node < formula.size; ++node) {
      if (formula[node].kind < node_kind::read) continue;
      lengths[node] = 1;
      for (const int argument : formula[node]) lengths[node] += lengths[argument];
      if (uses[node] < 2 || lengths[node] <= longest_repeated) continue;
      numbers_[node] = ++named;
      lengths[node] = 1;
    }
  }

  constexpr void write() {
    write_call("compute", no_loop, formula_.root());
    std::string_view lead = ", where ";
    for (int node = 0; node < formula_.size; ++node) {
      if (numbers_[node] == 0) continue;
      put({std::exchange(lead, ", "), "t", numbers_[node], " = "});
      write_anew(node, 0);
    }
    for (int variable = 0; variable < formula_.variable_count; ++variable) {
      const formula_variable& own = formula_.variables[variable];
      if (own.is_given && !repeats(variable))
        put({std::exchange(lead, ", "), own.name, " < ", own.extent});
    }
  }

  constexpr void write(int node, int least_binding) {
    numbers_[node] > 0 ? put({"t", numbers_[node]}) : write_anew(node, least_binding);
  }

 private:
  static constexpr int longest_repeated = 4;

  constexpr void put(phrases parts) {
    for (const phrase& part : parts) out_.put(part);
  }

  constexpr bool repeats(int variable) const {
    const formula_variable& own = formula_.variables[variable];
    while (--variable >= 0) {
      const formula_variable& other = formula_.variables[variable];
      if (other.name == own.name && other.extent == own.extent && other.is_given) return true;
    }
    return false;
  }

  constexpr void write_call(std::string_view name, index_t loop, int body) {
    put({name, "<"});
    std::string_view separator;
    for (int variable = 0; variable < formula_.variable_count; ++variable) {
      const formula_variable& own = formula_.variables[variable];
      if (own.loop == loop) put({std::exchange(separator, ", "), own.name});
    }
    put({">("});
    write(body, 0);
    put({")"});
  }

  constexpr void write_arguments(const formula_node& node, std::string_view options) {
    std::string_view separator = "(";
    for (const int argument : node) {
      put({std::exchange(separator, ", ")});
      write(argument, 0);
    }
    if (node.arity > 0) put({options, ")"});
  }

  constexpr void write_anew(int place, int least_binding) {
    const formula_node& node = formula_[place];
    if (node.is_index()) return write_index(out_, formula_, place, least_binding);
    if (node.kind == node_kind::coordinate) return write(node.arguments[0], least_binding);
    if (node.kind == node_kind::literal) return put({node.op->options.substr(2)});
    if (node.kind == node_kind::reduce)
      return write_call(reduction_spellings[static_cast<int>(node.how)], node.number,
                        node.arguments[0]);
    if (node.kind == node_kind::apply) return write_operator(node, least_binding);
    const char mark[] = {operand_mark, static_cast<char>('a' + node.number)};
    const bool is_padded = formula_.operands[node.number].border.is_given;
    put({is_padded ? "pad(" : "",
         names_ == nullptr ? std::string_view(mark, 2) : names_[node.number],
         is_padded ? ")" : ""});
    write_arguments(node, "");
  }

  constexpr void write_operator(const formula_node& node, int least_binding) {
    for (const infix& op : infix_operators) {
      if (!node.op->is_built_in || op.name != node.op->name) continue;
      put({op.binding < least_binding ? "(" : ""});
      write(node.arguments[0], op.binding);
      put({op.symbol});
      write(node.arguments[1], op.binding + 1);
      return put({op.binding < least_binding ? ")" : ""});
    }
    const bool casts = node.op->is("cast");
    casts ? put({"cast<", node.type, ">"}) : put({node.op->name});
    write_arguments(node, casts ? "" : node.op->options);
  }

  speller& out_;
  const formula_view& formula_;
  const std::string_view* names_;
  int numbers_[Capacity]{};  ///< by node: that of its name, or zero
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
