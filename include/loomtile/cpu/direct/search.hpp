// The direct core's search for a register tile, by estimated cycles.
#pragma once

#include "loomtile/cpu/cost.hpp"
#include "loomtile/cpu/direct/layout.hpp"
#include "loomtile/cpu/long_sums.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The directive that sets a register tile's sites.
constexpr setting sites_setting(const step_problem& problem) {
  return problem.form == pattern::matrix_product ? setting::tile_n : setting::tile_w;
}

constexpr int direct_run(const direct_layout& layout, pattern form) {
  const slide& columns = layout.columns.window;
  if (layout.along_width()) {
    return layout.columns.pitch() == 1 && columns.dilation == 1 ? run_dividing(columns.size) : 1;
  }
  if (layout.per_channel) {
    const bool slides = form != pattern::pooling && columns.dilation == 1 && columns.size <= 7 &&
                        layout.columns.pitch() * (layout.has_byte_cells ? 1 : 2) < columns.size;
    return slides ? columns.size : 1;
  }
  const bool joins_pixels =
      layout.groups == 1 && columns.dilation == 1 && layout.group_inputs() % 4 != 0;
  return run_dividing(layout.group_inputs() * (joins_pixels ? columns.size : 1));
}

/// A dot product of pairs is a multiplication and an addition.
constexpr processor as_for(atom_kind atom, processor cpu) {
  if (atom != atom_kind::floats) cpu.has_fma = atom == atom_kind::quads;
  return cpu;
}

/// A depthwise filter has no channels to sum in a lane. Its few products are exact in floats.
constexpr atom_kind atom_for(const step_problem& problem, const processor& cpu) {
  const bool is_short =
      index_t{problem.window.rows.size} * problem.window.columns.size * 255 * 255 < 1 << 24;
  const bool one_input = problem.input.c == problem.groups && is_short;
  if (problem.input_type == dtype::f32 || problem.form == pattern::pooling || one_input)
    return atom_kind::floats;
  return cpu.has_dot ? atom_kind::quads : atom_kind::pairs;
}

/// Whether each weight is used so few times that the wait for it shows. The rest of a network has
/// pushed it out of the cache.
constexpr bool waits_for_weights(const step_problem& problem, const processor& cpu,
                                 const direct_layout& layout) {
  const index_t pixels = typical(problem.output).h * typical(problem.output).w;
  return layout.atom == atom_kind::floats && !layout.per_channel && !layout.along_width() &&
         layout.packed_bytes() >= cpu.l2_bytes / 16 && pixels > layout.tile.sites && pixels <= 1024;
}

/// Sums of bytes are exact, and maxima and stencils are no sums.
constexpr bool sums_in_parts(const step_problem& problem, const direct_layout& layout) {
  return problem.input_type == dtype::f32 && !problem.keeps_order && !problem.gathers &&
         is_long_sum(layout.cells(), has_weights(problem.form));
}

constexpr double direct_cycles(const step_problem& problem, const processor& cpu,
                               const direct_layout& layout) {
  const tile_shape& tile = layout.tile;
  const image_extents out = typical(problem.output);
  const index_t site_columns = layout.along_width() ? layout.lanes : 1;
  const index_t sites =
      out.h * round_up(ceil_div(out.w, site_columns), tile.in_row ? tile.sites : 1);
  const double tiles = real(out.n * ceil_div(sites, tile.sites));
  const double members = problem.pool.rows.size * problem.pool.columns.size;

  const double cell =
      cycles_per_cell(as_for(layout.atom, cpu), tile, layout.lanes, layout.per_channel,
                      problem.form != pattern::pooling) +
      cycles_past_first_level(cpu, layout.block_weights(), layout.block_channels(),
                              real(tile.sites) / problem.window.columns.size) +
      cycles_past_second_level(cpu, layout.block_weights(), layout.block_channels());
  // What a pool has folded waits on the stack, where the sums leave it no registers.
  const double folding =
      members == 1 ? 0 : tile.size() + real(max_of(0, 2 * tile.size() - cpu.registers));
  const double epilogue = 8 + tile.size() * 0.5 * problem.epilogue_size + folding;
  const double per_block = members * (real(layout.cells()) * cell + epilogue) + tile.size();

  const bool narrow =
      tile.in_row ? out.w < tile.sites * site_columns : out.w < site_columns && !cpu.has_masks;
  const index_t spare =
      round_up(layout.group_outputs(), layout.block_channels()) - layout.group_outputs();
  const bool ragged = spare >= (cpu.has_masks && !layout.along_width() ? layout.lanes : 1);
  const double awkward_blocks = real(narrow ? layout.block_count() : ragged ? layout.groups : 0);
  const double per_tile = real(layout.block_count()) * per_block +
                          (tile.in_row ? 6 : 6.0 * tile.sites) +
                          awkward_blocks * (20 + (members + 1) * 3 * tile.size());
  // Along the width, a stride costs a copy whatever the input's layout.
  const index_t phases = layout.along_width() ? layout.columns.pitch() : 1;
  const double dealing =
      phases == 1 ? 0 : size_of(typical(problem.input)) * (phases == 2 ? 0.8 : 1.5);
  // A block's first tile waits for its weights.
  return dealing + tiles * per_tile + real(out.n) * streaming_cycles(cpu, layout.packed_bytes());
}

constexpr void search_direct(const step_problem& problem, const processor& cpu, dim axis, int lanes,
                             cheapest& best) {
  const image_extents in = typical(problem.input);
  const image_extents out = typical(problem.output);
  const atom_kind atom = atom_for(problem, cpu);
  const bool per_channel =
      atom == atom_kind::floats && keeps_channels(problem.form, in.c, out.c, problem.groups);
  direct_layout layout{{axis},
                       lanes,
                       per_channel,
                       per_channel ? 1 : problem.groups,
                       cells_for(in.c, problem.groups, atom),
                       out.c,
                       {problem.window.over_rows(in.h), problem.pool.rows, out.h},
                       {problem.window.over_columns(in.w), problem.pool.columns, out.w},
                       atom,
                       per_channel && is_byte(problem.input_type)};
  layout.tile.run = direct_run(layout, problem.form);

  const index_t slot_channels = axis == dim::c ? lanes : 1;
  const tile_side sites(problem.demanded, sites_setting(problem), axis == dim::w ? lanes : 1,
                        most_sites);
  const tile_side slots(problem.demanded, setting::tile_c, slot_channels,
                        min_of(cpu.registers / 2, ceil_div(layout.group_outputs(), slot_channels)));
  for_each_tile(cpu, sites, slots, [&](int site_count, int slot_count) {
    // A stencil's function is repeated for each vector, and has work enough to hide latency.
    if (problem.gathers && site_count * slot_count > max_of(2, sites.first * slots.first)) return;
    layout.tile.sites = site_count;
    layout.tile.slots = slot_count;
    for (const bool in_row : {false, true}) {
      // A width that is not known may be too narrow for a row of sites.
      if (is_sliding(layout.tile, per_channel)
              ? !in_row
              : in_row && (site_count == 1 || problem.output.w == dyn))
        continue;
      layout.tile.in_row = in_row;
      const double cost = direct_cycles(problem, cpu, layout);
      if (!best.would_take(cost)) continue;
      best.take(core_kind::direct, layout.tile, lanes, cost);
      best.choice().per_channel = per_channel;
      best.choice().atom = atom;
      best.choice().in_parts = sums_in_parts(problem, layout);
      best.choice().fetches_ahead = waits_for_weights(problem, cpu, layout);
    }
  });
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
