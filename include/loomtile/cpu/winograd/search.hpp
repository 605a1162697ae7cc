// The Winograd core's search for a register tile, by estimated cycles.
#pragma once

#include <numeric>

#include "loomtile/cpu/tile/long_sums.hpp"
#include "loomtile/cpu/tile/search.hpp"
#include "loomtile/cpu/winograd/layout.hpp"
#include "loomtile/cpu/winograd/transforms.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Winograd costs accuracy and memory, so it must be faster by this factor.
inline constexpr double winograd_margin = 1.15;

/// The sides of the patches that compete.
inline constexpr int winograd_sides[] = {2, 4, 5, 6};

constexpr bool allows_winograd(const settings& demanded, int side) {
  return demanded.allows(setting::algorithm, core_kind::winograd) ||
         (side == 2 && demanded.is(setting::algorithm, core_kind::winograd_2x2)) ||
         (side == 4 && demanded.is(setting::algorithm, core_kind::winograd_4x4));
}

/// Sums of bytes are scaled up, and must still fit an i32.
inline constexpr index_t most_winograd_byte_products =
    (0x7FFFFFFF >> integer_weight_bits) / (255 * 255);

/// Bytes have only the smallest patch.
constexpr bool is_exact_in_integers(const step_problem& problem) {
  const auto [rows, columns] = winograd_patch(problem.window, 2);
  return allows_winograd(problem.demanded, 2) && problem.input.c != dyn &&
         max_of(rows.points, columns.points) <= max_integer_points &&
         problem.input.c * rows.size * columns.size <= most_winograd_byte_products;
}

constexpr bool suits_winograd(const step_problem& problem) {
  return problem.form == pattern::convolution &&
         suits_winograd(problem.window, problem.groups, problem.input.h) &&
         (problem.input_type == dtype::f32 || is_exact_in_integers(problem));
}

/// The largest subimage of a convolution, as a plain one. See subimages.hpp.
constexpr step_problem subimage_of(step_problem problem) {
  for (image_extents* const size : {&problem.input, &problem.output}) {
    size->c /= problem.groups;
    if (!problem.window.is_dilated()) continue;
    size->h = ceil_div(size->h, problem.window.rows.dilation);
    size->w = ceil_div(size->w, problem.window.columns.dilation);
  }
  problem.groups = 1;
  problem.window = undilated(problem.window);
  return problem;
}

/// Whether each subimage along an axis has inputs, and the same padding.
constexpr bool has_like_subimages(const placed_slide& axis) {
  return axis.dilation == 1 ||
         (axis.stride == 1 && axis.before % axis.dilation == 0 && axis.after % axis.dilation == 0 &&
          min_of(axis.extent, axis.count) >= axis.dilation);
}

/// Subimages need enough channels for vectors, and an image of a known size, since they have no
/// direct kernel to fall back on. Pools, borders and demanded bands would cross those of a
/// dilation.
constexpr bool suits_winograd_by_subimages(const step_problem& problem) {
  const window_spec& window = problem.window;
  if ((problem.groups == 1 && !window.is_dilated()) || problem.input_type != dtype::f32 ||
      problem.output.h == dyn || problem.output.w == dyn)
    return false;
  const bool crosses =
      problem.has_pool || problem.border.is_given || problem.demanded.has(setting::tile_h);
  if (window.is_dilated() && (crosses || !has_like_subimages(window.over_rows(problem.input.h)) ||
                              !has_like_subimages(window.over_columns(problem.input.w))))
    return false;
  const step_problem plain = subimage_of(problem);
  return min_of(plain.input.c, plain.output.c) >= 8 && suits_winograd(plain);
}

/// The error grows with the points, and with the terms that each sums. Patches above 4x4 gain
/// little, so they may add least to it: they need enough channels for errors to even out, and an
/// image that is known to suit them.
constexpr bool is_worth_its_error(const step_problem& problem, const winograd_patch& patch,
                                  int side) {
  const index_t terms = patch.parts() * problem.input.c;
  if (side > 4)
    return problem.input.c >= 8 && terms <= 128 && problem.output.h != dyn &&
           problem.output.w != dyn;
  return patch.points() <= 36 || terms <= 512 || problem.demanded.has(setting::algorithm);
}

constexpr double winograd_transform_cycles(const step_problem& problem,
                                           const winograd_layout& layout) {
  const winograd_patch& patch = layout.patch;
  const double input_vectors = real(ceil_div(layout.input_channels, layout.input_lanes));
  const double output_vectors = real(ceil_div(layout.output_channels, layout.tile.lanes));
  const double for_output =
      3 * real(patch.points()) + real(patch.outputs()) * (2 + 0.5 * problem.epilogue_size);
  return real(layout.patch_count) *
         (30 + 20 * real(patch.parts()) + input_vectors * 4 * real(patch.products()) +
          output_vectors * for_output);
}

/// The share of the products that is left where patches overhang an axis. See `patch_walk`.
constexpr double share_computed(const winograd_axis& axis, const sweep& image) {
  const index_t outputs = image.outputs * image.pool.stride;
  if (outputs % axis.patch == 0) return 1;
  return 1 - real(axis.parts) / real(ceil_div(outputs, axis.patch) * axis.products());
}

