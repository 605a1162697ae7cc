// The memory of a run: the kernels' scratch, and the tensors between kernels. Things that are never
// alive at the same time share bytes.
#pragma once

#include "loomtile/exec/stage.hpp"
#include "loomtile/exec/stage_cut.hpp"
#include "loomtile/exec/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Memory>
class workspace {
 public:
  workspace() = default;
  LOOMTILE_COMPACT workspace(const program& code, memory_source source)
      : slots_(slot_count(code)), first_room_(code.graph.size), source_(source) {}

  /// Gives each intermediate tensor memory for its present extents. Nothing ever gets less room
  /// than it had, so extents no larger than some earlier ones cause no allocation.
  LOOMTILE_COMPACT void fit(const program& code, tensor_ref* tensors) {
    bool has_room = true;
    for (int index = 0; has_room && index < slot_count(code); ++index)
      has_room = slots_[index].room.holds(needed(code, tensors, index));
    if (!has_room) grow(code, tensors, threads_);
    for (int step = 0; step < code.step_count; ++step) cut_of(step).made_for = {};
    if (code.chains != nullptr && code.chains->set_up != nullptr)
      code.chains->set_up(code, tensors, setups_);
    for (int index = 0; index < code.graph.size; ++index) {
      const buffer_plan& buffer = code.buffers[index];
      if (buffer.home != residence::workspace) continue;
      tensor_ref& tensor = tensors[index];
      const extents own = std::exchange(tensor.shape, with_gaps<Memory>(buffer, tensor.shape));
      place_densely(tensor, buffer, memory_.data() + slots_[index].offset);
      tensor.shape = own;
    }
  }

  /// See `chain_driver`.
  const std::byte* setups() const { return setups_.data(); }
  /// These two are for the stage that ends with `step`.
  std::byte* packing_room(int step) const {
    return memory_.data() + slots_[first_room_ + step].offset;
  }
  std::byte* scratch(int step) const {
    if (threads_ > 1) return memory_.data() + memory_.size() - threads_ * scratch_each_;
    return packing_room(step) + slots_[first_room_ + step].room.shared;
  }
  /// Several threads each keep one scratch for the whole run, after all else. If stages and tensors
  /// shared its bytes, a thread would first have to fetch them from another processor core's cache.
  index_t scratch_each() const { return scratch_each_; }
  /// How threads last shared a step. `fit` forgets it.
  stage_cut& cut_of(int step) { return slots_[first_room_ + step].cut; }
  index_t bytes() const { return memory_.size(); }

  /// Grows the scratch for this many threads. The memory moves, so `fit` must be called again.
  LOOMTILE_COMPACT void widen(const program& code, int threads) { grow(code, nullptr, threads); }
  bool serves(int threads) const { return threads <= threads_; }

 private:
  struct need {
    index_t shared = 0;
    index_t each_thread = 0;

    bool holds(const need& other) const {
      return shared >= other.shared && each_thread >= other.each_thread;
    }
  };

  /// The place in the workspace of one tensor, or of one stage's scratch, and the steps during
  /// which it is in use.
  struct slot {
    need room;
    index_t offset = 0;
    index_t bytes = 0;
    int first_step = 0;
    int last_step = 0;
    int next_above = -1;  ///< links the placed slots by offset
    bool placed = false;
    stage_cut cut;
  };

  static int slot_count(const program& code) { return code.graph.size + code.step_count; }

  LOOMTILE_COMPACT static need needed(const program& code, const tensor_ref* tensors, int index) {
    const int step = index - code.graph.size;
    if (tensors == nullptr ||
        (step < 0 ? code.buffers[index].home != residence::workspace : !is_launched(code, step)))
      return {};
    if (step < 0) {
      const buffer_plan& buffer = code.buffers[index];
      return {padded_bytes(buffer, with_gaps<Memory>(buffer, tensors[index].shape)), 0};
    }
    const stage work{code, tensors, step};
    return {work.packing_bytes(), work.scratch_bytes()};
  }

  /// Below this limit, a size can be multiplied by the threads, or added to another, without
  /// overflow.
  LOOMTILE_COMPACT static void require_possible(index_t bytes) {
    if (bytes < 0 || bytes > max_elements) fail({"the workspace would be over 2^48 bytes"});
  }

  /// Makes enough room, or throws and changes nothing. It places the largest slots first, each at
  /// the lowest offset that is free for the whole of its lifetime.
  LOOMTILE_COMPACT void grow(const program& code, const tensor_ref* tensors, int threads) {
    workspace larger(code, source_);
    larger.threads_ = threads;
    for (int index = 0; index < slot_count(code); ++index) {
      const need now = needed(code, tensors, index);
      const int step = index - first_room_;
      slot& own = larger.slots_[index];
      own.room = {max_of(slots_[index].room.shared, now.shared),
                  max_of(slots_[index].room.each_thread, now.each_thread)};
      require_possible(now.shared);
      require_possible(now.each_thread);
      own.bytes = own.room.shared + (threads > 1 ? 0 : own.room.each_thread);
      if (threads > 1) larger.scratch_each_ = max_of(larger.scratch_each_, own.room.each_thread);
      own.first_step = step < 0 ? code.buffers[index].first_step : step;
      own.last_step = step < 0 ? code.buffers[index].last_step : step;
    }
    index_t total = 0;
    int lowest = -1;
    for (int index = larger.largest_unplaced(code); index >= 0;
         index = larger.largest_unplaced(code)) {
      total = max_of(total, larger.place(index, lowest));
      require_possible(total);
    }
    total += larger.scratch_each_ * threads;
    require_possible(total);
    larger.memory_ = Memory::allocate(total, source_);
    larger.setups_ = std::move(setups_);
    *this = std::move(larger);
  }

  LOOMTILE_COMPACT int largest_unplaced(const program& code) const {
    int largest = -1;
    for (int index = 0; index < slot_count(code); ++index) {
      if (slots_[index].placed || slots_[index].bytes == 0) continue;
      if (largest < 0 || slots_[index].bytes > slots_[largest].bytes) largest = index;
    }
    return largest;
  }

  /// Returns the offset of the slot's end.
  LOOMTILE_COMPACT index_t place(int index, int& lowest) {
    slot& own = slots_[index];
    for (int other = lowest; other >= 0; other = slots_[other].next_above) {
      if (slots_[other].offset >= own.offset + own.bytes) break;
      if (slots_[other].first_step <= own.last_step && own.first_step <= slots_[other].last_step) {
        own.offset = max_of(own.offset, slots_[other].offset + slots_[other].bytes);
      }
    }
    int* link = &lowest;
    while (*link >= 0 && slots_[*link].offset < own.offset) link = &slots_[*link].next_above;
    own.next_above = *link;
    own.placed = true;
    *link = index;
    return own.offset + own.bytes;
  }

  table<slot> slots_;  ///< by node, and then by step
  int first_room_ = 0;
  int threads_ = 1;
  index_t scratch_each_ = 0;
  memory_source source_;
  aligned_buffer setups_;  ///< like the tables, it does not come from that source
  typename Memory::buffer memory_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
