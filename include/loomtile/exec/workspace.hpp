// The memory of a run: kernels' scratch, and the tensors between them. Tensors that are never alive
// together share bytes.
#pragma once

#include "loomtile/exec/constants.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class workspace {
 public:
  workspace() = default;
  explicit workspace(const program& code) : slots_(code.graph.size) {}

  /// Gives each intermediate tensor memory for its present extents. Nothing ever gets less room
  /// than it had, so extents no larger than some earlier ones cause no allocation.
  LOOMTILE_COLD void fit(const program& code, tensor_ref* tensors) {
    if (!has_room(code, tensors)) *this = grown(code, tensors);
    for (int index = 0; index < code.graph.size; ++index) {
      if (code.buffers[index].home != residence::workspace) continue;
      settle(tensors[index], code.buffers[index], memory_.data() + slots_[index].offset);
    }
  }

  std::byte* scratch() const { return memory_.data(); }
  index_t bytes() const { return memory_.size(); }

 private:
  struct slot {
    index_t offset = 0;
    index_t bytes = 0;
    int next_above = -1;  ///< links the placed slots by offset
    bool placed = false;
  };

  static index_t needed(const program& code, const tensor_ref* tensors, int index) {
    if (code.buffers[index].home != residence::workspace) return 0;
    return padded_bytes(code.graph[index], tensors[index].shape);
  }

  static index_t scratch_needed(const program& code, const tensor_ref* tensors) {
    index_t bytes = 0;
    for (int number = 0; number < code.step_count; ++number) {
      if (!code.timings[number].in_compile)
        bytes = greatest(bytes, launch_bytes(code, tensors, number));
    }
    return bytes;
  }

  bool has_room(const program& code, const tensor_ref* tensors) const {
    for (int index = 0; index < code.graph.size; ++index) {
      if (needed(code, tensors, index) > slots_[index].bytes) return false;
    }
    return scratch_needed(code, tensors) <= scratch_bytes_;
  }

  /// Places the largest first, each in the lowest gap that is free throughout its life.
  LOOMTILE_COLD workspace grown(const program& code, const tensor_ref* tensors) const {
    workspace larger(code);
    larger.scratch_bytes_ = greatest(scratch_bytes_, scratch_needed(code, tensors));
    for (int index = 0; index < code.graph.size; ++index) {
      larger.slots_[index].bytes = greatest(slots_[index].bytes, needed(code, tensors, index));
    }
    index_t total = larger.scratch_bytes_;
    int lowest = -1;
    for (int index = larger.largest_unplaced(code); index >= 0;
         index = larger.largest_unplaced(code)) {
      total = greatest(total, larger.place(code, index, lowest));
    }
    larger.memory_ = aligned_buffer(total);
    return larger;
  }

  int largest_unplaced(const program& code) const {
    int largest = -1;
    for (int index = 0; index < code.graph.size; ++index) {
      if (slots_[index].placed || slots_[index].bytes == 0) continue;
      if (largest < 0 || slots_[index].bytes > slots_[largest].bytes) largest = index;
    }
    return largest;
  }

  /// Returns the offset of the slot's end.
  index_t place(const program& code, int index, int& lowest) {
    slot& own = slots_[index];
    const buffer_plan& life = code.buffers[index];
    own.offset = scratch_bytes_;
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
  index_t scratch_bytes_ = 0;
  aligned_buffer memory_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
