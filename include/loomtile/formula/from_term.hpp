// Reads a term, which is a list of nodes, into a formula, and finds what is wrong with its syntax.
#pragma once

#include <string_view>

#include "loomtile/expr/subexpression.hpp"
#include "loomtile/formula/indices.hpp"
#include "loomtile/formula/text.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The nodes of a term, from the last to the first, down to the tensors that it reads.
template <int Capacity>
struct term_nodes {
  constexpr explicit term_nodes(const list_entry& list) {
    key_table<Capacity> values;  // the nodes that are not only read
    values.insert(list.node->id, 0);
    for (upstream_walk<Capacity> walk(list, list.node->id); walk.has_next();) {
      const list_entry& entry = walk.next();
      const basic_node_info<node_id>& node = *entry.node;
      places.insert(node.id, count);
      entries[count++] = &entry;
      if (node.op->kind <= op_kind::param) find_twin(list, node);
      if (values.find(node.id) < 0 || !is_inner(*node.op)) continue;
      walk.follow(node);
      const bool is_term = node.op->kind == op_kind::term;
      const bool reads = is_term && syntax_of(node).kind == node_kind::read;
      for (int i = reads ? 1 : 0; i < node.op->arity; ++i) values.insert(node.operands[i], 0);
      if (is_term) index_nodes += node.op->formula->size;
    }
  }

  /// An input and a param of one type have the same id if their names differ only in the lowest bit
  /// of the first letter, and stored ids cannot change. Their reads could not be told apart.
  constexpr void find_twin(const list_entry& list, const basic_node_info<node_id>& leaf) {
    const list_entry& twin = list.find(mix(0, leaf.op->name));
    if (twin.size > 0 && twin.node->id == leaf.id)
      why = {"compute: the names of ", label_of(*twin.node).view(), " and ", label_of(leaf).view(),
             " hash alike. Rename one of them"};
  }

  /// Whether a value with this operator is computed in the formula. Any other is an operand.
  static constexpr bool is_inner(const op_info& op) {
    return op.kind == op_kind::term || op.kind == op_kind::elementwise ||
           op.kind == op_kind::literal;
  }
  static constexpr const formula_node& syntax_of(const basic_node_info<node_id>& term) {
    return (*term.op->formula)[term.op->formula->root()];
  }

  /// Sibling reductions may each need their own copy of a part that they share.
  constexpr int room_for_formula() const { return 3 * (count + index_nodes) + 8; }

  const list_entry* entries[Capacity]{};
  key_table<Capacity> places;
  int count = 0;
  int index_nodes = 0;
  message why;
};

/// `Terms` is how many nodes the term has.
template <int Capacity, int Terms, class Nodes>
class term_reader {
 public:
  constexpr term_reader(const Nodes& terms, std::initializer_list<formula_variable> of_result)
      : terms_(terms) {
    variable_set bound = 0;
    for (const formula_variable& variable : of_result) {
      const int name = name_of(variable);
      if (has_bit(bound, name))
        fault({"`", variable.name, "` names two axes. Give each its own variable"});
      bound |= set_of(name);
      meanings_[name] = add_variable(variable, no_loop);
    }
    result.rank = result.variable_count;
    in_scope_ = bound;
    survey(0);
    value_of(0);
    // A core needs an operand, so a formula of coordinates alone has one that it does not read.
    if (result.operand_count == 0) result.operands[result.operand_count++].origin = -1;
  }

  /// `why`, after the formula.
  constexpr message about(const message& reason) const {
    constexpr std::size_t least_room = 120;
    std::string_view names[max_operands];
    for (int place = 0; place < result.operand_count; ++place)
      names[place] = name_of_operand(place);
    message text;
    const std::size_t taken = reason.size + 8;
    speller out{text.chars,
                taken + least_room < message::capacity ? message::capacity - taken : least_room};
    const formula_view view = result.view();
    if (!is_full_) formula_writer<Capacity>(out, view, names).write();
    text.size = out.size < out.room ? out.size : out.room;
    return text.add({is_full_              ? "compute"
                     : out.size > out.room ? " ..."
                                           : "",
                     ": ", reason.view()});
  }