/// The matrix products, and the wait for their weights.
constexpr double winograd_product_cycles(const processor& cpu, int atom,
                                         const winograd_layout& layout) {
  const winograd_patch& patch = layout.patch;
  const loop_kind loop = loop_with(atom, cpu);
  const index_t tiles = ceil_div(layout.patch_count, layout.tile.mr);
  tile_shape tile = layout.tile;
  tile.mr = static_cast<int>(ceil_div(layout.patch_count, max_of(tiles, 1)));
  const double term =
      cycles_per_term(cpu, tile, loop) +
      cycles_past_first_level(cpu, patch.parts() * layout.panel() * layout.float_bytes,
                              tile.channels(), cpu.lanes >= 16 ? tile.mr : 0);
  const double per_tile = real(patch.products()) * (real(layout.input_channels) * term + 2) +
                          real(patch.points()) * (4 + tile.size());
  const double chunks = real(ceil_div(layout.patch_count, layout.chunk()));
  const double products = real(layout.patch_count * layout.block_count()) /
                          real(max_of(tile.mr, 1)) * per_tile *
                          (chunks > 1 ? 1
                                      : share_computed(patch.rows, layout.rows) *
                                            share_computed(patch.columns, layout.columns));

  // The rest of a network has pushed the weights out of the cache, if not out to memory.
  const index_t bytes = layout.packed_bytes();
  const double again = streaming_cycles(cpu, bytes);
  if (again == 0) return products;
  return overlapped(products, larger_of(again, real(bytes) / 8) + (chunks - 1) * again);
}

constexpr void search_winograd(const step_problem& whole, const processor& cpu, int side, int lanes,
                               cheapest& best) {
  const step_problem problem = subimage_of(whole);
  const index_t row_step = whole.window.rows.dilation;
  const index_t column_step = whole.window.columns.dilation;
  const index_t subimages = whole.groups * row_step * column_step;
  const winograd_patch patch(problem.window, side);
  if (!patch.is_filled_by(problem.pool) || !is_worth_its_error(problem, patch, side)) return;
  const bool reads_bytes = is_byte(problem.input_type);
  if (reads_bytes && side > 2) return;
  const int atom = reads_bytes ? pairs_atom : float_atom;
  image_extents terms = typical(problem.input);
  terms.c = ceil_div(terms.c, info_of_atom(atom).depth);
  winograd_layout layout(patch, {dim::c, lanes}, lanes_for_inputs(terms.c, lanes), problem.window,
                         problem.pool, terms, typical(problem.output), cpu.l2_bytes);
  const settings& asked = problem.demanded;
  if (asked.has(setting::tile_h) && asked[setting::tile_h] % layout.patch_rows() != 0) return;
  const tile_side mr(asked, setting::tile_w, layout.patch_columns(), max_mr);
  const tile_side nr(asked, setting::tile_c, lanes, min_of(4, layout.block_count()));
  if (mr.last < mr.first) return;

  // There are kernels for every lower tile, so only the tallest of each width competes.
  const double transforms = winograd_transform_cycles(problem, layout);
  const double set_up = subimages > 1 ? 3000 : 0;
  costed_tile tile;
  for (int n = nr.first; n <= nr.last; ++n) {
    const int m =
        asked.has(setting::tile_w) ? mr.first : static_cast<int>(max_of(usual_mr(cpu, n), 1));
    if (m * n > max_tile_vectors) break;
    layout.tile.mr = m, layout.tile.nr = n;
    const double packing = problem.weights_vary ? real(layout.packed_bytes()) : 0;
    const double cost =
        winograd_margin * real(subimages) *
        (set_up + packing + transforms + winograd_product_cycles(cpu, atom, layout));
    if (tile.mr == 0 || cost < tile.cost) tile = {m, n, cost};
  }
  cpu_choice* const choice = best.take(core_kind::winograd, dim::c, lanes, tile);
  if (choice == nullptr) return;
  choice->atom = atom;
  choice->patch = side;
  choice->by_subimages = subimages > 1;
  choice->patch_outputs = static_cast<int>(patch.outputs());
  choice->patch_products = static_cast<int>(patch.products());
  choice->input_lanes = layout.input_lanes;
  choice->in_parts = !reads_bytes && is_long_sum(patch.parts() * layout.input_channels, true);
  const index_t taps = index_t{patch.rows.size} * patch.columns.size;
  choice->falls_back = (problem.output.h == dyn || problem.output.w == dyn) &&
                       problem.pool.is_pointwise() && !problem.weights_vary &&
                       !asked.has(setting::algorithm) &&
                       !is_long_sum(taps * layout.input_channels, true);
  choice->row_granule = static_cast<int>(
      std::lcm(layout.patch_rows() * row_step, layout.patch_columns() * column_step));
}

constexpr void add_winograd_variations(variation_list& list) {
  for (const core_kind core : {core_kind::winograd_2x2, core_kind::winograd_4x4}) {
    for (const int channels : {16, 32, 48, 64})
      list.add({set_to(setting::algorithm, core), set_to(setting::tile_c, channels)});
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
