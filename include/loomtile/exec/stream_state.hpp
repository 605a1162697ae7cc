// What a stream keeps from one block to the next: the rolling buffers of its histories, and the
// states of its scans.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/exec/held_rows.hpp"
#include "loomtile/exec/stage.hpp"
#include "loomtile/exec/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class stream_state {
 public:
  stream_state() = default;
  LOOMTILE_COMPACT stream_state(const program& code, memory_source source)
      : code_(&code), source_(source), scans_(code.step_count) {
    int count = 0;
    for (const streamed_node& own : *code.stream) count += is_kept(own) ? 1 : 0;
    kept_ = table<kept>(count);
    count = 0;
    for (const streamed_node& own : *code.stream) {
      if (is_kept(own)) kept_[count++].what = own;
    }
  }

  /// Makes room for a block with these extents. It keeps all that it holds, even if it throws.
  LOOMTILE_COMPACT void reserve(const tensor_ref* tensors) {
    bool has_room = true;
    for (const kept& own : kept_) has_room = has_room && bytes_needed(own, tensors) <= own.bytes;
    if (!has_room) grow(tensors);
  }

  /// Gives the histories their strides, for blocks with these extents.
  LOOMTILE_COMPACT void fit(tensor_ref* tensors) {
    for (const kept& own : kept_) {
      if (has_begun_ && channels_of(own, tensors) != own.channels)
        fail(
            {"streaming: the extents beside the streamed axis are not those of the blocks before. "
             "Call reset() before they change"});
    }
    reserve(tensors);
    for (kept& own : kept_) {
      if (!has_begun_) lay_out(own, tensors);
      if (own.what.is_scan) {
        scans_[step_of(own)] = memory_.data() + own.offset;
        continue;
      }
      tensor_ref& tensor = tensors[own.what.node];
      own.block = tensor.shape[own.what.axis];
      own.rows.room = rows_wanted(own, tensors);
      const extents shape = tensor.shape;
      tensor.shape[own.what.axis] = own.rows.capacity;
      place_densely(tensor, code_->buffers[own.what.node], memory_.data() + own.offset);
      tensor.shape = shape;
    }
  }

  /// Points each history at the rows of the next block.
  void begin_block(tensor_ref* tensors) {
    if (!has_begun_) write_padding();
    for (kept& own : kept_) {
      if (own.what.is_scan) continue;
      std::byte* const memory = memory_.data() + own.offset;
      const index_t first = own.rows.held.begin;
      own.rows.advance_to(memory, {first, first + own.block});
      tensors[own.what.node].data = memory + own.rows.offset_of(0, first);
    }
  }

  /// Lets go of the rows that the next block will not need.
  void end_block() {
    for (kept& own : kept_) {
      const index_t end = own.rows.held.begin + own.block;
      own.rows.held = {end - own.what.lead, end};
    }
    has_begun_ = true;
  }

  void reset() { has_begun_ = false; }
  kept_scans scans() const { return {scans_.data(), has_begun_}; }
  index_t bytes() const { return memory_.size(); }

 private:
  /// A scan's state counts as one row, which never moves.
  struct kept {
    streamed_node what;
    extents channels;  ///< all but the streamed one, which is 1
    held_rows rows;
    index_t block = 0;  ///< the rows that a run needs
    index_t offset = 0;
    index_t bytes = 0;
  };

  /// `simplify` may have dropped a node.
  bool is_kept(const streamed_node& own) const {
    return (own.is_scan || own.length > 0) && own.node < code_->graph.size;
  }

  int step_of(const kept& scan) const {
    int step = 0;
    while (code_->links[step].core != scan.what.node) ++step;
    return step;
  }

  static extents channels_of(const kept& own, const tensor_ref* tensors) {
    extents shape = tensors[own.what.node].shape;
    shape[own.what.axis] = 1;
    return shape;
  }

  /// With as many spare rows as a history has, it moves at most one row for each that it takes.
  static index_t rows_wanted(const kept& own, const tensor_ref* tensors) {
    constexpr index_t least_spare = 32;
    return own.what.is_scan
               ? 1
               : tensors[own.what.node].shape[own.what.axis] + own.what.lead + least_spare;
  }

  /// The axes outside the streamed one, in the planned layout, are the items.
  LOOMTILE_COMPACT held_rows rows_for(const kept& own, const tensor_ref* tensors) const {
    held_rows rows;
    if (own.what.is_scan) {
      const int step = step_of(own);
      rows.items = 1;
      rows.row_bytes = code_->kernels[step]->state_bytes({tensors, &code_->links[step]});
      return rows;
    }
    const buffer_plan& buffer = code_->buffers[own.what.node];
    tensor_ref row{nullptr, channels_of(own, tensors), {}};
    place_densely(row, buffer, nullptr);
    rows.row_bytes = row.strides[own.what.axis] * size_of(buffer.stored_as);
    if (element_count(row.shape) > 0)
      rows.items = element_count(row.shape) / row.strides[own.what.axis];
    return rows;
  }

  LOOMTILE_COMPACT index_t bytes_needed(const kept& own, const tensor_ref* tensors) const {
    const held_rows rows = rows_for(own, tensors);
    const index_t in_use = has_begun_ ? own.rows.items * own.rows.row_bytes : 0;
    return capped_product(max_of(rows.items * rows.row_bytes, in_use), rows_wanted(own, tensors));
  }

  static index_t capacity_of(const kept& own) {
    return own.bytes / max_of(own.rows.items * own.rows.row_bytes, 1);
  }

  void lay_out(kept& own, const tensor_ref* tensors) const {
    own.channels = channels_of(own, tensors);
    own.rows = rows_for(own, tensors);
    own.rows.capacity = capacity_of(own);
  }

  LOOMTILE_COMPACT void grow(const tensor_ref* tensors) {
    index_t total = 0;
    for (const kept& own : kept_) {
      total += round_up(max_of(own.bytes, bytes_needed(own, tensors)), buffer_alignment);
      if (total > max_elements) fail({"the state of the stream would be over 2^48 bytes"});
    }
    const aligned_buffer old = std::exchange(memory_, aligned_buffer(total, source_));
    total = 0;
    for (kept& own : kept_) {
      const kept before = own;
      own.bytes = round_up(max_of(own.bytes, bytes_needed(own, tensors)), buffer_alignment);
      own.offset = std::exchange(total, total + own.bytes);
      own.rows.capacity = capacity_of(own);
      const index_t first = own.rows.front = own.rows.held.begin;
      const index_t bytes = (own.what.is_scan ? 1 : own.rows.held.size()) * own.rows.row_bytes;
      for (index_t item = 0; has_begun_ && bytes > 0 && item < own.rows.items; ++item) {
        std::memcpy(memory_.data() + own.offset + own.rows.offset_of(item, first),
                    old.data() + before.offset + before.rows.offset_of(item, first),
                    static_cast<std::size_t>(bytes));
      }
    }
  }

  /// A stream starts as if all that came before it were padding.
  LOOMTILE_COMPACT void write_padding() {
    for (kept& own : kept_) {
      own.rows.front = 0;
      own.rows.held = {0, own.what.length};
      const auto size = static_cast<std::size_t>(size_of(code_->buffers[own.what.node].stored_as));
      const auto bytes = static_cast<std::size_t>(own.what.length * own.rows.row_bytes);
      for (index_t item = 0; bytes > 0 && item < own.rows.items; ++item) {
        std::byte* const first = memory_.data() + own.offset + own.rows.offset_of(item, 0);
        std::memset(first, 0, bytes);
        for (std::size_t at = 0; own.what.padding != nullptr && at < bytes; at += size)
          std::memcpy(first + at, own.what.padding, size);
      }
    }
  }

  const program* code_ = nullptr;
  memory_source source_;
  table<kept> kept_;
  table<std::byte*> scans_;  ///< by step; valid after `fit`
  aligned_buffer memory_;
  bool has_begun_ = false;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
