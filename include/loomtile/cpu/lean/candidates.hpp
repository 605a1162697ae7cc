// The lean core as the planner and `explain` see it. It is for the small layers of a stream, whose
// blocks may be so short that a driver would take longer to start than the sums do.
#pragma once

#include <bit>
#include <string>

#include "loomtile/cpu/cost.hpp"
#include "loomtile/plan/print.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What a block is taken to have, and what any other core takes to start, in cycles.
inline constexpr index_t typical_block = 64;
inline constexpr index_t driver_cycles = 2000;

constexpr int lean_lanes(index_t channels, const processor& cpu) {
  return static_cast<int>(
      min_of(max_of(static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(channels))), 4),
             cpu.lanes));
}

/// The multiply-adds for each result; none for a step that has no core.
constexpr index_t lean_terms(const step_problem& problem) {
  return problem.has_core ? problem.window.columns.size * problem.input.c / problem.groups : 0;
}

constexpr bool suits_lean_core(const step_problem& problem, const processor& cpu) {
  settings demanded = problem.demanded;
  if (demanded.is(setting::algorithm, core_kind::direct) && problem.has_core)
    demanded.clear(setting::algorithm);
  const bool is_row = problem.rank == 4 && problem.output.h == 1;
  const window_spec& window = problem.window;
  const bool has_form = problem.form == pattern::convolution
                            ? is_row && problem.input.h == 1 && !window.has_padding() &&
                                  (problem.groups == 1 || is_depthwise(problem))
                        : problem.form == pattern::matrix_product ? problem.rank <= 3
                                                                  : !problem.has_core && is_row;
  const index_t channels = problem.output.c;
  if (!problem.is_in_stream || !has_form || !problem.all_float || problem.has_pool ||
      problem.border.is_given || demanded.given != 0 || channels < 1)
    return false;
  // Where most lanes would be idle, vectors along the signal soon make up for their driver.
  const index_t terms = max_of(lean_terms(problem), problem.epilogue_size);
  const bool wastes = 2 * channels < cpu.lanes && terms * typical_block / 2 > driver_cycles;
  return !wastes && terms <= most_plain_products && 4 * terms * channels <= cpu.l2_bytes / 4;
}

constexpr cpu_candidate_list lean_candidates(const step_problem& problem, const processor& cpu) {
  cpu_choice choice;
  choice.core = problem.has_core ? core_kind::direct : core_kind::generic;
  choice.vector_axis = static_cast<int>(dim::c);
  const int lanes = lean_lanes(problem.output.c, cpu);
  // A step with no core may yet become a prologue, or part of a row chain.
  choice.lanes = problem.has_core ? lanes : cpu.lanes;
  choice.per_channel = problem.groups > 1;
  choice.lean = {problem.has_core ? static_cast<int>(problem.input.c / problem.groups) : 0,
                 static_cast<int>(problem.output.c),
                 problem.has_core && 2 * lanes <= cpu.lanes && problem.groups == 1 &&
                     problem.input.c % 2 == 0 && !cpu.uses_arrays};
  const index_t vectors = ceil_div(problem.output.c, lanes);
  choice.nr = static_cast<int>(ceil_div(vectors, ceil_div(vectors, cpu.registers / 8)));
  choice.mr = cpu.registers * 3 / 4 / choice.nr >= 16  ? 16
              : cpu.registers * 3 / 4 / choice.nr >= 8 ? 8
                                                       : 4;
  choice.row_granule = problem.has_core ? 4 : 1;  // see `lean_loop`
  choice.channel_granule = choice.nr * lanes;

  const double size = real(typical_block * vectors);
  const double cycles = size * (real(lean_terms(problem)) / 2 + problem.epilogue_size + 1);
  cpu_candidate_list candidates;
  // The channels must come last, whatever that costs other kernels.
  candidates.add({choice, cycles, problem.form == pattern::matrix_product ? problem.rank - 1 : 1,
                  cycles + 4 * driver_cycles, cycles + 4 * driver_cycles});
  return candidates;
}

inline std::string describe_lean_loops(const step_problem& problem, const cpu_choice& choice) {
  const bool is_product = problem.form == pattern::matrix_product;
  loop_nest nest(choice);
  nest.loop(dim::c, {" in tiles of ", choice.channel_granule});
  if (!is_product) nest.loop(dim::n, {});
  nest.loop(is_product ? dim::n : dim::w,
            {" in tiles of ", choice.mr, ", then of 4 and of 1, with no driver"});
  nest.line({problem.has_core ? "accumulate " : "compute ", choice.mr, "x", choice.nr,
             " vectors of ", choice.channel_granule / choice.nr, " lanes along c",
             choice.per_channel ? ", depthwise" : ""});
  return nest.line({problem.has_core ? "apply the epilogue in registers, and store" : "store"})
      .text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
