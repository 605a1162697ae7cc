#pragma once

#include <string>

#include "loomtile/exec/pipeline.hpp"
#include "loomtile/plan/print.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

std::string describe_memory(const auto& net) {
  return join(
      {"workspace ", net.workspace_bytes(), " bytes, weights ", net.weight_bytes(), " bytes\n"});
}

}  // namespace detail

/// A pipeline's kernels, their loops and tiles, what they store and why, and the memory that it
/// holds. The text is for people, and may change.
template <auto Computation, auto Target, auto Schedule>
std::string explain(const pipeline<Computation, Target, Schedule>& net) {
  if constexpr (is_legal(Computation, Target, Schedule)) {
    return detail::explain_plan<detail::request_for<Computation, Target, Schedule>>(
        detail::describe_memory(net));
  } else {
    return {};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