  constexpr const basic_node_info<node_id>& operand(int place) const {
    return node_at(result.operands[place].origin);
  }

  formula<Capacity> result;
  message why;

 private:
  /// The loop of a variable that nothing binds.
  static constexpr int nowhere = -2;

  /// What is known of a term before its variables have meanings. Sets are of their names.
  struct outline {
    bool is_known = false;
    variable_set free = 0;
    int height = 0;
    std::uint64_t reads = 0;  ///< a bit for each read in it, in the order of `reads_`
  };

  /// The node that a term became, and a hash of what its variables meant.
  struct translation {
    int node = -1;
    node_id meanings = 0;
  };

  constexpr void fault(phrases reason) {
    if (why.empty()) why.add(reason);
  }
  constexpr void overflow(phrases reason) {
    fault(reason);
    is_full_ = true;
  }

  constexpr const basic_node_info<node_id>& node_at(int term) const {
    return *terms_.entries[term]->node;
  }
  constexpr int operand_of(int term, int place) const {
    return terms_.places.find(node_at(term).operands[place]);
  }

  constexpr std::string_view name_of_operand(int place) const {
    if (result.operands[place].origin < 0) return "";
    return operand(place).tag.empty() ? operand(place).op->name : operand(place).tag;
  }

  /// Numbers the variables as they are written. Two reductions may give one name two meanings.
  constexpr int name_of(const formula_variable& variable) {
    for (int name = 0; name < name_count_; ++name) {
      if (names_[name].name == variable.name && names_[name].extent == variable.extent) return name;
    }
    if (name_count_ == max_variables) return overflow({too_many_variables}), 0;
    names_[name_count_] = variable;
    return name_count_++;
  }

  constexpr int add_variable(formula_variable variable, int loop) {
    if (result.variable_count == max_variables) return overflow({too_many_variables}), 0;
    variable.loop = loop;
    result.variables[result.variable_count] = variable;
    return result.variable_count++;
  }

  constexpr int add(const formula_node& node) {
    if (result.size == Capacity)
      overflow({"its reductions share too much. Give each its own compute"});
    return is_full_ ? 0 : result.add(node);
  }

  constexpr variable_set names_in(const formula_view& syntax) {
    variable_set set = 0;
    for (int i = 0; i < syntax.variable_count; ++i) set |= set_of(name_of(syntax.variables[i]));
    return set;
  }

  constexpr const outline& survey(int term) {
    const basic_node_info<node_id>& node = node_at(term);
    outline& own = outlines_[term];
    if (std::exchange(own.is_known, true) || !Nodes::is_inner(*node.op)) return own;
    const bool is_term = node.op->kind == op_kind::term;
    const node_kind kind = is_term ? Nodes::syntax_of(node).kind : node_kind::apply;
    for (int i = kind == node_kind::read ? 1 : 0; i < node.op->arity; ++i) {
      const outline& part = survey(operand_of(term, i));
      own = {true, own.free | part.free, part.height > own.height ? part.height : own.height,
             own.reads | part.reads};
    }
    if (kind == node_kind::reduce) {
      own.free &= ~names_in(*node.op->formula);
      ++own.height;
    } else if (is_term) {
      own.free |= names_in(*node.op->formula);
    }
    if (kind == node_kind::read && read_count_ < 64) {
      own.reads |= std::uint64_t{1} << read_count_;
      reads_[read_count_++] = own.free;
    }
    return own;
  }

  constexpr node_id hash_of_meanings(variable_set names) const {
    node_id hash = 0;
    for (names &= in_scope_; names != 0; names &= names - 1)
      hash = mix(hash, static_cast<node_id>(meanings_[std::countr_zero(names)]));
    return hash;
  }

  constexpr int value_of(int term) {
    translation& last = translations_[term];
    const node_id meanings = hash_of_meanings(outlines_[term].free);
    // A reduction is read anew, to find a variable that it binds again.
    const node_id key = outlines_[term].height > 0 ? mix(meanings, in_scope_) : meanings;
    if (!is_full_ && (last.node == -1 || last.meanings != key)) last = {translate(term), key};
    return is_full_ ? 0 : last.node;
  }

