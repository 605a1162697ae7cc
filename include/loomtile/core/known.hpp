// Template arguments that must be known while compiling, and so cannot be `dyn`.
#pragma once

#include <concepts>
#include <limits>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/core/extents.hpp"
#include "loomtile/core/name.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An integer as a template parameter. Unlike a plain one, it tells `dyn` from -1.
struct known {
  /// nvcc needs this constructor, because it writes a template argument out again member by member.
  constexpr known(index_t number, bool was_dyn) : value(number), is_dyn(was_dyn) {}

  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr known(index_t& number) : known(number, is_dyn_itself(number)) {}

  template <std::convertible_to<index_t> T>
    requires(!std::floating_point<T>)
  constexpr known(T number)  // NOLINT(google-explicit-constructor)
      : known(static_cast<index_t>(number), false) {
    const bool has_wrapped = value < 0 && number > 0;
    if (has_wrapped) value = std::numeric_limits<index_t>::max();
  }

  index_t value;
  bool is_dyn;
};

/// For a default template argument. nvcc 12.6 cannot write out one that names another parameter.
constexpr known copy_of(known other) { return {other.value, other.is_dyn}; }

inline constexpr char needs_a_number[] =
    " cannot take dyn: it needs a number that is known while compiling";

/// The value of the template argument of `Who`. If that is `dyn`, it reports one compile error, and
/// returns `StandIn` so that no other error follows.
template <name Who, known Argument, index_t StandIn = 1>
constexpr index_t value_for() {
  if constexpr (Argument.is_dyn) {
    refusal<message{Who.view(), needs_a_number}>::report();
    return StandIn;
  } else {
    return Argument.value;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
