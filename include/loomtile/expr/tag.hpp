#pragma once

#include <concepts>
#include <string_view>

#include "loomtile/core/name.hpp"
#include "loomtile/expr/apply.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Carries a tag for a node that cannot: a leaf, or one that has a tag already.
struct identity : op_base {
  static constexpr std::string_view name = "identity";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;

  static constexpr tensor_type shape(message& /*why*/, const tensor_type& x) { return x; }
  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    map.follow_all();
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x) { return x[index]; }
};

template <class Tag>
refused_expr with_tag(refused_expr);

template <class Tag, class Op, class Type, class Old, node_id Id, node_id... Operands,
          node_id Earlier, class UserOps>
static constexpr auto with_tag(expr<node<Op, Type, Old, Id, Operands...>, Earlier, UserOps> x) {
  if constexpr (Tag::text.empty()) {
    refusal<message{"a tag needs a name that is not empty. Name this ", Op::name, " ",
                    Type::value.shape}>::report();
    return refused_expr{};
  } else if constexpr (info_of<Op>.is_leaf() || !std::same_as<Old, untagged>) {
    return with_tag<Tag>(apply<identity, decltype(x)>());
  } else {
    return expr<node<Op, Type, Tag, mix(Id, Tag::text), Operands...>, Earlier, UserOps>{};
  }
}

template <name Name>
struct tag_call : pipeable {
  static constexpr std::string_view text = Name.view();

  template <class X>
  using applied_to = decltype(with_tag<tag_call>(X{}));

  constexpr auto operator()(expression auto x) const { return x | *this; }
};

}  // namespace detail

/// `e | tag<"c1">`
/// Names an instance, for `at` and `only`, and makes it distinct from an equal one.
template <name Name>
inline constexpr detail::tag_call<Name> tag{};

}  // namespace loomtile::inline LOOMTILE_ISA
