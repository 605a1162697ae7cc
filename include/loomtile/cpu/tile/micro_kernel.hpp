// The micro-kernel: it walks a box of the output, and sums each register tile with an inner
// loop. Its type holds only that loop and what is inline of the epilogue. Extents, strides,
// windows, padding and groups are all arguments, so layers and models share micro-kernels.
//
// An inner loop is a class that has:
//
//   tile, sum_vector       its `tile_shape`, and the type of a vector of sums
//   term_bytes             the packed weights of one term, for all the tile's channels
//   Loop(arguments)        made once for each call
//   start(sums, inputs)         sets them to the block's `starts`
//   accumulate(sums, inputs)    adds the terms that the taps of `inputs` name
//   finish(sums, inputs)        completes them, after the last term
#pragma once

#include <cstddef>

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/tile/inputs.hpp"
#include "loomtile/cpu/tile/writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// All that a micro-kernel works on. Its progress is kept here too, and not in local variables,
/// since the inner loop needs every general-purpose register.
struct micro_call {
  LOOMTILE_INLINE tile_place place() const {
    return {&walk.first(), walk.positions(), block.first, block.group_end - block.first};
  }

  channel_block block;
  micro_arguments arguments;
  destination to;
  tile_walk walk;
};

using micro_kernel_function = void (*)(micro_call&);

/// The walk must have been started.
template <class Loop, class Epilogue>
LOOMTILE_KERNEL void micro_kernel(micro_call& call) {
  constexpr tile_shape tile = Loop::tile;
  const micro_arguments& arguments = call.arguments;
  Loop loop(arguments);

  while (call.walk.next()) {
    arguments.rewind(call.block);
    do {
      tile_writer<Epilogue, tile> writer(call.to);
      writer.prefetch(call.place());

      LOOMTILE_PLAIN_LOOP
      for (pool_member member; member.row < Epilogue::pool.rows.size; ++member.row) {
        LOOMTILE_PLAIN_LOOP
        for (member.column = 0; member.column < Epilogue::pool.columns.size; ++member.column) {
          const auto inputs = arguments.inputs_of<tile.mr>(call.place(), call.walk.is_straight(),
                                                           call.block, member);
          typename Loop::sum_vector sums[tile.mr][tile.nr];
          loop.start(sums, inputs);
          loop.accumulate(sums, inputs);
          loop.finish(sums, inputs);
          memory_barrier();
          writer.take(sums, call.place(), member);
        }
      }
      writer.finish(call.place());
      arguments.advance(call.block, tile.channels());
    } while (call.block.first < arguments.end_channel);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
