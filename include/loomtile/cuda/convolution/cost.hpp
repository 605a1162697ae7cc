// An estimate of a tiled kernel's time, in cycles.
#pragma once

#include "loomtile/cuda/convolution/rates.hpp"
#include "loomtile/cuda/convolution/tile_layout.hpp"
#include "loomtile/plan/estimates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Replaces `dyn` extents with the sizes that the planner assumes for them.
constexpr image_extents assumed(image_extents shape) {
  return with_guesses(shape, {16, 64, 64, 64});
}

/// The planner's own tiles use no more shared memory than this, so that they run on every GPU from
/// sm_80 on.
inline constexpr index_t portable_shared_bytes = index_t{99} << 10;

/// What one block does.
struct block_work {
  double instructions = 0;  ///< that each thread issues
  double passes = 0;        ///< of shared memory, for each warp
  double products = 0;      ///< instructions on tensor cores, for each warp
  double bytes = 0;         ///< to and from global memory
  double slices = 1;
};

/// Whether the input becomes factors in registers, on its way to shared memory.
constexpr bool converts_input(const gpu_problem& problem, const block_tile& tile) {
  const arithmetic copied = tile.precision == arithmetic::tf32 ? arithmetic::f32 : tile.precision;
  return !tile.fuses_producer && !takes_bytes(tile.precision) &&
         (copied != arithmetic_for(problem.input_stored_as) || is_byte(problem.input_type));
}

/// The copies that a thread makes for one slice of a halo with channels last.
constexpr int routes_of(const gpu_problem& problem, const block_tile& tile,
                        const tile_layout& layout) {
  const int parts = converts_input(problem, tile) ? factors_in_word(tile.precision) : 1;
  return tiles_of(layout.halo_pixels() * layout.chunks * parts, layout.threads);
}

constexpr block_work work_of(const gpu_problem& problem, const block_tile& tile,
                             const tile_layout& layout) {
  const bool depthwise = tile.core == block_core::depthwise;
  const double threads = layout.threads;
  const double slices = depthwise ? 1 : tiles_of(input_words(problem, tile.precision), tile.slice);
  const double pixels = tile.thread_pixels;
  const double quads = tile.thread_channels / 4.0;
  const double taps = problem.window.rows.size * problem.window.columns.size;
  const int inputs = atom_words(tile.core, tile.precision);
  const double multiplies = depthwise ? 0 : slices * tiles_of(static_cast<int>(taps) * tile.slice, inputs) / tile.splits;

  block_work work;
  if (!on_tensor_cores(tile.precision)) {
    work.instructions = multiplies * (pixels + inputs * quads * (1 + 4 * pixels));
    work.passes = multiplies * (pixels * (inputs == 1                 ? 1
                                          : layout.channel_lanes == 1 ? 4
                                                                      : 2) +
                                2 * inputs * quads);
  } else {
    work.instructions = multiplies * (pixels * (quads + 0.5) + quads);
    work.passes = multiplies * (pixels * inputs / 4 + 4 * quads);
    work.products = multiplies * pixels * quads;
  }
  if (depthwise || tile.fuses_producer) {
    const window_spec& read = depthwise ? problem.window : problem.producer.window;
    const double window = read.rows.size * read.columns.size;
    const double items = slices * layout.chunks * layout.capacity / threads;
    const double weight_loads = window * (holds_window(read, layout) ? slices : items);
    work.instructions += 70 * slices + items * (40 + 5 * window) + weight_loads;
    work.passes += items * (4 + 4 * window) + weight_loads;
  }

  if (tile.expanded_from > 0) {
    const double items = slices * layout.chunks * layout.halo_pixels() / threads;
    work.instructions += 40 * slices + items * (50 + 5.7 * tile.expanded_from);
    work.passes += items * (4 + 1.25 * tile.expanded_from);
  }

  const bool converts = converts_input(problem, tile);
  const int copied_chunks = tile.expanded_from > 0 ? tiles_of(tile.expanded_from, 4)
                            : converts             ? layout.chunks * factors_in_word(tile.precision)
                                                   : layout.chunks;
  const double copied_slices = tile.expanded_from > 0 ? 1 : slices;
  const double halo_copies = copied_slices * layout.halo_pixels() * copied_chunks / threads;
  const int routes = tiles_of(layout.halo_pixels() * (layout.pixel_floats == 1 ? 1 : copied_chunks),
                              layout.threads);
  const double weight_copies = slices * layout.weight_floats / 4 / threads;
  const double outputs =
      tile.images * tile.rows * tile.columns * tiles_of(tile.channels, 4) / threads;
  const double reads = outputs * problem.pool.rows.size * problem.pool.columns.size * tile.splits;
  work.instructions +=
      200 + 30 * slices + 30 * routes * (caches_routes(tile, routes) ? 1 : copied_slices) +
      (converts ? 20 : 8) * halo_copies + 3 * weight_copies + pixels * (8 + quads) + 50 * outputs +
      4 * reads * (1 + problem.epilogue_size);
  work.passes +=
      halo_copies * layout.pixel_floats + 4 * (weight_copies + pixels * quads + reads + outputs);
  work.bytes = threads * (4 * halo_copies * layout.pixel_floats + 16 * (weight_copies + outputs));
  work.slices = slices;
  return work;
}

