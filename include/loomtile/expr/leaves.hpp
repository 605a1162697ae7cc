// The leaves of an expression: inputs, params and literals. None holds data.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/core/name.hpp"
#include "loomtile/expr/expr.hpp"
#include "loomtile/expr/number.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// A network has hundreds of leaves, so they start from one description.
template <op_kind Kind>
struct unnamed_leaf : op_base {
  static constexpr std::string_view name = "";  // NOLINT(readability-redundant-string-init)
  static constexpr op_kind kind = Kind;
  static constexpr int arity = 0;
};

template <op_kind Kind, name Name>
struct leaf : unnamed_leaf<Kind> {
  static constexpr std::string_view name = Name.view();
};

template <op_kind Kind, name Name>
inline constexpr op_info info_of<leaf<Kind, Name>> =
    info_of<unnamed_leaf<Kind>>.named(leaf<Kind, Name>::name);

template <class Op, class Type>
using leaf_expr = expr<node<Op, Type, untagged, mix(op_hash<Op>, Type::hash)>>;

template <op_kind Kind, name Name, class T, index_t... Extents>
static constexpr auto make_leaf() {
  [[maybe_unused]] constexpr const char* kind = Kind == op_kind::input ? "input `" : "param `";
  if constexpr (!element<T>) {
    refusal<message{
        kind, Name.view(),
        "`: the element type must be float, u8, i8, u16, i16, i32, i64 or bool, or f16 or bf16"}>::
        report();
    return refused_expr{};
  } else if constexpr (sizeof...(Extents) > max_rank) {
    refusal<message{kind, Name.view(), "` has ", sizeof...(Extents), " axes. Use at most ",
                    max_rank}>::report();
    return refused_expr{};
  } else if constexpr (!is_addressable({(Extents == dyn ? 1 : Extents)...})) {
    refusal<message{
        kind, Name.view(), "` ", extents{Extents...},
        ": extents must be dyn or not negative, and multiply to at most 2^48"}>::report();
    return refused_expr{};
  } else if constexpr (Kind == op_kind::param && ((Extents == dyn) || ...)) {
    refusal<message{kind, Name.view(), "` ", extents{Extents...},
                    " has a dyn extent. Give it static extents, or make it an input"}>::report();
    return refused_expr{};
  } else {
    return leaf_expr<leaf<Kind, Name>, typed<T, Extents...>>{};
  }
}

/// A constant as an element of type `T`. It takes a `number` in parts, because nvcc cannot spell
/// one in a kernel's name.
template <class T, std::int64_t Mantissa, int Exponent>
struct literal : op_base {
  static constexpr std::string_view name = "lit";
  static constexpr op_kind kind = op_kind::literal;
  static constexpr int arity = 0;
  static constexpr number written{Mantissa, Exponent, std::integral<T>};
  static constexpr T value = written.template as<T>();
  static constexpr void describe(message& text) { describe_number(text.add({", "}), value); }
};

template <class T, number Value>
struct rounded_literal {
  static constexpr number rounded{Value.template as<T>()};
  using type = leaf_expr<literal<T, rounded.mantissa, rounded.exponent>, typed<T>>;
};

template <class T, number Value>
using literal_expr = typename rounded_literal<T, Value>::type;

template <number Value>
static constexpr auto make_literal() {
  if constexpr (Value.is_dyn()) {
    refusal<message{"lit", Value.is_dyn() ? needs_a_number : ""}>::report();
    return refused_expr{};
  } else {
    return literal_expr<std::conditional_t<Value.is_integer, i64, float>, Value>{};
  }
}

}  // namespace detail

/// `input<"x", float, dyn, 3, 224, 224>`
/// A tensor that is given at each run, as `x = data`. An extent that is `dyn` may differ from run
/// to run.
template <name Name, class T, index_t... Extents>
inline constexpr auto input = detail::make_leaf<detail::op_kind::input, Name, T, Extents...>();

/// `param<"w", float, 16, 3, 3, 3>`
/// A tensor that is given once, to `compile`: as `w = data`, or by its name in a `weights_file`.
template <name Name, class T, index_t... Extents>
inline constexpr auto param = detail::make_leaf<detail::op_kind::param, Name, T, Extents...>();

/// `lit<6>`
/// `lit<0.5f>`
/// A constant of rank 0. In arithmetic it takes the element type of the other operand.
template <detail::number Value>
inline constexpr auto lit = detail::make_literal<Value>();

}  // namespace loomtile::inline LOOMTILE_ISA
