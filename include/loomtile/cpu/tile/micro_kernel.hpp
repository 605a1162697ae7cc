// The micro-kernel: it walks a rectangle of the output, and sums each register tile with an inner
// loop. Its type holds only that loop and what is inline of the epilogue. Extents, strides,
// windows, padding and groups are all arguments, so layers and models share micro-kernels.
//
// An inner loop is a class that has:
//
//   tile, sums             its `tile_shape`, and the type of a vector of sums
//   term_bytes             the packed weights of one term, for all the tile's channels
//   Loop(arguments)        made once for each call
//   start(sums, inputs)         sets them to the block's `starts`
//   accumulate(sums, inputs)    adds the terms that the taps of `inputs` name
//   finish(sums, inputs)        completes them, after the last term
#pragma once

#include <cstddef>

#include "loomtile/cpu/tile/inputs.hpp"
#include "loomtile/cpu/tile/writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

using micro_kernel_function = void (*)(const micro_arguments&, const destination&, tile_walk&);

/// The walk must have been started.
template <class Loop, class Epilogue>
LOOMTILE_KERNEL void micro_kernel(const micro_arguments& arguments, const destination& to,
                                  tile_walk& walk) {
  constexpr tile_shape tile = Loop::tile;
  Loop loop(arguments);

  while (walk.next()) {
    channel_block block = arguments.first_block;
    LOOMTILE_PLAIN_LOOP
    for (index_t left = arguments.block_count; left > 0; --left) {
      const tile_place place{&walk.first(), walk.positions(), block.first,
                             block.group_end - block.first};
      tile_writer<Epilogue, tile> writer(to, place);
      writer.prefetch();

      LOOMTILE_PLAIN_LOOP
      for (pool_member member; member.row < Epilogue::pool.rows.size; ++member.row) {
        LOOMTILE_PLAIN_LOOP
        for (member.column = 0; member.column < Epilogue::pool.columns.size; ++member.column) {
          writer.prepare(member);
          typename Loop::sum_vector sums[tile.mr][tile.nr];
          const tile_inputs inputs = arguments.inputs_of(place, walk.is_straight(), block, member);
          loop.start(sums, inputs);
          loop.accumulate(sums, inputs);
          loop.finish(sums, inputs);
          writer.take(sums, member);
        }
      }
      writer.finish();
      block = arguments.after(block, tile.channels());
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
