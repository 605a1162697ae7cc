// Where fusion is possible on the CPU, and where it pays.
#pragma once

#include "loomtile/cpu/candidates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Why a pool cannot be fused into the register tiles that compute its input, if it cannot.
constexpr stored_because pool_obstacle(const window_spec& pool, const tensor_type& input) {
  for (const placed_slide& axis : {pool.over_rows(input[2]), pool.over_columns(input[3])}) {
    if (axis.stride < axis.reach()) return stored_because::pool_overlaps;
    const bool whole = axis.extent == dyn
                           ? pool.mode == padding_mode::given && !pool.ceil && axis.after == 0
                           : axis.input_at(axis.count - 1, axis.size - 1) < axis.extent;
    if (axis.before != 0 || !whole) return stored_because::pool_is_ragged;
  }
  return stored_because::it_is_not;
}

/// A pool that would rule Winograd out is better left to a step of its own, fed in bands.
constexpr stored_because obstacle_to_register_pool(const pool_fusion& fusion) {
  if (fusion.gathers) return stored_because::window_is_gathered;
  const stored_because obstacle = pool_obstacle(fusion.pool, fusion.pooled);
  if (obstacle != stored_because::it_is_not) return obstacle;
  const settings& asked = fusion.algorithm;
  const bool wide =
      fusion.weights.element == dtype::f32 && fusion.weights[0] >= 16 && fusion.weights[1] >= 16;
  const window_spec& window = fusion.convolution.window;
  if (window.is_dilated() && demands_winograd(asked) && fusion.pooled[2] != 1)
    return stored_because::pool_suits_no_tile;
  const bool wants_winograd = suits_winograd(window, fusion.convolution.groups, fusion.pooled[2]) &&
                              (demands_winograd(asked) || (wide && !asked.has(setting::algorithm)));
  return !wants_winograd ||
                 winograd_patch(window, allows_winograd(asked, 4) ? 4 : 2).is_filled_by(fusion.pool)
             ? stored_because::it_is_not
             : stored_because::pool_suits_no_tile;
}

constexpr index_t packed_weight_bytes(planned_step<cpu_choice> step) {
  const step_problem& problem = step.problem;
  if (!has_weights(problem.form)) return 0;
  if (step.choice.is_winograd_1d())
    return signal_layout(problem.window.columns, problem.input.c, problem.output.c, 1)
        .packed_bytes();
  const index_t taps = step.choice.patch > 0
                           ? winograd_patch(problem.window, step.choice.patch).products()
                           : index_t{problem.window.rows.size} * problem.window.columns.size;
  const atom_info& atom = info_of_atom(step.choice.atom);
  const bool has_halves = atom.takes_bf16 || (atom.takes_bytes && step.choice.patch > 0);
  const index_t size = has_halves ? 2 : size_of(problem.input_type);
  return size * taps * problem.output.c * (problem.input.c / problem.groups);
}

/// Bands save writing and reading a tensor, but each reads both steps' weights. That is free while
/// those stay in the cache. Otherwise a band must hold enough pixels to pay for them.
constexpr bool bands_pay_on_cpu(planned_step<cpu_choice> producer,
                                planned_step<cpu_choice> consumer, const processor& cpu,
                                index_t band_bytes) {
  const index_t weights = packed_weight_bytes(producer) + packed_weight_bytes(consumer);
  if (weights <= cpu.l2_bytes / 2) return true;
  // A pool joins a convolution or not, whichever core that has.
  if (consumer.problem.form == pattern::pooling &&
      packed_weight_bytes({producer.problem, cpu_choice{}}) <= cpu.l2_bytes / 2)
    return true;
  const image_extents between = typical(consumer.problem.input);
  const index_t row_bytes = 4 * between.c * between.w;
  const bool stays_in_cache =
      consumer.problem.input.h != dyn && row_bytes * between.h <= 2 * cpu.l2_bytes;
  // Winograd reads large weights anew for each few dozen patches, in bands or not.
  const bool has_long_rows = consumer.choice.patch > 0 && between.w >= 24 * consumer.choice.patch;
  const index_t least_band = has_long_rows ? cpu.l2_bytes : band_bytes;
  return !stays_in_cache && weights <= 4 * max_of(least_band, 4 * row_bytes);
}

/// The window core starts each plane anew for each band, and reads its halo again. With many planes
/// a band has too few rows to pay for that.
constexpr bool has_shallow_bands(planned_step<cpu_choice> step, index_t band_bytes) {
  const image_extents in = with_guesses(step.problem.input, {1, 64, 256, 256});
  if (step.choice.core != core_kind::window || in.c <= most_interleaved) return false;
  const index_t row_bytes = size_of(step.problem.input_type) * in.c * min_of(in.w, 256);
  return 2 * row_bytes * 4 * (step.problem.window.rows.reach() - 1) > band_bytes;
}

constexpr stored_because obstacle_to_bands(const chain_fusion<cpu_choice>& chain,
                                           const processor& cpu, index_t band_bytes) {
  const settings& own = chain.producer.problem.demanded;
  if (own.has(setting::tile_h) || own.has(setting::parallel_c)) return stored_because::own_loops;
  if (chain.demanded) return stored_because::it_is_not;
  // A stream's blocks are taken to be short.
  if (chain.producer.problem.is_in_stream) return stored_because::fits_the_cache;
  if (has_shallow_bands(chain.producer, band_bytes) ||
      has_shallow_bands(chain.consumer, band_bytes))
    return stored_because::bands_are_shallow;
  stage_load load = chain.stage;
  load.add(packed_weight_bytes(chain.producer));
  if (load.layers == 0) return stored_because::it_is_not;

  // Each thread recomputes the halo at the borders of its share, and that grows with every layer.
  // It is worth more of that to keep a tensor out of memory that the cache could not hold.
  const bool is_large = chain.value.dyn_axes > 1 || static_bytes(chain.value) > cpu.l2_bytes;
  const bool weights_stay = load.weight_bytes <= cpu.l2_bytes / 2;
  if (load.layers > (is_large && weights_stay ? 8 : 4)) return stored_because::stage_full;
  if (!chain.feeds_window && !is_large) return stored_because::fits_the_cache;
  // Repeats would take far more memory than what they are made from.
  if (chain.producer.problem.map.repeats && static_bytes(chain.value) > 4 * load.weight_bytes)
    return stored_because::it_is_not;
  const bool pays = chain.feeds_window
                        ? bands_pay_on_cpu(chain.producer, chain.consumer, cpu, band_bytes)
                        : weights_stay;
  return pays ? stored_because::it_is_not : stored_because::bands_cost_more;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
