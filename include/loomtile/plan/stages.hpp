// Pass 7: chains steps into stages. Within a stage, each step passes its value to the next in small
// pieces, and only the last one's value is stored. A stage is one kernel.
#pragma once

#include "loomtile/plan/layouts.hpp"
#include "loomtile/plan/problems.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A step's place in its stage, and what the driver must know to hand it regions.
struct staged_step {
  int producer = -1;  ///< the step whose rows it reads
  int last = -1;      ///< the stage's last step, in whose turn all of it runs
  int depth = 1;      ///< steps up to and including this one
  stored_because stored = stored_because::it_is_not;
  image_axes axes{};
  window_spec window;
  window_spec pool;
  int row_granule = 1;
  int channel_granule = 1;
  index_t band_rows = 0;  ///< zero to fit the cache
  unsigned parallel = 0;  ///< the axes that its stage may be shared out along; zero for any
  bool is_indivisible = false;
};

template <int Count>
struct stage_list {
  staged_step of[Count + 1];  ///< by step
  bool has_chains = false;
};

/// Whether a value is stored only because its consumer slides a window over it.
constexpr bool only_a_window_needs(stored_because cause) {
  return cause == stored_because::feeds_core || cause == stored_because::pool_overlaps ||
         cause == stored_because::window_is_gathered || cause == stored_because::pool_is_ragged ||
         cause == stored_because::pool_suits_no_tile;
}

/// A schedule calls a matrix product's rows `dim::n`, but as an image it has them along `dim::h`.
constexpr unsigned parallel_image_axes(pattern form, unsigned asked) {
  const auto bit = [](dim axis) { return 1U << static_cast<unsigned>(axis); };
  return form == pattern::matrix_product && (asked & bit(dim::n)) != 0 ? asked | bit(dim::h)
                                                                       : asked;
}

/// Whether a node is a folded re-indexing of something that a step computes, and so stores.
template <int Size>
constexpr bool is_stored_view(const graph_view& graph, const node_roles<Size>& roles, int index) {
  if (!roles.of[index].is_folded) return false;
  while (roles.of[index].is_folded)
    index = graph[index].operands[graph[index].op->kind == op_kind::choice ? 1 : 0];
  return !graph[index].op->is_leaf();
}

/// The first demand for fusion that was not met, or directive on a node that has no loops.
template <int Count, int Size>
constexpr message unmet_demand(const graph_view& graph, const resolved_directives<Size>& directives,
                               const node_roles<Size>& roles, const step_list<Size>& steps,
                               const stage_list<Count>& stages) {
  for (int index = 0; index < Size; ++index) {
    settings demanded = directives.of[index];
    if (demanded.given == 0) continue;
    const int number = steps.of[index].step;
    const stored_because cause = roles.of[index].is_result ? stored_because::result
                                 : number >= 0 && steps.steps[number].root == index
                                     ? stages.of[number].stored
                                 : is_stored_view(graph, roles, index) ? stored_because::reindexed
                                                                       : stored_because::it_is_not;
    if (demanded.is(setting::placement, placement::fuse) && cause != stored_because::it_is_not) {
      return about(demanded.as_directive(setting::placement), graph[index])
          .add({"it must be stored, because ", reason_for(cause), ". Drop the directive"});
    }
    demanded.clear(setting::placement);
    if (roles.of[index].is_folded && demanded.given != 0) {
      return {instance_label(graph[index]).view(),
              " only changes strides, so it has no loops to schedule. Put the directive on the "
              "operator next to it"};
    }
  }
  return {};
}

template <class Target, int Count, int Size>
constexpr stage_list<Count> plan_stages(
    const graph_view& graph, const resolved_directives<Size>& directives,
    const node_roles<Size>& roles, const step_list<Size>& steps,
    const problem_list<typename Target::problem, Count>& problems,
    const chosen_cores<typename Target::choice, Count, Size>& cores) {
  stage_list<Count> stages;
  for (int number = 0; number < Count; ++number) {
    const step_problem& problem = problems.of[number];
    const auto& choice = cores.of[number];
    staged_step& step = stages.of[number];
    const int root = steps.steps[number].root;
    int holder = root;
    while (roles.of[holder].alias == alias_kind::inside_consumer) holder = roles.of[holder].base;
    step = {-1,
            number,
            1,
            roles.of[holder].is_result ? stored_because::result : steps.of[root].stored,
            image_axes_for(problem.form, problem.rank),
            problem.window,
            problem.pool,
            choice.row_granule,
            choice.channel_granule,
            choice.band_rows,
            parallel_image_axes(problem.form, choice.parallel),
            choice.is_own};
    if (problem.form != pattern::convolution && problem.form != pattern::pooling) continue;

    const int input = graph[steps.steps[number].core].operands[0];
    const int producer = steps.of[input].step;
    if (producer < 0 || !only_a_window_needs(stages.of[producer].stored) ||
        roles.of[input].is_constant || problems.of[producer].form == pattern::matrix_product) {
      continue;
    }
    staged_step& before = stages.of[producer];
    before.stored = roles.of[input].uses > 1
                        ? stored_because::shared
                        : Target::obstacle_to_chaining(chain_fusion<typename Target::choice>{
                              {problems.of[producer], cores.of[producer]},
                              {problem, choice},
                              before.depth,
                              directives.demands_fusion(input)});
    if (before.stored != stored_because::it_is_not) continue;

    stages.has_chains = true;
    step.producer = producer;
    step.depth = before.depth + 1;
    step.parallel |= before.parallel;
    for (int inner = producer; inner >= 0; inner = stages.of[inner].producer)
      stages.of[inner].last = number;
  }
  return stages;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
