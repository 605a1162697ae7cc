// Which atom the direct core multiplies with, and what goes into each of its terms.
#pragma once

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/processor.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Sliding pays where neighbouring windows share most of their inputs, or any of their bytes.
constexpr bool is_worth_sliding(const step_problem& problem) {
  const slide& columns = problem.window.columns;
  const int pitch = columns.stride * problem.pool.columns.stride;
  return has_weights(problem.form) && columns.dilation == 1 && columns.size <= 7 &&
         pitch * (is_byte(problem.input_type) ? 1 : 2) < columns.size;
}

/// The atom with which a depthwise filter of bytes takes several rows of its window in a term, or
/// the one for floats. Unsigned weights have zero points, which only 16 bits can take off, and
/// pairs of those gain nothing in narrow vectors.
constexpr int stacking_atom(const step_problem& problem, const processor& cpu) {
  if (!is_worth_sliding(problem) || problem.window.rows.size == 1) return float_atom;
  const int fastest = fastest_byte_atom(problem.weight_type == dtype::u8 ? 0 : cpu.atoms);
  return info_of_atom(fastest).depth == 4 || (cpu.has_fma && cpu.lanes > 4) ? fastest : float_atom;
}

/// Whether each filter of bytes reads one channel, so that it has none to sum in a lane, and has so
/// few products that their sum is exact in floats.
constexpr bool filters_one_input(const step_problem& problem) {
  return problem.input.c == problem.groups &&
         index_t{problem.window.rows.size} * problem.window.columns.size * 255 * 255 < 1 << 24;
}

constexpr int atom_for(const step_problem& problem, const processor& cpu, dim axis) {
  if (rounds_factors(problem)) return bf16_atom(cpu.atoms);
  if (problem.input_type == dtype::f32 || problem.form == pattern::pooling) return float_atom;
  if (!filters_one_input(problem)) return fastest_byte_atom(cpu.atoms);
  return axis == dim::c && problem.groups > 1 && problem.output.c == problem.groups
             ? stacking_atom(problem, cpu)
             : float_atom;
}

/// A few channels of bytes fill their terms badly, so a term may run on into the next pixel.
/// Returns the terms of a row of the window if that saves a tenth of them, and otherwise zero.
constexpr int joined_row_terms(const step_problem& problem, const atom_info& atom) {
  const slide& columns = problem.window.columns;
  const index_t channels = problem.input.c;
  if (!atom.takes_bytes || problem.groups > 1 || channels == dyn || columns.dilation > 1) return 0;
  const index_t in_pixel = ceil_div(channels, atom.depth);
  if (atom.has_matrices && in_pixel % 2 == 0) return 0;
  const index_t joined = ceil_div(columns.size * channels, atom.depth);
  return 10 * joined <= 9 * columns.size * in_pixel ? static_cast<int>(joined) : 0;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
