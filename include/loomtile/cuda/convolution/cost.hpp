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

/// What one block does. Instructions are those of each thread.
struct block_work {
  double multiplying = 0;  ///< instructions in unrolled loops, which seldom wait for each other
  double others = 0;
  double products = 0;  ///< instructions on tensor cores
  double passes = 0;    ///< of shared memory, for each warp
  double lines = 0;     ///< of the cache that its copies of the halo touch
  double slices = 1;
  double waits = 0;  ///< for global memory, with nothing to do meanwhile
};

/// Whether the input becomes factors in registers, on its way to shared memory.
constexpr bool converts_input(const gpu_problem& problem, const block_tile& tile) {
  const arithmetic in_halo = tile.fuses_producer ? arithmetic::f32 : tile.precision;
  return !takes_bytes(tile.precision) &&
         (in_halo != arithmetic_for(problem.input_stored_as) || is_byte(problem.input_type));
}

/// The copies that a thread makes for one slice of a halo with channels last, or for one plane.
constexpr int routes_of(const gpu_problem& problem, const block_tile& tile,
                        const tile_layout& layout) {
  const bool is_narrowed = converts_input(problem, tile) && !tile.fuses_producer;
  const int parts =
      tile.core == block_core::planar
          ? 1
          : layout.copied_chunks * (is_narrowed ? factors_in_word(tile.precision) : 1);
  return tiles_of(layout.halo_pixels() * parts, layout.threads);
}

constexpr void add_products(block_work& work, const block_tile& tile, const tile_layout& layout) {
  const double pixels = tile.thread_pixels;
  const double quads = tile.thread_channels / 4.0;
  const int inputs = atom_words(tile.core, tile.precision);
  const double multiplies = work.slices * tiles_of(layout.taps * tile.slice, inputs) / tile.splits;
  if (on_tensor_cores(tile.precision)) {
    const bool gathers = flattens_window(tile);
    work.multiplying += multiplies * (pixels * (quads + (gathers ? 4 : 0.5)) + quads);
    work.others += gathers ? multiplies * 40 : 0;
    work.passes += multiplies * (pixels * (gathers ? 3 : 2) + 4 * quads);
    work.products += multiplies * pixels * quads;
  } else {
    const int for_pixel = inputs == 1 ? 1 : layout.channel_lanes == 1 ? 4 : 2;
    work.multiplying += multiplies * (pixels + inputs * quads * (1 + 4 * pixels));
    work.passes += multiplies * (pixels * for_pixel + 2 * inputs * quads);
  }
}

constexpr void add_producers(block_work& work, const window_spec& read, const block_tile& tile,
                             const tile_layout& layout) {
  const double window = read.rows.size * read.columns.size;
  const double items = work.slices * layout.chunks * layout.capacity / layout.threads;
  const double weight_loads = window * (holds_window(read, layout) ? work.slices : items);
  work.others += 70 * work.slices + items * (40 + 5 * window) + weight_loads;
  work.passes += items * (4 + 4 * window) + weight_loads;
  work.waits += work.slices / 2;
  if (tile.expanded_from == 0) return;
  const double expanded = work.slices * layout.chunks * layout.halo_pixels() / layout.threads;
  work.others += 40 * work.slices + expanded * (35 + 4.6 * tile.expanded_from);
  work.passes += expanded * (4 + 0.6 * tile.expanded_from);
  work.waits += expanded * tile.expanded_from / 100;  // its loop loads weights as it needs them
}

constexpr void add_copies(block_work& work, const gpu_problem& problem, const block_tile& tile,
                          const tile_layout& layout) {
  const bool is_planar = tile.core == block_core::planar;
  const bool converts = converts_input(problem, tile);
  const double times = tile.expanded_from > 0 ? 1 : work.slices;
  const int routes = routes_of(problem, tile, layout);
  const bool is_cached = caches_routes(tile, routes);
  const double halo_copies = times * routes * (is_planar ? layout.chunks : 1);
  const double weight_copies = work.slices * tiles_of(layout.weight_floats / 4, layout.threads);
  work.others += 30 * work.slices + 40 * routes * (is_cached ? 1 : times) +
                 (converts ? 20 : 8) * halo_copies + 2 * weight_copies;
  work.passes += halo_copies * layout.pixel_floats + 4 * weight_copies;

  work.lines = is_planar ? 2 * halo_copies * layout.threads / warp_size
                         : times * layout.halo_pixels() * larger_of(1, layout.copied_chunks / 8.0);
  const bool is_ahead = tile.depth > 1 && (!converts || is_cached || tile.expanded_from > 0);
  work.waits += (is_ahead ? 1 : times) * (converts ? tiles_of(routes, 8) : 1);
}

