// Operators that are only a name for an expression of others.
#pragma once

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Stands for a call until `lowering` replaces it. A `Definition` has:
///
///   name
///   check(why, types...)    says in `why` what is wrong with the operands
///   of(operands...)         the expression, for operands that passed the check
template <class Definition>
struct composition {
  static constexpr std::string_view name = Definition::name;
  static constexpr tensor_type shape(message& why, const auto&... operands) {
    Definition::check(why, operands...);
    return {};
  }
};

template <class Definition, class... Operands>
  requires fits<composition<Definition>, Operands...>
struct lowering<composition<Definition>, Operands...> {
  using type = decltype(Definition::of(Operands{}...));
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