/// Whether a GEMM's loop would do much besides multiplying: under three quarters of its
/// instructions in f32, or under a fifth on tensor cores. The estimate favours such tiles only
/// through its guesses at latency, so it asks them to win by a margin.
constexpr bool is_mostly_overhead(const gpu_problem& problem, const block_tile& tile,
                                  const tile_layout& layout) {
  if (tile.core != block_core::gemm || tile.fuses_producer || takes_bytes(tile.precision))
    return false;
  const int words = layout.taps * tile.slice / tile.splits;
  const int sums = tile.thread_pixels * tile.thread_channels;
  if (tile.precision == arithmetic::f32) {
    const int loads = words * (tile.thread_pixels + tile.thread_channels) / 4;
    return index_t{words} * sums < index_t{3} * (loads + 180);
  }
  if (tile.has_one_slice) return false;
  const bool converts = converts_input(problem, tile);
  const int routes = routes_of(problem, tile, layout);
  const int others = 60 + words / 8 * (2 * tile.thread_pixels + tile.thread_channels) / 4 +
                     routes * ((converts ? 30 : 12) + (caches_routes(tile, routes) ? 0 : 50)) +
                     3 * layout.weight_floats / 4 / layout.threads;
  return others > words / 8 * sums;
}

/// What a thread needs in order not to spill, from what nvcc takes for the sweep's tiles.
constexpr int registers_of(const gpu_problem& problem, const block_tile& tile,
                           const tile_layout& layout) {
  const int routes = routes_of(problem, tile, layout);
  const int for_route = !caches_routes(tile, routes) ? 0 : converts_input(problem, tile) ? 9 : 5;
  const int for_pixel = tile.thread_channels * (tile.is_long ? 2 : 1) +
                        (on_tensor_cores(tile.precision) ? 2 : 1 + layout.pixel_floats * 3 / 2);
  return 44 + tile.thread_pixels * for_pixel + routes * for_route + (tile.fuses_producer ? 32 : 0);
}

/// The blocks that a multiprocessor of an H100 holds. Each quarter of it has 512 registers for each
/// lane, which it hands out in eights.
constexpr int blocks_held(const tile_layout& layout, int registers) {
  const int by_registers = 4 * (512 / padded_to(registers, 8)) / (layout.threads / warp_size);
  const index_t by_memory = (index_t{228} << 10) / (layout.shared_bytes + 1024);
  return static_cast<int>(max_of(1, min_of(min_of(by_registers, by_memory), 32)));
}

/// For `block_tile::resident`. It leaves room for an epilogue, whose needs are unknown.
constexpr int resident_blocks(const gpu_problem& problem, const block_tile& tile,
                              const tile_layout& layout) {
  const int registers = static_cast<int>(max_of(registers_of(problem, tile, layout), 128));
  return static_cast<int>(min_of(blocks_held(layout, registers), 16));
}

/// Without `rates.launch`.
constexpr double cycles_of(const gpu_problem& problem, const block_tile& tile,
                           const tile_layout& layout, double blocks, const gpu_rates& rates = {}) {
  const auto overlapped = [&](double a, double b) {
    return larger_of(a, b) + rates.overlap * (a < b ? a : b);
  };
  const block_work work = work_of(problem, tile, layout);
  const double warps = layout.threads / double{warp_size};
  const index_t resident = blocks_held(layout, registers_of(problem, tile, layout));

  const double issue = larger_of(work.instructions * rates.issue, work.products * rates.mma);
  const double busy =
      overlapped(warps * larger_of(issue, work.passes * rates.pass), work.bytes * rates.byte);
  const double unhidden = tile.depth == 1
                              ? rates.latency
                              : rates.latency / (tile.depth - 1) - work.instructions / work.slices;
  const double alone = 2 * rates.latency + (work.slices - 1) * larger_of(40, unhidden) +
                       larger_of(busy, rates.lone_issue * issue / rates.issue);
  const double each = larger_of(1, blocks / multiprocessors + (blocks > multiprocessors ? 0.5 : 0));
  const double rounds = larger_of(1, each / static_cast<double>(max_of(resident, 1)));
  return overlapped(each * busy, rounds * alone);
}

/// What the search multiplies a tile's cycles by, for risks that they leave out.
constexpr double handicap_of(const gpu_problem& problem, const block_tile& tile,
                             const tile_layout& layout) {
  const int registers = registers_of(problem, tile, layout);
  if (registers > 255 || index_t{layout.threads} * registers > 65536 ||
      layout.shared_bytes > portable_shared_bytes)
    return 100;
  if (!is_mostly_overhead(problem, tile, layout)) return 1;
  return 1.0;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
