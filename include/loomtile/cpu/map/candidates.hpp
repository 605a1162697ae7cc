// The map class as the planner and `explain` see it.
#pragma once

#include <string>

#include "loomtile/cpu/cost.hpp"
#include "loomtile/reference/generic_candidates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For each element: to copy it, and in addition to transpose it on the way.
inline constexpr double copying_cycles = 0.15;
inline constexpr double transposing_cycles = 0.45;

/// The kernel follows the strides that it is given, so candidates differ only in the layouts that
/// they ask for: vectors along the innermost axis, or along the channels.
constexpr cpu_candidate_list elementwise_candidates(step_problem problem, const processor& cpu) {
  const settings asked = problem.demanded;
  if (asked.has(setting::vector_axis) && asked[setting::vector_axis] >= problem.rank) {
    return cpu_candidate_list::refuse(
        setting::vector_axis, {"the tensor has no such axis. Axes are dim::n, dim::c, dim::h and "
                               "dim::w, from the first"});
  }
  problem.demanded.clear(setting::vector_axis);
  const cpu_candidate_list plain = banded_candidates<cpu_choice>(problem, "an element-wise kernel");
  if (plain.count == 0) return plain;

  const image_extents shape = typical(problem.output);
  const double size = size_of(shape);
  const double cycles = size * (copying_cycles + real(problem.epilogue_size) / real(cpu.lanes));
  cpu_candidate_list candidates;
  const auto add = [&](int axis, int unit_axis, index_t row) {
    cpu_choice choice = plain.list[0].choice;
    choice.vector_axis = axis;
    choice.lanes = cpu.lanes;
    // Each row costs a cycle or two, but those shorter than a vector are joined.
    candidates.add({choice, cycles + 2 * size / real(max_of(row, cpu.lanes)), unit_axis, 0,
                    transposing_cycles * size});
  };
  if (asked.has(setting::vector_axis)) {
    const auto axis = static_cast<int>(asked[setting::vector_axis]);
    add(axis, axis, 1);
  } else {
    add(problem.inner_axis, problem.rank - 1, shape.h * shape.w);
    if (problem.rank == 4) add(1, 1, shape.c * (problem.broadcasts ? 1 : shape.w));
  }
  return candidates;
}

/// For a core that only moves or interpolates elements.
constexpr cpu_candidate_list copy_candidates(const step_problem& problem, const processor& cpu) {
  const cpu_candidate_list plain = banded_candidates<cpu_choice>(problem, "this operator");
  if (plain.count == 0 || problem.demanded.has(setting::algorithm)) return plain;
  cpu_choice choice = plain.list[0].choice;
  choice.lanes = cpu.lanes;
  choice.map = problem.map.kind;
  // A gather may read each element of a small table many times.
  choice.takes_prologue = choice.map != map_kind::gather && choice.map != map_kind::count;

  const double size = size_of(typical(problem.output));
  const double passes = choice.map == map_kind::linear_resize ? 3 : 1;
  const double cycles =
      size * (passes * copying_cycles + real(problem.epilogue_size) / real(cpu.lanes));
  // What a table picks is transposed an element at a time.
  const bool picks = choice.map == map_kind::gather || choice.map == map_kind::nearest_resize;
  const double penalty = size * (picks ? 1 : transposing_cycles);
  cpu_candidate_list candidates;
  choice.vector_axis = problem.inner_axis;
  candidates.add({choice, cycles, problem.map.keeps_layout ? 3 : -1, penalty, penalty});
  choice.vector_axis = 1;
  if (problem.map.keeps_layout) candidates.add({choice, cycles, 1, penalty, penalty});
  return candidates;
}

/// A vector axis matters only by the layouts that it leads to, and only images have a choice of
/// those.
constexpr variation_list map_variations(const step_problem& problem) {
  variation_list list("a map follows the order of memory, and has no tiles");
  if (problem.has_core || problem.rank != 4) return list;
  for (const dim axis : {dim::c, dim::w}) list.add({set_to(setting::vector_axis, axis)});
  return list;
}

inline std::string describe_copy_loops(const step_problem& problem, const cpu_choice& choice) {
  loop_nest nest(choice);
  for (int axis = 0; axis < 4; ++axis) {
    if (((choice.parallel >> axis) & 1U) != 0) nest.loop(static_cast<dim>(axis), {});
  }
  if (choice.map == map_kind::linear_resize) {
    nest.loop({"each block of columns"}).loop({"each output row"});
    nest.line({"pick and blend the columns of the input rows that it lies between, if not kept"});
    nest.line({"blend those rows in vectors of ", choice.lanes, " lanes"});
  } else if (choice.map == map_kind::count) {
    nest.line({"count, a block of numbers at a time"});
  } else if (choice.map == map_kind::copy) {
    nest.loop({"each piece whose addresses are strided"});
    nest.line({"copy its rows in vectors, or transpose it in blocks"});
  } else {
    nest.loop({"each part of the table of indices"});
    nest.line({"pick its rows in vectors, or its elements by permutations"});
  }
  if (problem.epilogue_size > 0)
    nest.line({"apply the epilogue in vectors of ", choice.lanes, " lanes"});
  return nest.text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
