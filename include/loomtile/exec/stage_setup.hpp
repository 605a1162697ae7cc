// What a run needs to know of a stage of several steps, and depends only on extents. It takes
// microseconds to work out, which would show in a small network, so it is kept from run to run.
#pragma once

#include <cstddef>
#include <new>

#include "loomtile/exec/stage_tiling.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct stage_setup {
  /// It also lays out the graph's buffers, for any tile.
  LOOMTILE_SHARED_COMPACT stage_setup(const stage& work, stage_graph& graph) {
    stage_tiling tiling(work, graph);
    tiles = tiling.tiles();
    buffer_bytes = tiling.lay_out();
    room = round_up(max_of(tiling.room(), buffer_bytes), buffer_alignment);
  }

  tile_grid tiles;
  index_t buffer_bytes;
  /// For the buffers. It does not shrink as extents grow, so a pipeline that is reserved for some
  /// extents allocates nothing for smaller ones.
  index_t room;
};

/// One buffer holds a table of offsets by step, and at each a `stage_setup` and its saved graph.
class kept_setups {
 public:
  /// Only the first call allocates, since the sizes do not depend on extents.
  LOOMTILE_SHARED_COMPACT static void make(const program& code, const tensor_ref* tensors,
                                           aligned_buffer& memory) {
    if (memory.size() == 0) memory = aligned_buffer(write(code, tensors, nullptr));
    write(code, tensors, memory.data());
  }

  static const stage_setup& setup_of(const stage& work) {
    return *reinterpret_cast<const stage_setup*>(record_of(work));
  }
  /// Each thread works on a graph of its own.
  static stage_graph graph_of(const stage& work) {
    return {work, record_of(work) + sizeof(stage_setup)};
  }

 private:
  static const std::byte* record_of(const stage& work) {
    return work.setups + reinterpret_cast<const index_t*>(work.setups)[work.last];
  }

  /// Returns the bytes. With a null `memory` it only counts them.
  LOOMTILE_COMPACT static index_t write(const program& code, const tensor_ref* tensors,
                                        std::byte* memory) {
    index_t end = code.step_count * index_t{sizeof(index_t)};
    for (int step = 0; step < code.step_count; ++step) {
      const stage work{code, tensors, step};
      if (!is_launched(code, step) || !work.is_chain() || code.steps[step].is_one_loop) continue;
      stage_graph graph(work);
      if (memory != nullptr) {
        reinterpret_cast<index_t*>(memory)[step] = end;
        new (memory + end) stage_setup(work, graph);
        graph.save(memory + end + sizeof(stage_setup));
      }
      end += round_up(index_t{sizeof(stage_setup)} + graph.saved_bytes(), alignof(stage_setup));
    }
    return end;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
