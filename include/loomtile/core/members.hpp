// Detects whether a user's type has a member of some name, even a template, an overload set or one
// that is not static.
#pragma once

#include <type_traits>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct member_names {
  int apply, at, prepare, run_on_cpu, run_on_cuda, supports;
};

/// If `T` has one of these names, it is ambiguous in this class. So `requires { &probe<T>::name; }`
/// is false exactly where `T` has the member.
template <class T>
struct probe : std::conditional_t<std::is_final_v<T>, std::type_identity<T>, T>, member_names {};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
