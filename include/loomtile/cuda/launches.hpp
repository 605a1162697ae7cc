// Pass 7 on a GPU: finds the steps that run in one launch, which stores only its last step's value.
// That is a convolution after the producers that its tile computes, attention, or a row chain.
#pragma once

#include "loomtile/cuda/contraction/launch.hpp"
#include "loomtile/cuda/rows/launch.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <int Count, int Size>
constexpr void take_producers(launch_plan<Count, Size>& plan, int last) {
  const block_tile& tile = plan.cores.of[last].block;
  launch found;
  found.add(last);
  const auto before = [&] {
    return plan.step_of(plan.links.of[found.steps[found.size - 1]].operands[0]);
  };
  if (tile.fuses_producer) found.add(before());
  if (tile.expanded_from > 0) found.add(before());
  plan.adopt(found, false);
  if (before() >= 0 && plan.stages.of[before()].stored == stored_because::feeds_core &&
      plan.problems.of[before()].form == pattern::convolution)
    plan.stages.of[before()].stored = stored_because::block_takes_no_producer;
}

template <int Count, int Size>
constexpr stage_list<Count> form_launches(const graph_view& graph, const node_roles<Size>& roles,
                                          const step_list<Size>& steps,
                                          const problem_list<gpu_problem, Count>& problems,
                                          const link_list<Count>& links,
                                          const chosen_cores<gpu_choice, Count, Size>& cores) {
  launch_plan<Count, Size> plan{graph,
                                roles,
                                steps,
                                problems,
                                links,
                                cores,
                                {graph, roles, links},
                                single_stages(roles, steps, problems, cores)};
  plan.readers.list_readers(plan.stages);
  attention_finder<Count, Size> attention(plan);
  row_chain_finder<Count, Size> row_chains(plan);
  for (int last = Count - 1; last >= 0; --last) {
    if (plan.stages.of[last].last != last) continue;
    if (plan.kind_of(last) == kernel_class::convolution) {
      take_producers(plan, last);
    } else if (!attention.take(last)) {
      row_chains.take(last);
    }
  }
  return plan.stages;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
