// Winograd's algorithm on signals, as the planner and `explain` see it.
#pragma once

#include <string>

#include "loomtile/cpu/describe.hpp"
#include "loomtile/cpu/winograd/search.hpp"
#include "loomtile/cpu/winograd_1d/layout.hpp"
#include "loomtile/plan/print.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// It has one register tile and no padding but zeros. With a long dilation, most of a period could
/// overhang a short signal. A causal window must ask for it, since the rounding of an output then
/// depends on later inputs.
constexpr bool suits_winograd_1d(const step_problem& problem) {
  const settings& asked = problem.demanded;
  const slide& columns = problem.window.columns;
  if (columns.before > 0 && columns.after == 0 && !asked.has(setting::algorithm)) return false;
  return problem.form == pattern::convolution && problem.input_type == dtype::f32 &&
         problem.input.h == 1 && suits_winograd_1d(problem.window, problem.groups) &&
         columns.dilation <= 16 && !problem.has_pool && !problem.border.is_given &&
         problem.input.c <= most_plain_products &&
         asked.allows(setting::algorithm, core_kind::winograd) && !asked.has(setting::tile_c) &&
         !asked.has(setting::tile_h) && !asked.has(setting::tile_w);
}

constexpr void search_winograd_1d(const step_problem& problem, const processor& cpu,
                                  cheapest& best) {
  const image_extents out = typical(problem.output);
  const tile_shape tile{dim::c, cpu.lanes, product_mr, product_nr(cpu)};
  const signal_layout layout(problem.window.columns, problem.input.c, out.c, tile.channels());
  const index_t patches = round_up(ceil_div(out.w, layout.period()) * layout.dilation, product_mr);
  const double inputs = real(ceil_div(layout.input_channels, cpu.lanes));
  const double outputs = real(ceil_div(out.c, cpu.lanes));
  // A tile of one vector waits for its loads, and each tile takes some cycles to start and end.
  const double product =
      larger_of(outputs, 1.5) * (real(layout.input_channels) + 4) * (cpu.has_fma ? 0.55 : 1.1);
  const double transforms = 2 * real(layout.points) * (inputs + outputs) +
                            signal_patch * (6 + outputs * (1.5 + 0.5 * problem.epilogue_size));
  const double chunks = real(ceil_div(patches, layout.chunk() * layout.dilation));
  const double cycles = overlapped(real(patches) * (real(layout.products()) * product + transforms),
                                   chunks * streaming_cycles(cpu, layout.packed_bytes())) +
                        (problem.weights_vary ? 2 * real(layout.packed_bytes()) : 0);
  cpu_choice* const choice = best.take(core_kind::winograd, dim::c, cpu.lanes,
                                       {tile.mr, tile.nr, winograd_margin * real(out.n) * cycles});
  if (choice != nullptr) choice->column_period = static_cast<int>(layout.period());
}

inline std::string describe_winograd_1d_loops(const step_problem& problem,
                                              const cpu_choice& choice) {
  return loop_nest(choice)
      .loop(dim::n, {})
      .loop(dim::w, {" in chunks of patches"})
      .line({"transform the input of each patch of ", signal_patch, " outputs into ",
             signal_points(problem.window.columns.size), " points"})
      .loop({"each point"})
      .line({"accumulate ", choice.mr, "x", choice.nr, " vectors of ", choice.lanes,
             " lanes along c", describe_factors(choice)})
      .end_loop()
      .line({"transform each patch back, apply the epilogue, and store"})
      .text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
