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

/// A hash of a node's operator, options, tag and operands' ids, or of a leaf's name and type. With
/// built-in operators it is the same with every compiler.
using node_id = std::uint64_t;

/// The finaliser of SplitMix64, over a running hash.
constexpr node_id mix(node_id hash, std::uint64_t value) {
  hash = (hash ^ value) + 0x9E3779B97F4A7C15U;
  hash = (hash ^ (hash >> 30U)) * 0xBF58476D1CE4E5B9U;
  hash = (hash ^ (hash >> 27U)) * 0x94D049BB133111EBU;
  return hash ^ (hash >> 31U);
}

constexpr node_id mix(node_id hash, std::string_view text) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3U;
  return mix(hash, text.size());
}

constexpr node_id mix_all(node_id hash, std::initializer_list<std::uint64_t> values) {
  for (const std::uint64_t value : values) hash = mix(hash, value);
  return hash;
}

/// Users' operators may share a name, so their types tell them apart.
template <class Op>
constexpr std::string_view spelling_of_type() {
  return __PRETTY_FUNCTION__;
}

/// Types that are spelled alike too, such as two over lambdas, define this function twice.
template <node_id Hash, class Op>
struct hash_claim {
  friend Op* two_operators_look_alike_so_give_each_its_own_name(
      std::integral_constant<node_id, Hash> /*hash*/) {
    return nullptr;
  }
  static constexpr node_id hash = Hash;
};

template <class Op>
inline constexpr node_id op_hash = [] {
  constexpr node_id hash =
      mix(mix(static_cast<node_id>(Op::kind), Op::name), options_of<Op>.view());
  if constexpr (Op::is_built_in) {
    return hash;
  } else {
    return hash_claim<mix(hash, spelling_of_type<Op>()), Op>::hash;
  }
}();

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
  const op_info* op = nullptr;
  const tensor_type* type = nullptr;
  std::string_view tag;
  node_id id = 0;
  Operand operands[max_operands]{};
};

template <class Op, class Type, class Tag, node_id Id, node_id... Operands>
struct node {
  using op = Op;
  using type = Type;
  using tag = Tag;
  static constexpr node_id id = Id;
  /// Nodes with one key must be one node. So two leaves cannot share a name.
  static constexpr node_id key = Op::kind <= op_kind::param ? mix(0, Op::name) : Id;
  static constexpr basic_node_info<node_id> info{
      &info_of<Op>, &Type::value, Tag::text, Id, {Operands...}};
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
