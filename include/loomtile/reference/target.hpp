#pragma once

#include <string>

#include "loomtile/reference/generic_candidates.hpp"
#include "loomtile/reference/generic_kernel.hpp"
#include "loomtile/reference/line_kernel.hpp"
#include "loomtile/reference/own_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct reference_target : target_base {
  static constexpr std::string_view name = "reference";
  static constexpr bool fuses = false;

  static constexpr candidate_list<core_choice> candidates_for(const step_problem& step) {
    if (takes_own_kernel(step, false)) return own_kernel_candidates<core_choice>(step);
    return generic_candidates<core_choice>(step, "the reference target");
  }

  template <class Step, core_choice, class>
  using kernel =
      std::conditional_t<is_line_step<Step>, line_kernel<Step, false>, generic_kernel<Step>>;

  static std::string describe() { return "the reference target"; }
  static std::string describe_loops(const step_problem& step, const core_choice& chosen,
                                    step_place /*place*/) {
    return describe_generic_loops(step, chosen);
  }
};

}  // namespace detail

namespace target {

/// The plain loops that define every operator. Sums are taken in double.
inline constexpr detail::reference_target reference{};

}  // namespace target
}  // namespace loomtile::inline LOOMTILE_ISA