constexpr void add_stores(block_work& work, const gpu_problem& problem, const block_tile& tile,
                          const tile_layout& layout) {
  const double held = tile.thread_pixels * tile.thread_channels / 4.0;
  const int quads = tile.images * tile.rows * tile.columns * tiles_of(tile.channels, 4);
  const double outputs = tiles_of(quads, layout.threads);
  const double reads = outputs * problem.pool.rows.size * problem.pool.columns.size * tile.splits;
  const bool is_regular = problem.pool.rows.size * problem.pool.columns.size == 1;
  work.others += 250 + 15 * tile.thread_pixels + 5 * held + (is_regular ? 25 : 60) * outputs +
                 4 * reads * (1 + problem.epilogue_size);
  work.passes += 4 * (held + reads + outputs);
}

constexpr block_work work_of(const gpu_problem& problem, const block_tile& tile,
                             const tile_layout& layout) {
  block_work work;
  if (tile.core == block_core::depthwise) {
    add_producers(work, problem.window, tile, layout);
  } else {
    work.slices = tiles_of(input_words(problem, tile.precision), tile.slice);
    add_products(work, tile, layout);
    if (tile.fuses_producer) add_producers(work, problem.producer.window, tile, layout);
  }
  add_copies(work, problem, tile, layout);
  add_stores(work, problem, tile, layout);
  return work;
}

/// What a thread needs in order not to spill, from what nvcc takes for the sweep's tiles.
constexpr int registers_of(const gpu_problem& problem, const block_tile& tile,
                           const tile_layout& layout) {
  const int routes = routes_of(problem, tile, layout);
  const bool is_loading = converts_input(problem, tile) && !tile.has_one_slice;
  const auto for_routes = static_cast<int>((caches_routes(tile, routes) ? 4 * routes : 0) +
                                           (is_loading ? 5 * min_of(routes, 8) : 0));
  const int for_pixel = tile.thread_channels * (tile.is_long ? 2 : 1) +
                        (on_tensor_cores(tile.precision) ? 2 : 1 + layout.pixel_floats * 3 / 2);
  const int multiplying = 44 + tile.thread_pixels * for_pixel;
  const int sums = tile.has_one_slice ? 0 : 8 + tile.thread_pixels * tile.thread_channels;
  const int producing = tile.fuses_producer ? 100 + sums : 0;
  return for_routes + (tile.core == block_core::depthwise
                           ? 96
                           : static_cast<int>(max_of(multiplying, producing)));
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

/// The time of `count` blocks that share a multiprocessor. Each quarter of it issues the
/// instructions of its own warps, and all of it shares the memories. What one block waits for comes
/// on top, once for them all.
constexpr double cycles_together(const block_work& work, int warps, index_t count,
                                 const gpu_rates& rates) {
  const double computing = static_cast<double>(ceil_div(count * warps, 4)) *
                           (work.multiplying * rates.issue + work.others * rates.other_issue +
                            work.products * rates.mma);
  const double moving =
      static_cast<double>(count) * (warps * work.passes * rates.pass + work.lines * rates.line);
  const double busy =
      larger_of(computing, moving) + rates.overlap * (computing < moving ? computing : moving);
  return busy + work.multiplying * rates.unrolled_wait + work.others * rates.other_wait +
         work.slices * rates.slice_wait + work.waits * rates.memory_wait;
}

/// Without `rates.launch`.
constexpr double cycles_of(const gpu_problem& problem, const block_tile& tile,
                           const tile_layout& layout, double blocks, const gpu_rates& rates = {}) {
  const block_work work = work_of(problem, tile, layout);
  const int warps = layout.threads / warp_size;
  const int held = blocks_held(layout, registers_of(problem, tile, layout));
  const index_t each = ceil_div(static_cast<index_t>(blocks), multiprocessors);
  const index_t rounds = each / held;
  const double last = each % held == 0 ? 0 : cycles_together(work, warps, each % held, rates);
  return static_cast<double>(rounds) * cycles_together(work, warps, held, rates) + last;
}

/// What the search multiplies a tile's cycles by. A tile that some GPUs cannot load comes after one
/// that spills registers, and that after all others.
constexpr double handicap_of(const gpu_problem& problem, const block_tile& tile,
                             const tile_layout& layout) {
  const int registers = registers_of(problem, tile, layout);
  const bool spills = registers > 255 || index_t{layout.threads} * registers > 65536;
  return (spills ? 1e2 : 1) * (layout.shared_bytes > portable_shared_bytes ? 1e4 : 1);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