  constexpr int translate(int term) {
    const basic_node_info<node_id>& from = node_at(term);
    formula_node node{.kind = node_kind::apply, .type = from.type->element};
    if (!Nodes::is_inner(*from.op)) return read(term, node);
    if (from.op->kind != op_kind::term) {
      if (from.op->kind == op_kind::literal) node.kind = node_kind::literal;
      node.op = from.op;
      node.maker = terms_.entries[term]->hash;
      node.op_hash = from.op->is_built_in ? from.op->hash : from.id;
      for (; node.arity < from.op->arity; ++node.arity)
        node.arguments[node.arity] = value_of(operand_of(term, node.arity));
      return add(node);
    }
    const formula_view& syntax = *from.op->formula;
    const formula_node& written = Nodes::syntax_of(from);
    if (written.kind == node_kind::reduce) return reduction(term, syntax, node);
    int data = 1;
    for (const int index : written) {
      const bool is_data = written.kind == node_kind::read && syntax[index].is(misfit::value);
      const int argument = is_data ? data_index(operand_of(term, data++)) : index_of(syntax, index);
      node.arguments[node.arity++] = argument;
    }
    if (written.kind == node_kind::read) return read(operand_of(term, 0), node, written.number);
    if (written.number != 0 && !is_full_) {
      const message index = text_of_index(result.view(), node.arguments[0]);
      if (result.nodes[node.arguments[0]].kind == node_kind::constant)
        fault({"the constant ", index.view(), "_c is for indices, and meets a value. Write lit<",
               index.view(), ">"});
      fault({"`", index.view(), "` is an index, and is used as a value. Write cast<", node.type,
             ">(", index.view(), ")"});
    }
    node.kind = node_kind::coordinate;
    return add(node);
  }

  constexpr int data_index(int term) {
    const dtype type = node_at(term).type->element;
    if (is_floating(type) || type == dtype::boolean)
      fault({"an index from data holds ", type, ". It must be an integer: add cast<i32>()"});
    return value_of(term);
  }

  constexpr int read(int tensor, formula_node node, index_t dropped = 0) {
    const tensor_type& type = *node_at(tensor).type;
    int place = 0;
    while (place < result.operand_count && result.operands[place].origin != tensor) ++place;
    if (place == max_operands)
      return overflow({"it reads over ", max_operands, " tensors. Split it into two formulas"}), 0;
    if (place == result.operand_count)
      result.operands[result.operand_count++] = {type.element, type.rank(), tensor};
    const index_t count = node.arity + dropped;
    if (count != type.rank())
      fault({"`", name_of_operand(place), "` ", type.shape, " is read with ", count,
             count == 1 ? " index" : " indices", ". Give it ", type.rank(), ", one for each axis"});
    node.kind = node_kind::read;
    node.number = place;
    return add(node);
  }

  constexpr int index_of(const formula_view& syntax, int index) {
    formula_node node = syntax[index];
    for (int i = 0; i < node.arity; ++i) node.arguments[i] = index_of(syntax, node.arguments[i]);
    if (node.kind == node_kind::variable) {
      const formula_variable& variable = syntax.variables[node.number];
      const int name = name_of(variable);
      if (!has_bit(in_scope_, name)) {
        fault({"`", variable.name,
               "` is free. Put it in compute<...>, or in a reduction such as sum_over<",
               variable.name, ">"});
        meanings_[name] = add_variable(variable, nowhere);
        in_scope_ |= set_of(name);
      }
      node.number = meanings_[name];
    }
    const int place = add(node);
    if (!is_full_) check_grammar(place);
    return place;
  }

