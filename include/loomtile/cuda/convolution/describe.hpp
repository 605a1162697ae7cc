// A tiled kernel's blocks, threads and loops, for `explain`.
#pragma once

#include <string>

#include "loomtile/cuda/convolution/tile_layout.hpp"
#include "loomtile/plan/print.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

inline std::string describe_block(const gpu_problem& problem, const block_tile& tile,
                                  const tile_layout& layout) {
  const std::string pixels =
      problem.form == pattern::matrix_product
          ? counted(tile.rows, "row")
          : join({counted(tile.images, "image"), " x ", counted(tile.rows, "row"), " x ",
                  counted(tile.columns, "column")});
  return join({"each block of ", pixels, " x ", counted(tile.channels, "channel"), " (",
               layout.threads, " threads, ", layout.shared_bytes, " bytes of shared memory)"});
}

inline void describe_convolution(loop_nest& nest, const gpu_problem& problem,
                                 const block_tile& tile) {
  const tile_layout layout(tile, read_window(problem, tile), problem.pool);
  const std::string sums = join({"accumulate ", counted(tile.thread_pixels, "pixel"), " x ",
                                 tile.thread_channels, " channels in each thread"});
  nest.loop({describe_block(problem, tile, layout)});
  if (tile.core == block_core::depthwise) {
    nest.line({"copy the halo to shared memory, in fours along c"}).line({sums, ", depthwise"});
  } else {
    nest.loop({"each slice of ",
               counted(tile.slice * factors_in_word(tile.precision), "input channel"),
               ", in a pipeline of depth ", tile.depth});
    nest.line({"copy the halo and the weights to shared memory, ",
               tile.core == block_core::planar ? "in planes along w" : "in fours along c"});
    if (tile.expanded_from > 0) nest.line({"compute the slice's halo from the block's input"});
    if (tile.fuses_producer) nest.line({"compute the slice's input from the halo"});
    nest.line(
        {sums, tile.core == block_core::gemm ? ", as an implicit GEMM" : "",
         !on_tensor_cores(tile.precision) ? " in " : " on tensor cores in ",
         name_of(tile.precision),
         tile.splits > 1 ? join({", in ", tile.splits, " warp groups that split the slice"}) : ""});
    nest.end_loop();
  }
  const bool pools = problem.pool.rows.size * problem.pool.columns.size > 1;
  nest.line({"from the sums in shared memory, apply the epilogue", pools ? " and the pool" : "",
             ", and store"});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
