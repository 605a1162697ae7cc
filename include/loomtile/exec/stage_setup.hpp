// What a run needs to know of a stage of several steps, and depends only on extents. It takes
// microseconds to work out, which would show in a small network, so it is kept from run to run.
#pragma once

#include "loomtile/exec/stage_tiling.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct stage_setup {
  LOOMTILE_SHARED_COMPACT explicit stage_setup(const stage& work) : graph(work) {
    stage_tiling tiling(work, graph);
    tiles = tiling.tiles();
    buffer_bytes = tiling.lay_out();
    room = round_up(max_of(tiling.room(), buffer_bytes), buffer_alignment);
  }

  stage_graph graph;  ///< with its buffers laid out for any tile. Each thread works on a copy.
  tile_grid tiles;
  index_t buffer_bytes;
  /// For the buffers. It does not shrink as extents grow, so a pipeline that is reserved for some
  /// extents allocates nothing for smaller ones.
  index_t room;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
