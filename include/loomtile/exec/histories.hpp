// The rolling buffers of a stream's histories.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/exec/held_rows.hpp"
#include "loomtile/exec/host_memory.hpp"
#include "loomtile/exec/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Where a member takes `has_begun`, that says whether they hold the blocks of a signal.
class histories {
 public:
  histories() = default;
  LOOMTILE_COMPACT histories(const program& code, memory_source source)
      : code_(&code), source_(source) {
    int count = 0;
    for (const streamed_node& own : *code.stream) count += own.length > 0 ? 1 : 0;
    all_ = table<history>(count);
    count = 0;
    for (const streamed_node& own : *code.stream) {
      if (own.length > 0) all_[count++].what = own;
    }
  }

  /// Makes room for a block with these extents. It keeps all that it holds, even if it throws.
  LOOMTILE_COMPACT void reserve(const tensor_ref* tensors, bool has_begun) {
    index_t total = 0;
    for (const history& own : all_) {
      total += bytes_for(own, tensors, has_begun);
      if (total > max_elements) fail({"the state of the stream would be over 2^48 bytes"});
    }
    if (total == memory_.size()) return;
    const aligned_buffer old = std::exchange(memory_, aligned_buffer(total, source_));
    total = 0;
    for (history& own : all_) {
      const history before = own;
      own.bytes = bytes_for(own, tensors, has_begun);
      own.offset = std::exchange(total, total + own.bytes);
      own.use_all_bytes();
      const index_t first = own.rows.front = own.rows.held.begin;
      for (index_t item = 0; has_begun && item < own.rows.items; ++item) {
        std::memcpy(memory_.data() + own.offset + own.rows.offset_of(item, first),
                    old.data() + before.offset + before.rows.offset_of(item, first),
                    static_cast<std::size_t>(own.rows.held.size() * own.rows.row_bytes));
      }
    }
  }

  /// Gives their tensors strides, for blocks with extents that were reserved.
  LOOMTILE_COMPACT void fit(tensor_ref* tensors, bool has_begun) {
    for (history& own : all_) {
      if (!has_begun) start(own, tensors);
      tensor_ref& tensor = tensors[own.what.node];
      own.block = tensor.shape[own.what.axis];
      own.rows.room = rows_wanted(own, tensors);
      tensor.strides = laid_out(own, tensors, own.rows.capacity).strides;
    }
  }

  /// Points each tensor at the rows of the next block.
  void begin_block(tensor_ref* tensors) {
    for (history& own : all_) {
      std::byte* const memory = memory_.data() + own.offset;
      const index_t first = own.rows.held.begin;
      own.rows.advance_to(memory, {first, first + own.block});
      tensors[own.what.node].data = memory + own.rows.offset_of(0, first);
    }
  }

  /// Lets go of the rows that the next block will not need.
  void end_block() {
    for (history& own : all_) {
      const index_t end = own.rows.held.begin + own.block;
      own.rows.held = {end - own.what.lead, end};
    }
  }

  index_t bytes() const { return memory_.size(); }

 private:
  struct history {
    void use_all_bytes() { rows.capacity = bytes / max_of(rows.items * rows.row_bytes, 1); }

    streamed_node what;
    held_rows rows;
    index_t block = 0;  ///< the rows that a run needs
    index_t offset = 0;
    index_t bytes = 0;
  };

  /// With as many spare rows as it keeps, a history moves at most one row for each that it takes.
  static index_t rows_wanted(const history& own, const tensor_ref* tensors) {
    constexpr index_t least_spare = 32;
    return tensors[own.what.node].shape[own.what.axis] + own.what.lead + least_spare;
  }

  /// The extents and strides of its memory, which are as they would be in the workspace.
  LOOMTILE_COMPACT tensor_ref laid_out(const history& own, const tensor_ref* tensors,
                                       index_t rows) const {
    const buffer_plan& buffer = code_->buffers[own.what.node];
    tensor_ref memory{nullptr, tensors[own.what.node].shape, {}};
    memory.shape[own.what.axis] = rows;
    if (own.what.axis != 1) memory.shape = with_gaps<host_memory>(buffer, memory.shape);
    place_densely(memory, buffer, nullptr);
    return memory;
  }

  /// The axes outside the streamed one, in the planned layout, are the items.
  LOOMTILE_COMPACT held_rows rows_for(const history& own, const tensor_ref* tensors) const {
    const tensor_ref row = laid_out(own, tensors, 1);
    const index_t stride = row.strides[own.what.axis];
    held_rows rows;
    rows.row_bytes = stride * size_of(code_->buffers[own.what.node].stored_as);
    rows.items = element_count(row.shape) / max_of(stride, 1);
    return rows;
  }

  /// It never shrinks.
  LOOMTILE_COMPACT index_t bytes_for(const history& own, const tensor_ref* tensors,
                                     bool has_begun) const {
    const held_rows rows = rows_for(own, tensors);
    const index_t in_use = has_begun ? own.rows.items * own.rows.row_bytes : 0;
    const index_t needed =
        capped_product(max_of(rows.items * rows.row_bytes, in_use), rows_wanted(own, tensors));
    return max_of(own.bytes, round_up(needed, buffer_alignment));
  }

  /// A signal starts as if all that came before it were padding.
  LOOMTILE_COMPACT void start(history& own, const tensor_ref* tensors) const {
    own.rows = rows_for(own, tensors);
    own.use_all_bytes();
    own.rows.held = {0, own.what.length};
    const graph_node& node = code_->graph[own.what.node];
    const void* const padding =
        node.op->arity > 1 ? tensors[node.operands[1]].data : own.what.padding;
    const auto size = static_cast<std::size_t>(size_of(code_->buffers[own.what.node].stored_as));
    const auto bytes = static_cast<std::size_t>(own.what.length * own.rows.row_bytes);
    for (index_t item = 0; item < own.rows.items; ++item) {
      std::byte* const first = memory_.data() + own.offset + own.rows.offset_of(item, 0);
      std::memset(first, 0, bytes);
      for (std::size_t at = 0; padding != nullptr && at < bytes; at += size)
        std::memcpy(first + at, padding, size);
    }
  }

  const program* code_ = nullptr;
  memory_source source_;
  table<history> all_;
  aligned_buffer memory_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
