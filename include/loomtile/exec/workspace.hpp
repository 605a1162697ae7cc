// The memory of a run: kernels' scratch, and the tensors between them. Tensors that are never alive
// together share bytes.
#pragma once

#include "loomtile/exec/stage.hpp"
#include "loomtile/exec/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Memory>
class workspace {
 public:
  workspace() = default;
  LOOMTILE_COMPACT explicit workspace(const program& code) : slots_(code.graph.size) {}

  /// Gives each intermediate tensor memory for its present extents. Nothing ever gets less room
  /// than it had, so extents no larger than some earlier ones cause no allocation.
  LOOMTILE_COMPACT void fit(const program& code, tensor_ref* tensors) {
    const launch_room room = launch_room_for(code, tensors);
    if (room != room_ || !has_room(code, tensors)) *this = grown(code, tensors, room);
    for (int index = 0; index < code.graph.size; ++index) {
      if (code.buffers[index].home != residence::workspace) continue;
      settle(tensors[index], code.buffers[index], memory_.data() + slots_[index].offset);
    }
  }

  std::byte* packing_room() const { return memory_.data(); }
  std::byte* scratch() const { return memory_.data() + room_.packing; }
  index_t scratch_each() const { return room_.each_thread; }
  index_t bytes() const { return memory_.size(); }

  /// Makes the present room enough for this many threads. Tensors must be fitted anew.
  LOOMTILE_COMPACT void widen(const program& code, int threads) {
    if (!serves(threads)) *this = grown(code, nullptr, {room_.packing, room_.each_thread, threads});
  }
  bool serves(int threads) const { return threads <= room_.threads; }

 private:
  /// What every stage uses in its turn.
  struct launch_room {
    index_t packing = 0;
    index_t each_thread = 0;
    index_t threads = 1;

    index_t bytes() const { return packing + each_thread * threads; }
    friend bool operator==(const launch_room&, const launch_room&) = default;
  };

  struct slot {
    index_t offset = 0;
    index_t bytes = 0;
    int next_above = -1;  ///< links the placed slots by offset
    bool placed = false;
  };

  static index_t needed(const program& code, const tensor_ref* tensors, int index) {
    if (tensors == nullptr || code.buffers[index].home != residence::workspace) return 0;
    return padded_bytes(code.graph[index], tensors[index].shape);
  }

  LOOMTILE_COMPACT launch_room launch_room_for(const program& code,
                                               const tensor_ref* tensors) const {
    launch_room room = room_;
    for (int number = 0; number < code.step_count; ++number) {
      if (!is_launched(code, number)) continue;
      const stage work{code, tensors, number};
      room.packing = greatest(room.packing, work.packing_bytes());
      room.each_thread = greatest(room.each_thread, work.scratch_bytes());
    }
    return room;
  }

  LOOMTILE_COMPACT bool has_room(const program& code, const tensor_ref* tensors) const {
    for (int index = 0; index < code.graph.size; ++index) {
      if (needed(code, tensors, index) > slots_[index].bytes) return false;
    }
    return true;
  }

  /// Places the largest first, each in the lowest gap that is free throughout its life.
  LOOMTILE_COMPACT workspace grown(const program& code, const tensor_ref* tensors,
                                   const launch_room& room) const {
    workspace larger(code);
    larger.room_ = room;
    for (int index = 0; index < code.graph.size; ++index) {
      larger.slots_[index].bytes = greatest(slots_[index].bytes, needed(code, tensors, index));
    }
    index_t total = room.bytes();
    int lowest = -1;
    for (int index = larger.largest_unplaced(code); index >= 0;
         index = larger.largest_unplaced(code)) {
      total = greatest(total, larger.place(code, index, lowest));
    }
    larger.memory_ = typename Memory::buffer(total);
    return larger;
  }

  LOOMTILE_COMPACT int largest_unplaced(const program& code) const {
    int largest = -1;
    for (int index = 0; index < code.graph.size; ++index) {
      if (slots_[index].placed || slots_[index].bytes == 0) continue;
      if (largest < 0 || slots_[index].bytes > slots_[largest].bytes) largest = index;
    }
    return largest;
  }

  /// Returns the offset of the slot's end.
  LOOMTILE_COMPACT index_t place(const program& code, int index, int& lowest) {
    slot& own = slots_[index];
    const buffer_plan& life = code.buffers[index];
    own.offset = room_.bytes();
    for (int other = lowest; other >= 0; other = slots_[other].next_above) {
      if (slots_[other].offset >= own.offset + own.bytes) break;
      if (code.buffers[other].first_step <= life.last_step &&
          life.first_step <= code.buffers[other].last_step) {
        own.offset = greatest(own.offset, slots_[other].offset + slots_[other].bytes);
      }
    }
    int* link = &lowest;
    while (*link >= 0 && slots_[*link].offset < own.offset) link = &slots_[*link].next_above;
    own.next_above = *link;
    own.placed = true;
    *link = index;
    return own.offset + own.bytes;
  }

  table<slot> slots_;  ///< by node
  launch_room room_;
  typename Memory::buffer memory_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
