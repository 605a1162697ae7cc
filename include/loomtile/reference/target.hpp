#pragma once

#include <string>

#include "loomtile/reference/generic_candidates.hpp"
#include "loomtile/reference/generic_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct reference_target : target_base {
  static constexpr std::string_view name = "reference";
  static constexpr bool fuses = false;

  static constexpr core_candidates candidates_for(const step_problem& problem) {
    return generic_candidates(problem, "the reference target");
  }

  template <class Step, core_choice, class>
  using kernel = generic_kernel<Step>;

  static std::string describe() { return "the reference target"; }
  static std::string describe_loops(const step_problem& problem, const core_choice& choice,
                                    bool /*feeds*/) {
    return describe_generic_loops(problem, choice);
  }
};

}  // namespace detail

namespace target {

/// The plain loops that define every operator. Sums are taken in double.
inline constexpr detail::reference_target reference{};

}  // namespace target
}  // namespace loomtile::inline LOOMTILE_ISA
