// One node of an expression. It names its operands by id, so its type stays short however deep
// the expression is.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "loomtile/core/element.hpp"
#include "loomtile/core/name.hpp"
#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Users' operators may share a name, so their types tell them apart.
template <class Op>
constexpr std::string_view spelling_of_type() {
  return __PRETTY_FUNCTION__;
}

/// Stops the build if two operators' types have one hash, as types over lambdas can. Both would
/// define this function, and the compiler's error shows its name.
template <node_id Hash, class Op>
struct hash_claim {
  friend Op* two_operators_look_alike_so_give_each_its_own_name(
      std::integral_constant<node_id, Hash> /*hash*/) {
    return nullptr;
  }
  static constexpr node_id hash = Hash;
};

template <class Op, bool IsBuiltIn = Op::is_built_in>
inline constexpr node_id op_hash = info_of<Op>.hash;
template <class Op>
inline constexpr node_id op_hash<Op, false> =
    hash_claim<mix(info_of<Op>.hash, spelling_of_type<Op>()), Op>::hash;

constexpr tensor_type with_dyn_axes(dtype element, const extents& shape) {
  tensor_type type{element, shape};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == dyn) type.dyn_axes |= 1U << axis;
  }
  return type;
}

/// An element type and static extents.
template <class T, index_t... Extents>
struct typed {
  using value_type = T;
  static constexpr tensor_type value = with_dyn_axes(dtype_of<T>, extents{Extents...});
  static constexpr node_id hash =
      mix_all(static_cast<node_id>(dtype_of<T>), {static_cast<std::uint64_t>(Extents)...});
};

struct untagged {
  static constexpr std::string_view text = "";  // NOLINT(readability-redundant-string-init)
};

/// A node's type as a value. `operands` holds ids in a node, and indices in a `graph`.
template <class Operand>
struct basic_node_info {
  constexpr bool reads(Operand other) const {
    for (int i = 0; i < op->arity; ++i) {
      if (operands[i] == other) return true;
    }
    return false;
  }

  const op_info* op = nullptr;
  const tensor_type* type = nullptr;
  std::string_view tag;
  node_id id = 0;
  Operand operands[max_operands]{};
  /// In a `graph` it is null unless an operand has a `dyn` extent, so static graphs have no code
  /// for shape rules.
  shape_rule shape = nullptr;
};

template <class Op, class Type, class Tag, node_id Id, node_id... Operands>
struct node {
  using op = Op;
  using type = Type;
  using tag = Tag;
  static constexpr node_id id = Id;
  /// An expression has at most one node with each key. An input's or a param's key is a hash of its
  /// name alone, so two different leaves with one name are found out.
  static constexpr node_id key = Op::kind <= op_kind::param ? mix(1, Op::name) : Id;
  static constexpr basic_node_info<node_id> info{&info_of<Op>, &Type::value,  Tag::text,
                                                 Id,           {Operands...}, shape_rule_of<Op>};
};

/// How messages speak of a node: "param `w`", "conv2d `c1`" or "relu".
template <class Operand>
LOOMTILE_COMPACT constexpr message label_of(const basic_node_info<Operand>& node) {
  if (node.op->kind == op_kind::input) return {"input `", node.op->name, "`"};
  if (node.op->kind == op_kind::param) return {"param `", node.op->name, "`"};
  if (node.tag.empty()) return {node.op->name};
  return {node.op->name, " `", node.tag, "`"};
}

/// The same with its extents, which tell it from others of its kind.
template <class Operand>
constexpr message instance_label(const basic_node_info<Operand>& node) {
  return {label_of(node).view(), " ", node.type->shape};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
