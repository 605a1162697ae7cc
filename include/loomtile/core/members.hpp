// Whether a user's type has a member of some name, be it a template, overloaded or not static.
#pragma once

#include <type_traits>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct member_names {
  int apply, at, prepare, run_on_cpu, run_on_cuda, supports;
};

/// Such a name is ambiguous here, so `requires { &probe<T>::name; }` is false just where `T` has
/// it.
template <class T>
struct probe : std::conditional_t<std::is_final_v<T>, std::type_identity<T>, T>, member_names {};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
