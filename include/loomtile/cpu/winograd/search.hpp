// The Winograd core's search for a register tile, by estimated cycles.
#pragma once

#include "loomtile/cpu/tile/long_sums.hpp"
#include "loomtile/cpu/tile/search.hpp"
#include "loomtile/cpu/winograd/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Winograd costs accuracy and memory, so it must be faster by this factor.
inline constexpr double winograd_margin = 1.15;

/// The function from MR to the step's cycles, for the layout's NR.
constexpr auto winograd_costs(const step_problem& problem, const processor& cpu,
                              const winograd_layout& layout) {
  const tile_shape& tile = layout.tile;
  const double points = real(layout.points());
  const double input_vectors = real(ceil_div(layout.input_channels, tile.lanes));
  const double output_vectors = real(ceil_div(layout.output_channels, tile.lanes));
  const double outputs = layout.patch * layout.patch;
  const double transforms =
      real(layout.patch_count) *
      (60 + input_vectors * 4.5 * points +
       output_vectors * (3 * points + outputs * (1 + 0.5 * problem.epilogue_size)));
  const double packing = problem.weights_vary ? real(layout.packed_bytes()) : 0;
  const double per_chunk = streaming_cycles(cpu, layout.packed_bytes());
  const double panels = points * real(layout.block_count());
  const loop_kind loop{.instructions = cpu.has_fma ? 1 : 2, .spare_registers = cpu.has_fma ? 1 : 2};

  return [=, &cpu](int mr) {
    winograd_layout own = layout;
    own.tile.mr = mr;
    const double term = cycles_per_term(cpu, own.tile, loop) +
                        cycles_past_first_level(cpu, own.panel() * own.float_bytes,
                                                own.tile.channels(), cpu.lanes >= 16 ? mr : 0);
    const double per_tile = real(own.input_channels) * term + 10 + own.tile.size();
    const double products = real(ceil_div(own.patch_count, mr)) * panels * per_tile;
    const double streaming =
        per_chunk == 0 ? 0 : real(ceil_div(own.patch_count, own.chunk())) * per_chunk;
    return winograd_margin * (packing + transforms + overlapped(products, streaming));
  };
}

constexpr void search_winograd(const step_problem& problem, const processor& cpu, int patch,
                               int lanes, cheapest& best) {
  if (!divides_patch(problem.pool, patch)) return;
  const int granule = patch / problem.pool.rows.stride;
  if (problem.demanded.has(setting::tile_h) && problem.demanded[setting::tile_h] % granule != 0)
    return;

  winograd_layout layout(patch, {dim::c, lanes}, problem.window, problem.pool,
                         typical(problem.input), typical(problem.output), cpu.l2_bytes);
  const tile_side mr(problem.demanded, setting::tile_w, patch / problem.pool.columns.stride,
                     max_mr);
  const tile_side nr(problem.demanded, setting::tile_c, lanes, min_of(4, layout.block_count()));
  const costed_tile tile = cheapest_tile(cpu, mr, nr, true, [&](int vectors) {
    layout.tile.nr = vectors;
    return winograd_costs(problem, cpu, layout);
  });
  cpu_choice* const choice = best.take(core_kind::winograd, dim::c, lanes, tile);
  if (choice == nullptr) return;
  choice->patch = patch;
  choice->has_short_sums = layout.input_channels * layout.points() < short_sum * patch * patch;
  choice->in_parts = is_long_sum(layout.input_channels, true);
  choice->falls_back = (problem.output.h == dyn || problem.output.w == dyn) &&
                       problem.pool.is_pointwise() && !problem.weights_vary &&
                       !problem.demanded.has(setting::algorithm) &&
                       !is_long_sum(9 * layout.input_channels, true);
  choice->row_granule = static_cast<int>(max_of(granule, patch / problem.pool.columns.stride));
}

constexpr void add_winograd_variations(variation_list& list) {
  for (const core_kind core : {core_kind::winograd_2x2, core_kind::winograd_4x4}) {
    for (const int channels : {16, 32, 48, 64})
      list.add({set_to(setting::algorithm, core), set_to(setting::tile_c, channels)});
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