  constexpr void check_grammar(int index) {
    const formula_node& node = result.nodes[index];
    if (node.is(misfit::plain_number))
      fault({"the ? is a plain number. Write a constant in an index as 2_c, or lit<2>"});
    if (node.is(misfit::fraction))
      fault({"the ? is a float, and indices are whole. Write an index as i / 2_c, and a value as ",
             "cast<float>(i) * lit<0.5f>"});
    if (node.is(misfit::value))
      fault({"the ? is a value inside an index. An index from data stands alone: compute it all ",
             "as a value, with cast<i32>(i) for a variable"});
    if (node.kind < node_kind::multiply || node.kind == node_kind::misfit) return;
    const formula_node& left = result.nodes[node.arguments[0]];
    const formula_node& right = result.nodes[node.arguments[1]];
    const bool is_valid =
        node.kind == node_kind::multiply
            ? left.kind == node_kind::constant || right.kind == node_kind::constant
            : right.kind == node_kind::constant && right.number > 0;
    if (is_valid) return;
    fault({"`", text_of_index(result.view(), index).view(), "` is no index. ",
           node.kind == node_kind::multiply ? "One factor must be a constant"
                                            : "A divisor must be a positive constant",
           ", such as 2_c. Or compute it as a value, from cast<i32>(i)"});
  }

  /// Ids depend on this rule. Reductions share a loop if they lie in the same one, need none of
  /// each other's results, and are sure to have the same extents, since those are given or come
  /// from the same reads.
  constexpr node_id key_of_loop(int term, const formula_view& syntax, variable_set bound) const {
    const outline& own = outlines_[term];
    int parent = no_loop;
    for (variable_set names = own.free & in_scope_; names != 0; names &= names - 1) {
      const int loop = result.variables[meanings_[std::countr_zero(names)]].loop;
      if (loop > parent) parent = loop;
    }
    node_id key = mix_all(0, {static_cast<node_id>(parent), static_cast<node_id>(own.height)});
    bool are_given = true;
    for (int i = 0; i < syntax.variable_count; ++i) {
      key =
          mix(mix(key, syntax.variables[i].name), static_cast<node_id>(syntax.variables[i].extent));
      are_given = are_given && syntax.variables[i].is_given;
    }
    for (int read = 0; !are_given && read < read_count_; ++read) {
      if (((own.reads >> read) & 1U) != 0 && (reads_[read] & bound) != 0)
        key = mix(key, static_cast<node_id>(read));
    }
    return are_given || read_count_ < 64 ? key : mix(key, static_cast<node_id>(term));
  }

  constexpr int reduction(int term, const formula_view& syntax, formula_node node) {
    const formula_node& written = syntax[syntax.root()];
    const variable_set bound = names_in(syntax);
    if ((bound & in_scope_) != 0 || written.arity > syntax.variable_count) {
      const int name = std::countr_zero((bound & in_scope_) != 0 ? bound & in_scope_ : bound);
      fault({"`", names_[name].name, "` is bound again inside its own scope. Give ",
             reduction_spellings[written.number], " another index_var"});
    }
    const node_id key = key_of_loop(term, syntax, bound);
    int loop = result.rank;
    while (loop < result.variable_count && loop_keys_[loop] != key) ++loop;
    for (int i = 0, end = result.variable_count; loop == end && i < syntax.variable_count; ++i)
      add_variable(syntax.variables[i], loop);
    if (is_full_) return 0;
    loop_keys_[loop] = key;

    const variable_set outside = in_scope_;
    int hidden[max_rank]{};
    for (int i = 0; i < syntax.variable_count; ++i)
      hidden[i] = std::exchange(meanings_[name_of(syntax.variables[i])], loop + i);
    in_scope_ |= bound;
    node.arguments[node.arity++] = value_of(operand_of(term, 0));
    in_scope_ = outside;
    for (int i = 0; i < syntax.variable_count; ++i)
      meanings_[name_of(syntax.variables[i])] = hidden[i];

    node.kind = node_kind::reduce;
    node.how = static_cast<reduces_by>(written.number);
    node.number = loop;
    return add(node);
  }

  static constexpr std::string_view too_many_variables =
      "it has over 32 variables, with those of each reduction counted. Split it into two formulas";

  const Nodes& terms_;
  outline outlines_[Terms]{};
  translation translations_[Terms]{};
  formula_variable names_[max_variables]{};
  int name_count_ = 0;
  int meanings_[max_variables]{};  ///< by name: the variable
  variable_set in_scope_ = 0;
  node_id loop_keys_[max_variables]{};
  variable_set reads_[64]{};  ///< the free names of the first reads
  int read_count_ = 0;
  bool is_full_ = false;  ///< so `result` is in no state to be printed
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
