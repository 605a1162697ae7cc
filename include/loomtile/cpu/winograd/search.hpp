// The Winograd core's search for a register tile, by estimated cycles.
#pragma once

#include "loomtile/cpu/cost.hpp"
#include "loomtile/cpu/long_sums.hpp"
#include "loomtile/cpu/winograd/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

constexpr double winograd_cycles(const step_problem& problem, const processor& cpu,
                                 const winograd_layout& layout) {
  const tile_shape& tile = layout.tile;
  const double points = real(layout.points());
  const double patches = real(layout.patch_count());
  const double input_vectors = real(ceil_div(layout.input_channels, layout.lanes));
  const double output_vectors = real(ceil_div(layout.output_channels, layout.lanes));
  const double outputs = layout.patch * layout.patch;
  const double transforms =
      patches * (60 + input_vectors * 4.5 * points +
                 output_vectors * (3 * points + outputs * (1 + 0.5 * problem.epilogue_size)));

  const double tiles = real(ceil_div(layout.patch_count(), tile.sites));
  const double cell = cycles_per_cell(cpu, tile, layout.lanes, false, true) +
                      cycles_past_first_level(cpu, layout.panel(), layout.block_channels(),
                                              cpu.lanes >= 16 ? tile.sites : 0);
  const double per_tile = real(layout.input_channels) * cell + 10 + tile.size();
  const double products = tiles * points * real(layout.block_count()) * per_tile;
  const double chunks = real(ceil_div(layout.patch_count(), layout.chunk()));
  const double packing = problem.weights_vary ? real(layout.packed_bytes()) : 0;
  return packing + transforms +
         overlapped(products, chunks * streaming_cycles(cpu, layout.packed_bytes()));
}

/// Winograd costs accuracy and memory, so it must be faster by this factor.
inline constexpr double winograd_margin = 1.15;

constexpr void search_winograd(const step_problem& problem, const processor& cpu, int patch,
                               int lanes, cheapest& best) {
  if (!divides_patch(problem.pool, patch)) return;
  const int granule = patch / problem.pool.rows.stride;
  if (problem.demanded.has(setting::tile_h) && problem.demanded[setting::tile_h] % granule != 0)
    return;

  const image_extents in = typical(problem.input);
  const image_extents out = typical(problem.output);
  winograd_layout layout{patch,
                         {.axis = dim::c, .run = run_dividing(in.c)},
                         lanes,
                         in.c,
                         out.c,
                         {problem.window.over_rows(in.h), problem.pool.rows, out.h},
                         {problem.window.over_columns(in.w), problem.pool.columns, out.w},
                         out.n,
                         cpu.l2_bytes};
  const tile_side sites(problem.demanded, setting::tile_w, patch / problem.pool.columns.stride,
                        most_sites);
  const tile_side slots(problem.demanded, setting::tile_c, lanes,
                        min_of(4, ceil_div(out.c, lanes)));
  for_each_tile(cpu, sites, slots, [&](int site_count, int slot_count) {
    layout.tile.sites = site_count;
    layout.tile.slots = slot_count;
    const double cost = winograd_margin * winograd_cycles(problem, cpu, layout);
    if (!best.would_take(cost)) return;
    best.take(core_kind::winograd, layout.tile, lanes, cost);
    best.choice().patch = patch;
    best.choice().in_parts = is_long_sum(in.c, true);
    best.choice().row_granule = granule;
  });
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
