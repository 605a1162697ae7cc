// A formula as an operator. Its type holds only a hash and the users' operators that it calls, by
// which the formula is found again as a list of nodes is. So symbols stay short, and equal formulas
// on other tensors share their kernels.
#pragma once

#include <cstddef>

#include "loomtile/expr/apply.hpp"
#include "loomtile/formula/access.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A formula with no room to spare. `Draft` has a `result` that may have some.
template <class Draft>
struct stored_formula {
  static constexpr auto storage = [] {
    const auto& draft = Draft::value.result;
    formula<Draft::value.result.size> exact;
    for (; exact.size < draft.size; ++exact.size) exact.nodes[exact.size] = draft.nodes[exact.size];
    for (int i = 0; i < draft.variable_count; ++i) exact.variables[i] = draft.variables[i];
    for (int i = 0; i < draft.operand_count; ++i) exact.operands[i] = draft.operands[i];
    exact.variable_count = draft.variable_count;
    exact.rank = draft.rank;
    exact.operand_count = draft.operand_count;
    return exact;
  }();
};

/// `Hash` is the formula's `hash_by_names`, and `UserOps` are the operators of its calls of users'
/// code, one for each call. No hash of a type's spelling may be in this type, which is part of a
/// GPU kernel's name: nvcc and its host compiler spell types differently, and would disagree on
/// that name.
template <node_id Hash, class UserOps>
struct formula_op;

template <node_id Hash, class... UserOps>
inline constexpr node_id formula_id = mix_all(Hash, {op_hash<UserOps>...});

template <node_id Hash, class... UserOps>
struct formula_op<Hash, user_ops<UserOps...>> : op_base {
  static constexpr node_id id = formula_id<Hash, UserOps...>;
  static constexpr std::string_view name = "compute";
  static constexpr op_kind kind = op_kind::formula;
  static constexpr formula_view view = list_named<id>::storage.view();
  static constexpr int arity = view.operand_count;
  static constexpr int rank = view.rank;
  static constexpr bool calls_users_code = sizeof...(UserOps) > 0;

  static constexpr tensor_type shape(message& why, const auto&... operands) {
    const tensor_type types[] = {operands...};
    return formula_shape(why, view, types);
  }
  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    formula_access(map, view, place, extents_for(operands));
  }

  /// A formula whose extents are all settled has no code to infer them.
  static constexpr variable_extents extents_for([[maybe_unused]] const tensor_type* operands) {
    constexpr variable_extents settled = settled_extents(view);
    if constexpr (settled.with_extent(dyn) == 0) {
      return settled;
    } else {
      return extents_of_variables(view, operands);
    }
  }
};

/// The `maker` of a formula's call of users' code that has this turn, or zero past the last.
constexpr node_id maker_of_call(const formula_view& formula, int turn) {
  for (const formula_node& node : formula) {
    if (node.calls_users_code() && turn-- == 0) return node.maker;
  }
  return 0;
}

/// The operator for a `Draft`. It collects `UserOps` one by one.
template <class Draft, node_id Next = maker_of_call(Draft::value.result.view(), 0),
          class... UserOps>
struct formula_op_from
    : formula_op_from<Draft, maker_of_call(Draft::value.result.view(), sizeof...(UserOps) + 1),
                      UserOps..., typename list_named<Next>::last::op> {};

template <class Draft, class... UserOps>
struct formula_op_from<Draft, 0, UserOps...> {
  static constexpr node_id hash =
      sizeof...(UserOps) == 0 ? Draft::value.result.hash() : Draft::value.result.hash_by_names();
  static constexpr node_id id = formula_id<hash, UserOps...>;
  static_assert(sizeof(list_definition<id, stored_formula<Draft>>) != 0);  // gives it its name
  using type = formula_op<hash, user_ops<UserOps...>>;
};

template <class Op>
struct formula_text {
  static constexpr std::size_t write(char* chars, std::size_t room) {
    speller out{chars, room};
    formula_writer<Op::view.size>(out, Op::view).write();
    return out.size;
  }
  static constexpr auto value = [] {
    options_text<write(nullptr, 0) + 1> text;
    write(text.chars, sizeof text.chars);
    return text;
  }();
};

/// Its text is for people and may change, so its id does not depend on that.
template <node_id Hash, class UserOps>
inline constexpr node_id op_hash<formula_op<Hash, UserOps>, true> = formula_op<Hash, UserOps>::id;

/// A formula's text may be longer than a `message`.
template <node_id Hash, class UserOps>
inline constexpr auto options_of<formula_op<Hash, UserOps>> =
    formula_text<formula_op<Hash, UserOps>>::value;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
