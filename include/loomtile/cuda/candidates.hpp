// The CUDA target's answers to the planner: what it needs to know of a step, and which class of
// kernel runs it.
#pragma once

#include "loomtile/cuda/contraction/candidates.hpp"
#include "loomtile/cuda/convolution/candidates.hpp"
#include "loomtile/cuda/map/candidates.hpp"
#include "loomtile/plan/half_storage.hpp"
#include "loomtile/reference/own_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Tensor cores are used unasked only where they round nothing: if `stored_as` has rounded a
/// layer's input anyway, or if both factors were declared with the same 16-bit type.
constexpr arithmetic usual_precision_of(const step_site& site, const settings& demanded) {
  const int* operands = site.graph[site.nodes.core].operands;
  const node_role& input = site.roles[operands[0]];
  const bool is_declared = is_half(site.graph[input.owner].type->element);
  if (!is_declared && has_weights(site.graph[site.nodes.core].op->form))
    return arithmetic_for(input.stored_as);
  const int other = site.roles[operands[1]].owner;
  const dtype other_type = is_widening_cast(site.graph, other)
                               ? site.graph[site.graph[other].operands[0]].type->element
                               : site.roles[other].stored_as;
  return other_type == input.stored_as && !demanded.has_any(setting::vector_axis, setting::tile_w)
             ? arithmetic_for(other_type)
             : arithmetic::f32;
}

constexpr gpu_problem problem_for(const step_problem& step, const step_site& site,
                                  const gpu_problem& producer) {
  gpu_problem problem{step};
  if (!step.has_core) return problem;
  const graph_node& core = site.graph[site.nodes.core];
  problem.has_zeros = has_weights(step.form) && core.op->arity == 4;
  problem.is_strided_copy = step.map.kind == map_kind::copy &&
                            is_strided_copy(*core.op, access_of(site.graph, site.nodes.core, 0));
  if (!has_weights(step.form) && !core.op->contracts) return problem;
  problem.input_stored_as = site.roles[core.operands[0]].stored_as;
  problem.usual_precision = usual_precision_of(site, step.demanded);
  const bool has_many_axes = step.rank > 4 && step.input_type == dtype::f32;
  if (core.op->contracts || has_many_axes)
    problem.product = product_problem_of(site.graph, site.nodes.core);
  note_producers(problem, producer);
  return problem;
}

/// A kernel of a class that takes no directive for its loops.
constexpr gpu_candidate_list untiled_candidates(const gpu_problem& problem, kernel_class kind) {
  gpu_candidate_list candidates = generic_candidates<gpu_choice>(
      problem, problem.has_core ? "on a GPU this operator" : "an element-wise kernel on a GPU");
  candidates.list[0].choice.kind = kind;
  candidates.list[0].choice.lanes = kind == kernel_class::definition ? 0 : 4;
  return candidates;
}

constexpr gpu_candidate_list candidates_by_class(const gpu_problem& problem) {
  if (takes_own_kernel(problem, problem.kernels.on_cuda))
    return own_kernel_candidates<gpu_choice>(problem);
  if (problem.demanded.is(setting::algorithm, core_kind::generic)) {
    gpu_candidate_list candidates = generic_candidates<gpu_choice>(problem, "the generic core");
    candidates.list[0].choice.sums_in_double = true;
    return candidates;
  }
  if (!problem.has_core || problem.is_strided_copy)
    return untiled_candidates(problem, kernel_class::map);
  if (problem.reduction.rank >= 0) return untiled_candidates(problem, kernel_class::rows);
  if (problem.product.matrices > 0) return contraction_candidates(problem);
  if (!has_weights(problem.form) || problem.rank > 4)
    return untiled_candidates(problem, kernel_class::definition);
  return convolution_candidates(problem);
}

/// Only the tiled cores have a cost model. Other kernels are taken to run at the speed of memory.
constexpr gpu_candidate_list candidates_for(const gpu_problem& problem) {
  constexpr gpu_rates rates;
  const auto bytes_of = [](const image_extents& shape) {
    const image_extents size = assumed(shape);
    return 4 * static_cast<double>(size.n * size.c) * static_cast<double>(size.h * size.w);
  };
  const double moved =
      bytes_of(problem.has_core ? problem.input : problem.output) + bytes_of(problem.output);
  gpu_candidate_list candidates = candidates_by_class(problem);
  for (gpu_candidate& each : candidates.list)
    each.cost =
        rates.launch + (each.cost > 0 ? each.cost : moved * cycles_for_byte / multiprocessors);
  return candidates;
}

constexpr variation_list variations_for(const step_problem& problem, const gpu_choice& choice) {
  if (choice.is_own) return variation_list(has_own_kernel);
  if (choice.kind == kernel_class::convolution) return convolution_variations(problem, choice);
  return variation_list("on a GPU, only convolutions and linear take directives for their tiles");
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
