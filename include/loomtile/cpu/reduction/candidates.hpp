// The reduction class as the planner and `explain` see it.
#pragma once

#include <string>

#include "loomtile/cpu/cost.hpp"
#include "loomtile/reference/generic_candidates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The kernel follows the strides that it is given, and is as fast in any layout. The exception is
/// an image whose channels are split into groups: if those came last, each run would be a few
/// elements.
constexpr cpu_candidate_list reduction_candidates(const step_problem& problem,
                                                  const processor& cpu) {
  cpu_candidate_list candidates = generic_candidates<cpu_choice>(problem, "this operator");
  if (candidates.count == 0 || problem.demanded.has(setting::algorithm)) return candidates;
  cpu_candidate& only = candidates.list[0];
  only.choice.lanes = cpu.lanes;
  only.choice.takes_prologue = only.choice.reduces = true;
  only.choice.reduced = problem.reduction.bits;
  only.cost = 2 * size_of(typical(problem.input)) / cpu.lanes;
  const int last = problem.reduction.rank - 1;
  if (last > 3 && problem.reduction.reduces(last) && problem.reduction.reduces(last - 2)) {
    only.unit_axis = last;
    const image_extents first_four = typical(problem.input);  // the fifth is like the fourth
    only.read_penalty = 4 * size_of(first_four) * real(first_four.w);
  }
  return candidates;
}

constexpr variation_list reduction_variations() {
  return variation_list("a reduction follows the order of memory, and has no tiles");
}

/// A row chain has lanes of 32 bits, and reduces floats to floats.
constexpr bool suits_row_chain(planned_step<cpu_choice> step) {
  const step_problem& problem = step.problem;
  return step.choice.lanes > 0 && problem.demanded.given == 0 && problem.in_lanes &&
         (!problem.has_core || (step.choice.reduces && problem.input_type == dtype::f32));
}

inline std::string describe_reduction_loops(const step_problem& problem, const cpu_choice& choice) {
  loop_nest nest(choice);
  std::string reduced;
  for (int axis = 0; axis < problem.reduction.rank; ++axis) {
    if (problem.reduction.reduces(axis)) reduced += join({reduced.empty() ? "" : ", ", axis});
  }
  for (int axis = 0; axis < problem.rank; ++axis) {
    if (problem.rank == problem.reduction.rank && problem.reduction.reduces(axis)) continue;
    axis < 4 ? nest.loop(static_cast<dim>(axis), {}) : nest.loop({"axis ", axis});
  }
  return nest
      .line({"reduce ", reduced.size() == 1 ? "axis " : "axes ", reduced, " in vectors of ",
             choice.lanes, " lanes, in the order of memory"})
      .text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
