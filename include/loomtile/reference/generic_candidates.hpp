// The generic core as the planner and `explain` see it.
#pragma once

#include <string>
#include <string_view>

#include "loomtile/plan/print.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr std::string_view product_has_two_axes =
    "it has only dim::n, the rows, and dim::c, the outputs. Use one of those";

/// The generic core's candidate, or which directive it cannot obey. `name` says what is refusing.
template <class Choice>
constexpr candidate_list<Choice> generic_candidates(const step_problem& problem,
                                                    std::string_view name) {
  const settings& demanded = problem.demanded;
  if (!demanded.allows(setting::algorithm, core_kind::generic)) {
    return candidate_list<Choice>::refuse(setting::algorithm,
                                          {name, " has only algorithm::generic"});
  }
  if (!demanded.allows(setting::precision, arithmetic::f32)) {
    return candidate_list<Choice>::refuse(setting::precision, {name, " has only precision::f32"});
  }
  for (int i = static_cast<int>(setting::vector_axis); i < setting_count; ++i) {
    const auto which = static_cast<setting>(i);
    if (!demanded.has(which)) continue;
    if (which < setting::parallel_n) {
      return candidate_list<Choice>::refuse(which, {name, " has no ",
                                                    which == setting::vector_axis      ? "vectors"
                                                    : which == setting::pipeline_depth ? "pipeline"
                                                                                       : "tiles",
                                                    ". Drop the directive"});
    }
    if (i - static_cast<int>(setting::parallel_n) >= problem.rank) {
      return candidate_list<Choice>::refuse(
          which, {"the operator has no such axis. Use parallel<dim::n>"});
    }
  }
  candidate_list<Choice> candidates;
  candidates.add({});
  candidates.list[0].choice.parallel = parallel_axes(demanded);
  return candidates;
}

/// The same for a kernel that also takes `tile<dim::h>`, as the rows of its stage's bands.
template <class Choice>
constexpr candidate_list<Choice> banded_candidates(step_problem problem, std::string_view name) {
  const index_t rows =
      problem.demanded.has(setting::tile_h) ? problem.demanded[setting::tile_h] : 0;
  problem.demanded.clear(setting::tile_h);
  candidate_list<Choice> candidates = generic_candidates<Choice>(problem, name);
  candidates.list[0].choice.band_rows = rows;
  return candidates;
}

inline std::string describe_generic_loops(const step_problem& problem, const core_choice& choice) {
  loop_nest nest(choice);
  const auto loop = [&](int axis, std::string_view how) {
    axis < 4 ? nest.loop(static_cast<dim>(axis), {how}) : nest.loop({"axis ", axis, how});
  };
  for (int axis = 0; axis < problem.rank; ++axis) {
    if (choice.lanes == 0 || axis != choice.vector_axis) loop(axis, "");
  }
  if (choice.lanes > 0) loop(choice.vector_axis, " in vectors");
  if (choice.lanes == 0)
    return nest
        .line(
            {problem.has_core ? "evaluate the definition for one element" : "compute one element"})
        .text();
  return nest.line({"compute a vector of ", choice.lanes, " lanes along axis ", choice.vector_axis})
      .text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
