// Where the direct core runs a depthwise convolution by depthwise_rows.hpp, and at what cost.
#pragma once

#include "loomtile/cpu/cost.hpp"
#include "loomtile/cpu/direct/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The rows of the window that one pass takes: as many as leave registers for the open sums and an
/// input, but two at least, since weights that spill cost less than another pass. It is zero if the
/// step needs a register tile, as a pool or a directive for one does.
constexpr int depthwise_pass_depth(const step_problem& problem, const processor& cpu,
                                   const direct_layout& layout) {
  const slide& columns = layout.columns.window;
  const bool is_filter = layout.per_channel && !layout.along_width() && has_weights(problem.form) &&
                         problem.input_type == dtype::f32 && !rounds_factors(problem);
  const bool needs_tile = problem.has_pool || problem.demanded.has(setting::tile_c) ||
                          problem.demanded.has(setting::tile_w);
  // `add_rows` can skip at most `size - stride` columns before the image. The limit on the stride
  // keeps `same` padding within that, whatever the image's width.
  const bool overlaps =
      2 * columns.stride <= columns.size + 1 &&
      max_of(columns.before, 1) <= index_t{columns.size - columns.stride} * columns.dilation;
  // A pass takes every so many columns, which must be near, and enough to be worth its start.
  const bool suits_dilation =
      columns.dilation == 1 || (columns.stride == 1 && columns.dilation <= 8 &&
                                layout.columns.outputs >= 4 * index_t{columns.dilation});
  const index_t free = cpu.registers - ceil_div(columns.size, columns.stride) - 1;
  if (!is_filter || needs_tile || !overlaps || !suits_dilation || free < 2) return 0;
  const index_t fitting = max_of(free / columns.size, 2);
  return static_cast<int>(min_of(fitting, min_of(layout.rows.window.size, most_pass_depth)));
}

constexpr double depthwise_row_cycles(const step_problem& problem, const processor& cpu,
                                      const direct_layout& layout, int depth) {
  const slide& rows = layout.rows.window;
  const double passes = real(ceil_div(rows.size, depth));
  const double products = real(layout.terms) * (cpu.has_fma ? 1 : 2);
  const double further_loads = rows.size * (layout.columns.window.stride - 1.0);
  const double staging = layout.group_outputs < layout.tile.lanes && !cpu.has_masks ? 6 : 0;
  const double each =
      0.6 * products + 1.5 * further_loads + passes + 0.5 * problem.epilogue_size + staging;
  return real(layout.items * layout.rows.outputs * layout.group_blocks) *
         (real(layout.columns.outputs) * each + 20 * passes * layout.columns.window.dilation);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
