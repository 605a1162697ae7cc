// Which steps the window core can run, at what cost, and its loops for `explain`.
#pragma once

#include <string>

#include "loomtile/cpu/cost.hpp"
#include "loomtile/cpu/describe.hpp"
#include "loomtile/cpu/window/shape.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The most channels that it takes interleaved. More fill vectors of their own well enough.
inline constexpr index_t most_interleaved = 4;

/// Whether a step is a max pool of integers that only the window core has vectors for.
constexpr bool needs_window_core(const step_problem& problem) {
  const bool is_wide = !is_byte(problem.input_type) || problem.window.is_dilated();
  return problem.form == pattern::pooling && problem.keeps_order && is_wide &&
         !is_floating(problem.input_type) && (problem.in_lanes || problem.epilogue_size == 0);
}

/// Whether the window core can run a step. A directive for a core or a register tile is for the
/// direct core.
constexpr bool suits_window_core(const step_problem& problem) {
  const settings& asked = problem.demanded;
  const window_spec& window = problem.window;
  if (asked.has(setting::algorithm) || asked.has_any(setting::vector_axis, setting::tile_c) ||
      asked.has(setting::tile_w) || problem.pool.rows.size * problem.pool.columns.size > 1 ||
      problem.pool.rows.stride > 1 || problem.pool.columns.stride > 1)
    return false;
  if (needs_window_core(problem)) return true;
  if (!problem.in_lanes || window.rows.reach() > 64 || window.columns.size > 256) return false;
  if (problem.form != pattern::convolution) return problem.form == pattern::pooling;
  // A longer sum of bytes would not be exact in floats.
  const index_t most_taps = problem.input_type == dtype::f32 ? most_plain_products : 128;
  return problem.input.c == problem.groups &&
         index_t{window.rows.size} * window.columns.size <= most_taps;
}

/// Whether a step has a sliding tile whose rows fit the registers. A filter shifts each of its
/// lines, which pays where a vector is a whole cache line, so that a tap's load would straddle two.
/// With half of that it pays only for one row of integers, which then need no buffer of floats.
constexpr bool can_slide(const step_problem& problem, const window_shape& shape,
                         const processor& cpu) {
  if (problem.gathers || shape.columns.stride > 1 || problem.window.is_dilated()) return false;
  if (problem.form == pattern::pooling)
    return problem.input_type == dtype::f32 && shape.halo_vectors() == 1;
  const bool widens_one_row = problem.input_is_finite && shape.rows.size == 1;
  return cpu.lanes >= (widens_one_row ? 8 : 16) && shape.is_unrolled() &&
         shape.lines() * (shape.halo_vectors() + 1) <= cpu.registers / 2;
}

/// With vectors along the rows of one channel, or of all the channels if `axis` is theirs.
constexpr cpu_candidate window_candidate(const step_problem& problem, const processor& cpu,
                                         dim axis) {
  const slide& rows = problem.window.rows;
  const slide& columns = problem.window.columns;
  const image_extents in = typical(problem.input);
  const image_extents out = typical(problem.output);
  const index_t channels = axis == dim::c ? out.c : 1;
  const bool multiplies = problem.form == pattern::convolution;
  const double taps = real(index_t{rows.size} * columns.size);

  // Rows are computed together where they share inputs, or where one sum would wait for itself.
  const bool shares =
      rows.dilation == 1 && rows.size <= 32 && (rows.size > rows.stride || taps > 9 || multiplies);
  // Where registers are few, a filter gives up rows in order to slide.
  const bool is_low =
      multiplies && cpu.registers <= 16 &&
      can_slide(problem, {rows, columns, static_cast<int>(channels), cpu.lanes, 2}, cpu);
  int tile_rows = !shares || out.h < 4 ? 1 : problem.gathers ? (taps <= 9 ? 2 : 1) : is_low ? 2 : 4;
  const settings& asked = problem.demanded;
  while (asked.has(setting::tile_h) && tile_rows > asked[setting::tile_h]) tile_rows /= 2;
  const bool keeps_type = !multiplies && problem.epilogue_size == 0;
  const index_t lanes = cpu.lanes * 4 / (keeps_type ? size_of(problem.input_type) : 4);

  const double lines = real(rows.size + (tile_rows - 1) * index_t{rows.stride}) / tile_rows;
  const bool is_pool = !multiplies && !problem.gathers;
  const bool slides =
      can_slide(problem, {rows, columns, static_cast<int>(channels), cpu.lanes, tile_rows}, cpu);
  // A pool's second pass costs a store, which is as much as four loads.
  const bool is_separated = is_pool && !slides && lines * columns.size > lines + columns.size + 4;
  const double reads = slides         ? lines + columns.size
                       : is_separated ? lines + columns.size + 4
                                      : lines * columns.size;
  const double loads = reads * (cpu.lanes >= 16 ? 0.75 : 0.6);
  const double arithmetic =
      multiplies || problem.gathers ? taps * (cpu.has_fma ? 0.5 : 1) : (reads + rows.size) / 2;
  const double waiting = multiplies && taps > 9 ? taps * 2 / tile_rows : 0;
  const double each_vector =
      larger_of(larger_of(loads, arithmetic), waiting) + 1 + 0.5 * problem.epilogue_size;
  // The borders of each row are copied. An image of `dyn` width is taken to be wide.
  const double each_row = problem.output.w == dyn ? 0 : 10 + real(rows.stride) * 10;
  const double vectors = real(ceil_div(max_of(out.w, lanes) * channels, lanes));
  const double dealing = columns.stride == 1 ? 0 : size_of(in) * (axis == dim::c ? 0.8 : 0.25);
  const double cost =
      size_of(out) / real(out.w * channels) * (each_row + vectors * each_vector) + dealing;

  cpu_choice choice{{.core = core_kind::window,
                     .vector_axis = static_cast<int>(axis),
                     .lanes = cpu.lanes,
                     .channel_granule = static_cast<int>(channels),
                     .band_rows = asked.has(setting::tile_h) ? asked[setting::tile_h] : 0,
                     .parallel = parallel_axes(asked),
                     .takes_prologue = rows.reach() <= 16 && columns.reach() <= 64},
                    tile_rows,
                    1};
  choice.slides = slides;
  choice.is_separated = is_separated;
  // Derivatives have zeros, and the branch for a tap pays once it serves several rows.
  choice.skips_zeros = multiplies && problem.input_is_finite && tile_rows > 1 &&
                       taps <= most_unrolled_taps && min_of(rows.size, columns.size) > 1;
  return {choice, cost, static_cast<int>(axis), 1.5 * size_of(in), 2 * size_of(out)};
}

