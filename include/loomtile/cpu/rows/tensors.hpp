// The tensors that the passes of a row chain read and write, and where a block's rows lie in each.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/rows/pass.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The most rows in a block.
inline constexpr index_t most_rows_at_once = 128;
/// The rows that are transposed together, to use whole cache lines.
inline constexpr index_t transposed_rows = 16;

/// A tensor as some passes see it. One that is *private* to the chain holds only a block's rows.
/// Any other is *staged* through a buffer where a pass cannot take it as it lies.
///
/// As a cursor it gives the current block.
struct row_tensor : pass_cursor {
  /// In bytes.
  index_t offset(const position& at) const {
    index_t sum = 0;
    LOOMTILE_UNROLL_AXES
    for (int axis = 0; axis < max_rank; ++axis) sum += at[axis] * strides[axis];
    return sum * kind->size;
  }

  int node;
  const map_tensor* kind;
  bool is_private;
  std::byte* data;
  index_t strides[max_rank];  ///< by the chain's axes
  index_t row_stride;         ///< the same from one row of a block to the next
  std::byte* buffer;
  const std::byte* held;  ///< where the part in the buffer starts, or null
  index_t held_length;
};

class row_tensors {
 public:
  /// The scratch for one use of a tensor. `pitch` is that of a private one's rows.
  static constexpr index_t bytes_for(const map_tensor& kind, bool is_wide, index_t pitch = 0) {
    return round_up((is_wide ? max_of(block_elements, pitch) : most_rows_at_once) * kind.size,
                    buffer_alignment);
  }

  explicit row_tensors(std::byte* scratch) : free_(scratch) {}

  row_tensor* begin() { return list_; }
  row_tensor* end() { return list_ + count_; }

  /// Room for one value for each row.
  row_tensor& add_private(int node, const map_tensor& kind) {
    row_tensor& added = add(node, kind, true, bytes_for(kind, false));
    added.row_stride = 1;
    return added;
  }

  /// Room for rows that have these strides, and are `pitch` apart.
  row_tensor& add_private(int node, const map_tensor& kind, const position& strides,
                          index_t pitch) {
    row_tensor& added = add(node, kind, true, bytes_for(kind, true, pitch));
    for (int axis = 0; axis < max_rank; ++axis) added.strides[axis] = strides[axis];
    added.row_stride = pitch;
    return added;
  }

  /// Uses that see a node alike share one entry, so that it is staged only once.
  row_tensor& use(int node, const map_tensor& kind, const tensor_ref& whole, bool is_wide) {
    for (row_tensor& each : *this) {
      if (each.node != node) continue;
      bool is_same = true;
      for (int axis = 0; axis < max_rank; ++axis)
        is_same = is_same && each.kind->axes[axis] == kind.axes[axis];
      if (is_same || each.is_private) return each;
    }
    row_tensor& added = add(node, kind, false, bytes_for(kind, is_wide));
    added.data = static_cast<std::byte*>(whole.data);
    for (int axis = 0; axis < max_rank; ++axis) {
      const int own = kind.axes[axis];
      if (own >= 0 && own < whole.shape.rank() && whole.shape[own] != 1)
        added.strides[axis] = whole.strides[own];
    }
    return added;
  }

 private:
  row_tensor& add(int node, const map_tensor& kind, bool is_private, index_t bytes) {
    std::byte* const room = std::exchange(free_, free_ + bytes);
    return list_[count_++] = {{room, 0}, node, &kind, is_private, room, {}, 0, room, nullptr, 0};
  }

  row_tensor list_[max_row_chain_tensors];
  int count_ = 0;
  std::byte* free_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
