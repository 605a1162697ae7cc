// Pass 4: states each step as a problem for the target, and collects the target's candidates.
#pragma once

#include "loomtile/plan/contraction_axes.hpp"
#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Problem, int Count>
struct problem_list {
  Problem of[Count + 1];  ///< by step; the last stays empty
  message error;
};

/// Adds one node's directives to its step's. A pool may follow the node, so `scale` holds how many
/// of the node's rows, and columns, make one of the step's output.
constexpr void gather_demands(const graph_node& node, const settings& own,
                              const index_t (&scale)[2], settings& step, message& why) {
  for (int i = static_cast<int>(setting::algorithm); i < setting_count && why.empty(); ++i) {
    const auto which = static_cast<setting>(i);
    if (!own.has(which)) continue;
    const index_t unit = which == setting::tile_h   ? scale[0]
                         : which == setting::tile_w ? scale[1]
                                                    : 1;
    if (own[which] % unit != 0) {
      why = about(own.as_directive(which), node);
      why.add({"the pool in the same kernel takes ", unit, " at a time. Use a multiple of ", unit});
    } else if (!step.allows(which, own[which] / unit)) {
      why = about(own.as_directive(which), node);
      why.add(
          {"it conflicts with a directive on an earlier operator of the same kernel, which here "
           "amounts to ",
           spelling_of({which, step[which] * unit}).view(),
           ". Keep one, or put materialize between them"});
    }
    step.set({which, own[which] / unit});
  }
}

/// Whether a node's elements are sure to be finite, since they were integers and have only been
/// converted to f32, moved, padded or resized.
constexpr bool is_finite(const graph_view& graph, int index) {
  for (; graph[index].type->element == dtype::f32; index = graph[index].operands[0]) {
    const op_info& op = *graph[index].op;
    if (op.arity != 1 || !op.is_built_in) return false;
    if (op.kind == op_kind::elementwise)
      return !is_floating(graph[graph[index].operands[0]].type->element);
    if (op.kind != op_kind::reindexing && op.kind != op_kind::opaque) return false;
  }
  return !is_floating(graph[index].type->element);
}

template <int Size>
constexpr step_problem state_problem(const graph_view& graph,
                                     const resolved_directives<Size>& directives,
                                     const node_roles<Size>& roles, const step_list<Size>& steps,
                                     int number, message& why) {
  const step_nodes& step = steps.steps[number];
  const tensor_type& output = *graph[step.root].type;
  step_problem problem;
  problem.all_float = output.element == dtype::f32;
  problem.in_lanes = true;
  problem.rank = output.rank();
  for (int axis = 0; axis < output.rank(); ++axis) {
    if (output[axis] != 1) problem.inner_axis = axis;
  }
  if (step.core >= 0) {
    const op_info& core = *graph[step.core].op;
    const int given = graph[step.core].operands[0];
    const bool has_border = roles.of[given].is_border;
    const tensor_type& input = *graph[has_border ? graph[given].operands[0] : given].type;
    problem.has_core = true;
    problem.form = core.form;
    problem.input_type = input.element;
    if (has_weights(core.form))
      problem.weight_type = graph[graph[step.core].operands[1]].type->element;
    problem.input_is_finite = is_finite(graph, given);
    problem.input = image_axes_for(core.form, input.rank()).pick(input.shape);
    if (core.form == pattern::matrix_product) {
      problem.input.c =
          (*graph[graph[step.core].operands[1]].type)[1];  // static, unlike the input's
    }
    problem.map = map_problem_of(graph, step.core);
    problem.is_formula = core.kind == op_kind::formula;
    problem.formula = core.formula;
    if (core.kind == op_kind::reducing && core.arity == 1) {
      problem.reduction.rank = input.rank();
      for (const index_term& term : access_of(graph, step.core, 0))
        problem.reduction.bits |= term.kind == term_kind::reduced ? 1U << term.axis : 0;
    }
    if (core.contracts || core.form == pattern::matrix_product) {
      const index_t terms = input[factor_axes(access_of(graph, step.core, 0)).summed];
      problem.contraction_terms = terms == dyn ? 64 : terms;
    }
    if (has_border) problem.border = graph[given].op->border;
    problem.window = problem.border.around(core.window);
    problem.groups = core.groups;
    problem.gathers = core.has_functor;
    problem.keeps_order = core.keeps_order;
    problem.kernels = core.kernels;
    for (int i = 1; i < core.arity; ++i)
      problem.weights_vary =
          problem.weights_vary || !roles.of[graph[step.core].operands[i]].is_constant;
  }
  problem.output = image_axes_for(problem.form, problem.rank).pick(output.shape);
  problem.has_pool = step.pool >= 0;
  if (problem.has_pool) problem.pool = graph[step.pool].op->window;

  bool has_views = roles.of[step.root].alias != alias_kind::none;
  for (const auto [index, before_pool] : steps.members_of(number)) {
    const graph_node& node = graph[index];
    problem.in_lanes = problem.in_lanes && runs_in_lanes(graph, node);
    if (node.op->kind == op_kind::elementwise) ++problem.epilogue_size;
    for (int i = 0; i < node.op->arity; ++i) {
      const tensor_type& operand = *graph[node.operands[i]].type;
      problem.all_float = problem.all_float && operand.element == dtype::f32;
      has_views = has_views || roles.of[node.operands[i]].alias != alias_kind::none;
      problem.broadcasts = problem.broadcasts ||
                           (operand.shape != output.shape && element_count(operand.shape) != 1);
    }
    if (directives.of[index].given == 0) continue;
    gather_demands(
        graph[index], directives.of[index],
        {before_pool ? problem.pool.rows.stride : 1, before_pool ? problem.pool.columns.stride : 1},
        problem.demanded, why);
  }
  // A broadcast or a view keeps a short last axis, such as a pixel's colours, from merging with the
  // axis before it. Vectors then run along that one instead.
  const int inner = problem.inner_axis;
  if ((problem.broadcasts || has_views) && inner > 0 && output[inner] != dyn && output[inner] < 4 &&
      (output[inner - 1] == dyn || output[inner - 1] >= 8)) {
    problem.inner_axis = inner - 1;
  }
  return problem;
}

