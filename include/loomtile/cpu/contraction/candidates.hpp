// Contractions of two operands that both vary, as the planner and `explain` see them.
#pragma once

#include <string>

#include "loomtile/cpu/contraction/block.hpp"
#include "loomtile/cpu/cost.hpp"
#include "loomtile/cpu/describe.hpp"
#include "loomtile/reference/generic_candidates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A `linear` of up to four axes is the direct core's, if its weights can be packed in `compile` or
/// a directive asks for that core's tiles.
constexpr bool needs_contraction_driver(const step_problem& problem) {
  if (problem.contraction_terms < 0 || problem.input_type != dtype::f32) return false;
  settings asked = problem.demanded;
  asked.clear(setting::precision);
  if (problem.rank > 1) asked.clear(setting::parallel_n), asked.clear(setting::parallel_c);
  return problem.form != pattern::matrix_product || problem.rank > 4 ||
         (problem.weights_vary && asked.given == 0);
}

/// The driver follows the strides that it is given, and chooses its blocks in each run.
constexpr cpu_candidate_list contraction_candidates(step_problem problem, const processor& cpu) {
  int nr = product_nr(cpu);
  if (problem.demanded.has(setting::tile_w) && !problem.demanded.has(setting::algorithm)) {
    if (problem.demanded.is(setting::tile_w, 2 * cpu.lanes)) nr = 2;
    if (!problem.demanded.is(setting::tile_w, nr * cpu.lanes)) {
      return cpu_candidate_list::refuse(
          setting::tile_w, {"a product's register tile has ", nr == 2 ? "two" : "two or four",
                            " vectors of columns. Use ", nr * cpu.lanes});
    }
    problem.demanded.clear(setting::tile_w);
  }
  const bool rounds = rounds_factors(problem);
  if (!problem.demanded.has(setting::algorithm)) problem.demanded.clear(setting::precision);
  cpu_candidate_list candidates = banded_candidates<cpu_choice>(problem, "this operator");
  if (candidates.count == 0 || problem.demanded.has(setting::algorithm)) return candidates;
  cpu_candidate& only = candidates.list[0];
  only.choice.contracts = true;
  only.choice.lanes = cpu.lanes;
  only.choice.mr = product_mr;
  only.choice.nr = nr;
  only.choice.rounds = rounds;
  only.choice.atom = rounds ? bf16_atom(cpu.atoms) : float_atom;
  const double size = size_of(typical(problem.output));
  only.cost = size * real(problem.contraction_terms) /
              real(2 * index_t{cpu.lanes} * info_of_atom(only.choice.atom).depth);
  only.unit_axis = problem.rank - 1;
  only.read_penalty = size_of(typical(problem.input)) / 2;
  only.write_penalty = size / 2;
  return candidates;
}

/// A narrower register tile, and blocks of fewer rows.
constexpr variation_list contraction_variations(const processor& cpu) {
  variation_list list;
  list.add({set_to(setting::tile_w, 2 * cpu.lanes)});
  for (const int tiles : {8, 2}) list.add({set_to(setting::tile_h, tiles * product_mr)});
  return list;
}

inline std::string describe_contraction_loops(const cpu_choice& choice) {
  return loop_nest(choice)
      .loop({"each matrix of the stack"})
      .loop({"each block of columns, of rows and of terms"})
      .line({"pack the second operand into panels, unless few rows use it"})
      .line({"sum register tiles of ", choice.mr, " rows by ", choice.nr, " vectors of ",
             choice.lanes, " lanes", describe_factors(choice), ", or for a vector dot products"})
      .text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