/// Adds the window core's candidates to the direct core's. In each layout the cheaper stays.
constexpr cpu_candidate_list with_window_candidates(cpu_candidate_list candidates,
                                                    const step_problem& problem,
                                                    const processor& cpu) {
  const index_t channels = problem.output.c;
  // A pool of narrow integers has that many more lanes to fill.
  const index_t most =
      problem.keeps_order ? 4 * most_interleaved / size_of(problem.input_type) : most_interleaved;
  const bool has_few = channels != dyn && channels <= most_interleaved * problem.input.c &&
                       problem.input.c <= max_of(most, most_interleaved);
  const bool has_long_rows =
      problem.output.w >= (problem.window.columns.stride == 1 ? 6 * cpu.lanes : 256);
  for (const dim axis : {dim::w, dim::c}) {
    // The direct core shares its set-up, or its loads, among many channels.
    if (axis == dim::w ? !has_few && !needs_window_core(problem) && !has_long_rows
                       : !has_few || channels == 1 || channels != problem.input.c)
      continue;
    cpu_candidate own = window_candidate(problem, cpu, axis);
    int place = 0;
    while (place < candidates.count && candidates.list[place].unit_axis != own.unit_axis) ++place;
    // The direct core also copies its input, which its cost leaves out.
    const double copying = 2 * size_of(typical(problem.input)) / cpu.lanes;
    if (place == candidates.count) {
      candidates.add(own);
    } else if (own.cost < candidates.list[place].cost + copying) {
      // It starts each plane anew for each band, so many planes are no reason to go planar.
      if (!has_few) own.cost = candidates.list[place].cost;
      candidates.list[place] = own;
    }
  }
  return candidates;
}

/// A register tile is no taller than a band, so low bands are the way to ask for low tiles.
constexpr void add_window_variations(variation_list& list) {
  for (const int rows : {2, 1}) list.add({set_to(setting::tile_h, rows)});
}

/// Whether a step can be computed in the loop of its leader. A filter must be of the leader's
/// input, and takes its lines from the same registers. A pool may have any input, if both tiles
/// slide.
constexpr bool can_share_window_loop(planned_step<cpu_choice> step, planned_step<cpu_choice> leader,
                                     bool has_same_input) {
  const step_problem& own = step.problem;
  if (step.choice.core != core_kind::window || leader.choice.core != core_kind::window ||
      !step.choice.same_loops(leader.choice) || own.window != leader.problem.window)
    return false;
  if (own.form == pattern::convolution) return has_same_input && own.form == leader.problem.form;
  return step.choice.slides && leader.choice.slides && own.window.rows.stride == 1 &&
         own.input.c == leader.problem.input.c && own.input.c != dyn;
}

inline std::string describe_window_loops(const step_problem& problem, const cpu_choice& choice) {
  const bool is_interleaved = choice.vectorizes(dim::c);
  loop_nest nest(choice);
  nest.loop(dim::n, {});
  if (!is_interleaved) nest.loop(dim::c, {});
  nest.loop(dim::h, {" in tiles of ", counted(choice.mr, "row")});
  nest.loop(dim::w, {" in vectors", is_interleaved ? ", with the channels interleaved" : ""});
  nest.line({"slide a window of ", problem.window.rows.size, "x", problem.window.columns.size,
             " over ", counted(choice.mr, "vector"), " of ", 4 * choice.lanes, " bytes"});
  return nest.line({"apply the epilogue in registers"}).line({"store"}).text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
