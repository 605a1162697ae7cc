// What the cores' estimates share. The unit is a cycle of a core that starts two multiply-adds and
// two vector loads in each, and finishes a multiply-add in four.
#pragma once

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/micro_kernel.hpp"
#include "loomtile/cpu/processor.hpp"
#include "loomtile/plan/estimates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Stands in for `dyn` extents in estimates.
constexpr image_extents typical(image_extents shape) {
  return with_guesses(shape, {1, 64, 56, 56});
}

constexpr double real(index_t value) { return static_cast<double>(value); }
constexpr double size_of(const image_extents& shape) {
  return real(shape.n * shape.c) * real(shape.h * shape.w);
}

/// One turn of a micro-kernel: one input cell of every site.
constexpr double cycles_per_cell(const processor& cpu, const tile_shape& tile, int lanes,
                                 bool per_channel, bool multiplies) {
  const double size = tile.size();
  const double arithmetic = size * (cpu.has_fma && multiplies ? 1 : 2);
  const bool slides = is_sliding(tile, per_channel);
  // The wider a vector along a row, the more often it straddles two cache lines.
  const double cell_loads = (slides        ? 0.6 * size
                             : per_channel ? size
                                           : tile.sites) *
                            (tile.axis == dim::w ? larger_of(1.5, lanes / 8.0) : 1);
  const index_t held = (slides        ? tile.run
                        : per_channel ? tile.slots
                                      : min_of(tile.sites, tile.slots)) +
                       (cpu.has_fma ? 1 : 2);
  const double spills = 2 * real(max_of(0, tile.size() + held - cpu.registers));
  const double loads = cell_loads + tile.slots + spills;
  const double issue = (arithmetic + loads + 3.0 / tile.run) / 4.5;
  // Loads are never quite hidden, and least of all beside 512-bit multiply-adds.
  const double exposed = (cpu.lanes >= 16 ? 0.2 : 0.02) * loads;
  return larger_of(larger_of(arithmetic / 2, loads / 2), larger_of(issue, 4.4)) + exposed + spills;
}

/// For each cell, where a block's weights overflow the first-level cache. They then come from the
/// second for every tile, and so do the inputs, but for those that a window has just used. Beside
/// 512-bit vectors, inputs are late even where the cache holds a block, though only one.
constexpr double cycles_past_first_level(const processor& cpu, index_t block_weights,
                                         index_t block_channels, double fresh_inputs) {
  constexpr index_t for_inputs_and_outputs = 10 * index_t{1024};
  const index_t bytes = block_weights * 4;
  if (bytes > cpu.l1_bytes - for_inputs_and_outputs)
    return real(block_channels) / 64 + fresh_inputs / 8;
  return cpu.lanes >= 16 && bytes > cpu.l1_bytes / 4 ? fresh_inputs / 8 : 0;
}

/// For each cell, where a block's weights, the next block's and the inputs crowd the second level.
constexpr double cycles_past_second_level(const processor& cpu, index_t block_weights,
                                          index_t block_channels) {
  const double share = real(block_weights * 4) / real(cpu.l2_bytes);
  return share < 0.5 ? 0 : real(block_channels) / 16 * (share < 1 ? share : 1);
}

/// Reading `bytes` once, from wherever they fit.
constexpr double streaming_cycles(const processor& cpu, index_t bytes) {
  if (bytes <= cpu.l2_bytes / 2) return 0;
  return real(bytes) / real(min_of(cpu.l3_bytes_per_cycle, bytes <= cpu.l3_bytes * 3 / 4 ? 16 : 4));
}

/// Arithmetic and streaming overlap, though not perfectly.
constexpr double overlapped(double arithmetic, double streaming) {
  return larger_of(arithmetic, streaming) +
         0.25 * (arithmetic < streaming ? arithmetic : streaming);
}

/// A short run that divides `adjacent` cells. Long runs need fewer taps, and more code.
constexpr int run_dividing(index_t adjacent) {
  for (const int run : {4, 9, 7, 5, 3, 2}) {
    if (adjacent % run == 0) return run;
  }
  return 1;
}

/// A schedule may ask for a tile that spills, up to this size.
inline constexpr index_t most_accumulators = 64;

/// One side of a register tile: what a directive leaves of the sizes from 1 to `most`.
struct tile_side {
  /// The directive counts `unit` for each site or slot.
  constexpr tile_side(const settings& demanded, setting which, index_t unit, index_t most)
      : last(most) {
    if (!demanded.has(which)) return;
    first = ceil_div(demanded[which], unit);
    last = demanded[which] % unit == 0 && first <= most_accumulators ? first : 0;
  }

  index_t first = 1;
  index_t last;
};

/// Calls `visit(sites, slots)` for each tile that fits the registers, or else for the smallest.
constexpr void for_each_tile(const processor& cpu, tile_side sites, tile_side slots, auto visit) {
  for (index_t i = sites.first; i <= sites.last; ++i) {
    for (index_t j = slots.first; j <= slots.last; ++j) {
      if (i * j > (i == sites.first && j == slots.first ? most_accumulators : cpu.registers)) break;
      visit(static_cast<int>(i), static_cast<int>(j));
    }
  }
}

/// Each site takes a general-purpose register for its address.
inline constexpr index_t most_sites = 8;

/// Keeps the cheapest of the choices that it is shown, as an offer.
class cheapest {
 public:
  explicit constexpr cheapest(const step_problem& problem) : problem_(problem) {}

  constexpr bool would_take(double cost) const { return !found() || cost < best_.cost; }
  constexpr bool found() const { return best_.choice.lanes > 0; }
  constexpr const cpu_candidate& candidate() const { return best_; }

  constexpr void take(core_kind core, const tile_shape& tile, int lanes, double cost) {
    const settings& demanded = problem_.demanded;
    best_ = {{{.core = core,
               .vector_axis = static_cast<int>(tile.axis),
               .lanes = lanes,
               .channel_granule = tile.slots * (tile.axis == dim::c ? lanes : 1),
               .band_rows = demanded.has(setting::tile_h) ? demanded[setting::tile_h] : 0,
               .parallel = parallel_axes(demanded)},
              tile.sites,
              tile.slots,
              tile.run,
              tile.in_row},
             cost,
             image_axes_for(problem_.form, problem_.rank)[tile.axis],
             (tile.axis == dim::c ? 0.7 : 1.5) * size_of(typical(problem_.input)),
             2 * size_of(typical(problem_.output))};
  }

  constexpr cpu_choice& choice() { return best_.choice; }

 private:
  const step_problem& problem_;
  cpu_candidate best_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
