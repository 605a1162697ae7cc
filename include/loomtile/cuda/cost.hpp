// An estimate of a tiled kernel's time, in cycles of a GPU between an A100 and an H100. Its
// constants are published rates. It has not been calibrated on a GPU.
#pragma once

#include "loomtile/cuda/tile_layout.hpp"
#include "loomtile/plan/estimates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Replaces `dyn` extents with the sizes that the planner assumes for them.
constexpr image_extents assumed(image_extents shape) {
  return with_guesses(shape, {16, 64, 64, 64});
}

/// The planner's own tiles use no more shared memory than this, so that they run on every GPU from
/// sm_80 on.
inline constexpr index_t portable_shared_bytes = index_t{99} << 10;

inline constexpr int multiprocessors = 120;

/// What one block does.
struct block_work {
  double instructions = 0;   ///< that each thread issues
  double passes = 0;         ///< of shared memory, for each warp
  double tensor_cycles = 0;  ///< for each warp
  double bytes = 0;          ///< to and from global memory
  double waits = 0;          ///< cycles of latency that nothing in the block hides
};

/// The time of two activities that run at once, but hinder each other a little.
constexpr double overlapped(double a, double b) { return larger_of(a, b) + 0.2 * (a < b ? a : b); }

constexpr block_work work_of(const gpu_problem& problem, const block_tile& tile,
                             const tile_layout& layout) {
  const bool depthwise = tile.core == block_core::depthwise;
  const double threads = layout.threads;
  const double slices =
      depthwise ? 1 : tiles_of(static_cast<int>(problem.input.c / problem.groups), tile.slice);
  const double pixels = tile.thread_pixels;
  const double quads = tile.thread_channels / 4.0;
  const double taps = problem.window.rows.size * problem.window.columns.size;
  const int inputs = atom_channels(tile.core, tile.precision);
  const double multiplies = depthwise ? 0 : slices * taps * tile.slice / (inputs * tile.splits);

  block_work work;
  if (!on_tensor_cores(tile.precision)) {
    work.instructions = multiplies * (pixels + inputs * quads * (1 + 4 * pixels));
    work.passes = multiplies * (pixels * (inputs == 1                 ? 1
                                          : layout.channel_lanes == 1 ? 4
                                                                      : 2) +
                                2 * inputs * quads);
  } else {
    work.instructions = multiplies * (pixels * (quads + 5) + quads);
    work.passes = multiplies * (pixels * inputs / 4 + 4 * quads);
    work.tensor_cycles = multiplies * pixels * quads * 6;
  }
  if (depthwise || tile.fuses_producer) {
    const window_spec& read = depthwise ? problem.window : problem.producer.window;
    const double items = slices * layout.chunks * layout.capacity / threads;
    work.instructions += items * (40 + 6.0 * read.rows.size * read.columns.size);
    work.passes += items * (4 + 5.0 * read.rows.size * read.columns.size);
  }

  const double halo_copies = slices * layout.halo_pixels() * layout.chunks / threads;
  const int routes = tiles_of(layout.halo_pixels() * (layout.pixel_floats == 1 ? 1 : layout.chunks),
                              layout.threads);
  const double weight_copies = slices * layout.weight_floats / 4 / threads;
  const double outputs =
      tile.images * tile.rows * tile.columns * tiles_of(tile.channels, 4) / threads;
  const double reads = outputs * problem.pool.rows.size * problem.pool.columns.size * tile.splits;
  work.instructions += 200 + 30 * slices +
                       30 * routes * (caches_routes(tile, routes) ? 1 : slices) + 8 * halo_copies +
                       3 * weight_copies + pixels * (8 + quads) + 50 * outputs +
                       4 * reads * (1 + problem.epilogue_size);
  work.passes +=
      halo_copies * layout.pixel_floats + 4 * (weight_copies + pixels * quads + reads + outputs);
  work.bytes = threads * (4 * halo_copies * layout.pixel_floats + 16 * (weight_copies + outputs));

  constexpr double latency = 700;
  const double each_slice = work.instructions / slices;
  work.waits =
      2 * latency +
      (slices - 1) *
          larger_of(40, tile.depth == 1 ? latency : latency / (tile.depth - 1) - each_slice);
  return work;
}

/// Whether under three quarters of the instructions in an f32 GEMM's loop would be multiply-adds.
/// The estimate favours such tiles only through its guesses at latency, so it asks them to win by a
/// margin.
constexpr bool is_mostly_overhead(const gpu_problem& problem, const block_tile& tile) {
  if (tile.core != block_core::gemm || tile.precision != arithmetic::f32 || tile.fuses_producer)
    return false;
  constexpr int for_each_slice = 180;
  const int terms =
      problem.window.rows.size * problem.window.columns.size * tile.slice / tile.splits;
  const int loads = terms * (tile.thread_pixels + tile.thread_channels) / 4;
  return index_t{terms} * tile.thread_pixels * tile.thread_channels <
         index_t{3} * (loads + for_each_slice);
}

constexpr double cycles_of(const gpu_problem& problem, const block_tile& tile,
                           const tile_layout& layout, double blocks) {
  const block_work work = work_of(problem, tile, layout);
  const double warps = layout.threads / double{warp_size};
  const int registers = 48 + tile.thread_pixels * (tile.thread_channels * (tile.is_long ? 2 : 1) +
                                                   1 + layout.pixel_floats * 3 / 2);
  const index_t by_registers = 65536 / (index_t{layout.threads} * registers);
  const index_t resident =
      min_of(min_of(by_registers, most_shared_bytes / layout.shared_bytes), 16);

  const double issue = larger_of(work.instructions, work.tensor_cycles) * warps / 4;
  const double busy = overlapped(larger_of(issue, work.passes * warps), work.bytes / 24);
  const double alone =
      work.waits + larger_of(busy, 1.5 * larger_of(work.instructions, work.tensor_cycles));
  const double each = larger_of(1, blocks / multiprocessors + (blocks > multiprocessors ? 0.5 : 0));
  const double rounds = larger_of(1, each / static_cast<double>(max_of(resident, 1)));
  const bool strains =
      by_registers == 0 || registers > 255 || layout.shared_bytes > portable_shared_bytes;
  return overlapped(each * busy, rounds * alone) * (strains                             ? 100
                                                    : is_mostly_overhead(problem, tile) ? 1.5
                                                                                        : 1);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