/// The step that computes the input of `core` for it alone, and has no pool; otherwise -1.
template <int Size>
constexpr int sole_producer(const graph_node& core, const node_roles<Size>& roles,
                            const step_list<Size>& steps) {
  const int input = core.operands[0];
  const node_fate& fate = steps.of[input];
  const bool is_free = fate.stored == stored_because::feeds_core && roles.of[input].uses == 1 &&
                       !roles.of[input].is_constant && steps.steps[fate.step].pool < 0;
  return is_free ? fate.step : -1;
}

template <class Target, int Count, int Size>
constexpr auto state_problems(const graph_view& graph, const resolved_directives<Size>& directives,
                              const node_roles<Size>& roles, const step_list<Size>& steps,
                              bool streams) {
  problem_list<typename Target::problem, Count> problems;
  problems.of[Count] = {};
  for (int number = 0; number < Count && problems.error.empty(); ++number) {
    step_problem step = state_problem(graph, directives, roles, steps, number, problems.error);
    step.is_in_stream = streams && !roles.of[steps.steps[number].root].is_constant;
    const int core = steps.steps[number].core;
    const int producer =
        step.form == pattern::convolution ? sole_producer(graph[core], roles, steps) : -1;
    problems.of[number] = Target::problem_for(step, {graph, roles.of, steps.steps[number]},
                                              problems.of[producer < 0 ? Count : producer]);
  }
  return problems;
}

/// The target's candidates under a step's own directives, and under each directive from
/// `everywhere` that can be obeyed too. As a variable it is worked out once for each distinct
/// problem, within limits of its own.
template <class Target, typename Target::problem Problem, settings Wishes>
inline constexpr candidate_list<typename Target::choice> cached_candidates = [] {
  auto problem = Problem;
  auto candidates = Target::candidates_for(problem);
  for (int i = static_cast<int>(setting::algorithm); i < setting_count && candidates.count > 0;
       ++i) {
    const auto which = static_cast<setting>(i);
    if (!Wishes.has(which) || problem.demanded.has(which)) continue;
    auto narrower = problem;
    narrower.demanded.set(Wishes.as_directive(which));
    if (which == setting::precision) narrower.precision_is_wished = true;
    if (const auto under_wish = Target::candidates_for(narrower); under_wish.count > 0) {
      problem = narrower;
      candidates = under_wish;
    }
  }
  return candidates;
}();

/// Why the first step that has no candidate has none, naming the directive and its node.
template <class Choice, int Size>
constexpr message first_refusal(const graph_view& graph,
                                const resolved_directives<Size>& directives,
                                const step_list<Size>& steps,
                                const candidate_list<Choice>* const* candidates) {
  for (int number = 0; number < steps.count; ++number) {
    const candidate_list<Choice>& found = *candidates[number];
    if (found.count > 0) continue;
    int index = -1;
    for (const step_member& member : steps.members_of(number)) {
      if (index < 0 || !directives.of[index].has(found.culprit)) index = member.node;
    }
    return about(directives.of[index].as_directive(found.culprit), graph[index])
        .add({found.error.view()});
  }
  return {};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
