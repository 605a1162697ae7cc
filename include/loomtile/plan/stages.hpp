// Stages. A stage is a graph of steps that runs as one kernel, tile by tile. Its steps pass their
// values on in bands, and store only those that something outside the stage needs.
#pragma once

#include "loomtile/plan/layouts.hpp"
#include "loomtile/plan/problems.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A stage is limited, so that a run can keep all that it knows of one on the stack.
inline constexpr int max_stage_steps = 20;
inline constexpr int max_band_reads = 36;

/// A step's place in its stage, and what the driver must know to hand it tiles.
struct staged_step {
  friend constexpr bool operator==(const staged_step&, const staged_step&) = default;

  constexpr bool is_stored() const { return stored != stored_because::it_is_not; }

  int last = -1;           ///< the stage's last step, in whose turn all of it runs
  int previous = -1;       ///< the step before it in the stage
  int producer = -1;       ///< see `step_call::producer`
  int prologue = -1;       ///< the same, if that step is not one of the stage's
  int prologue_view = -1;  ///< the core's operand, if that is a view of the prologue's value
  bool is_prologue = false;
  bool is_companion = false;  ///< for this and the next three see companions.hpp
  bool stays_in_registers = false;
  int companion_count = 0;
  int companions[max_companions]{};
  bool is_in_row_chain = false;
  /// In a row chain, a reduction may compute and store its element-wise operand. Both steps then
  /// have this set.
  bool is_paired = false;
  stored_because stored = stored_because::it_is_not;
  image_axes axes{};
  image_axes buffer_axes{};    ///< the same in the owner of its memory, if it is not stored
  bool takes_padding = false;  ///< its kernel can read a band that has its padding in place
  bool reduces_bands = false;  ///< it reduces an operand that is cheap to read band by band
  bool contracts = false;      ///< as in `core_choice`
  bool is_one_loop = false;  ///< for a last step: its stage is only a row chain, so needs no bands
  int row_granule = 1;
  int patch_outputs = 0;
  int patch_products = 0;
  int column_period = 0;
  int channel_granule = 1;
  index_t band_rows = 0;  ///< zero to fit the cache
  unsigned parallel = 0;  ///< the axes that its stage may be shared out along; zero for any
  bool is_indivisible = false;
  bool has_strips = true;  ///< its stage can be cut between columns too
};

template <int Count>
struct stage_list {
  staged_step of[Count + 1];  ///< by step
  bool has_chains = false;    ///< some stage has several steps
};

/// The steps of the stage that ends with `last`, from the first on. There are none if no stage
/// does.
struct launch_order {
  constexpr launch_order(const staged_step* stages, int last) {
    if (stages[last].last != last) return;
    for (int number = last; number >= 0; number = stages[number].previous) ++count;
    for (int number = last, place = count; place > 0; number = stages[number].previous)
      steps[--place] = number;
  }

  /// As in `launched_step`. `links` is by step, and `roles` by node.
  constexpr int source_of(const step_links* links, const node_role* roles, int place,
                          int operand) const {
    const step_links& own = links[steps[place]];
    const int node = operand < own.operand_count
                         ? own.operands[operand]
                         : own.epilogue_operands[operand - own.operand_count];
    while (--place >= 0 && links[steps[place]].output != roles[node].owner) continue;
    return place;
  }

  int steps[max_stage_steps]{};
  int count = 0;
};

/// A schedule calls a matrix product's rows `dim::n`, but as an image it has them along `dim::h`.
constexpr unsigned parallel_image_axes(pattern form, unsigned asked) {
  const auto bit = [](dim axis) { return 1U << static_cast<unsigned>(axis); };
  return form == pattern::matrix_product && (asked & bit(dim::n)) != 0 ? asked | bit(dim::h)
                                                                       : asked;
}

/// Why a node's value is stored, if it is. That of a folded re-indexing is if its operand's is.
template <int Count, int Size>
constexpr stored_because why_stored(const graph_view& graph, const node_roles<Size>& roles,
                                    const step_list<Size>& steps, const stage_list<Count>& stages,
                                    int index) {
  if (roles.of[index].is_result) return stored_because::result;
  if (roles.of[index].is_folded) {
    const int operand = graph[index].operands[graph[index].op->kind == op_kind::choice ? 1 : 0];
    return why_stored(graph, roles, steps, stages, operand);
  }
  const int number = steps.of[index].step;
  return number >= 0 && steps.steps[number].root == index ? stages.of[number].stored
                                                          : stored_because::it_is_not;
}

/// The first demand for fusion that was not met, or directive on a node that has no loops.
template <int Count, int Size>
constexpr message unmet_demand(const graph_view& graph, const resolved_directives<Size>& directives,
                               const node_roles<Size>& roles, const step_list<Size>& steps,
                               const stage_list<Count>& stages) {
  for (int index = 0; index < Size; ++index) {
    settings demanded = directives.of[index];
    if (demanded.given == 0) continue;
    const stored_because cause = why_stored(graph, roles, steps, stages, index);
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

/// Whether a step's border, if it has one, is what its kernel would pad with anyway.
constexpr bool keeps_own_padding(const step_problem& problem) {
  const image_border& border = problem.border;
  return !border.is_given || (border.kind == border_kind::constant && !border.has_constant &&
                              has_weights(problem.form));
}

/// Each step as a stage of its own.
template <class Problem, class Choice, int Count, int Size>
constexpr stage_list<Count> single_stages(const node_roles<Size>& roles,
                                          const step_list<Size>& steps,
                                          const problem_list<Problem, Count>& problems,
                                          const chosen_cores<Choice, Count, Size>& cores) {
  stage_list<Count> stages;
  for (int number = 0; number < Count; ++number) {
    const step_problem& problem = problems.of[number];
    const core_choice& choice = cores.of[number];
    const int root = steps.steps[number].root;
    stages.of[number] =
        staged_step{.last = number,
                    .stored = roles.of[roles.of[root].owner].is_result ? stored_because::result
                                                                       : steps.of[root].stored,
                    .axes = problem.is_formula && choice.parallel == 0
                                ? image_axes_among(problem.rank, choice.whole_axes)
                                : image_axes_for(problem.form, problem.rank),
                    .takes_padding = choice.core != core_kind::generic && !choice.skips_padding &&
                                     problem.input_type == dtype::f32 && keeps_own_padding(problem),
                    .contracts = choice.contracts,
                    .row_granule = choice.row_granule,
                    .patch_outputs = choice.patch_outputs,
                    .patch_products = choice.patch_products,
                    .column_period = choice.column_period,
                    .channel_granule = choice.channel_granule,
                    .band_rows = choice.band_rows,
                    .parallel = parallel_image_axes(problem.form, choice.parallel),
                    .is_indivisible = choice.is_own};
  }
  return stages;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
