// The part of a tensor that the steps of a stage are working on.
#pragma once

#include <cstring>

#include "loomtile/core/memory.hpp"
#include "loomtile/exec/held_rows.hpp"
#include "loomtile/plan/reads.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Holds some items, rows and columns of a tensor, and all of its other axes. As a stage moves down
/// the image, rows that are still needed move to the front.
///
/// It may hold the padding of its readers' windows too, stored like any other element. The first
/// row or column that it holds may then be negative.
class rolling_buffer {
 public:
  rolling_buffer() = default;

  /// `tiled` says which axes are the items, rows and columns.
  rolling_buffer(const extents& shape, const image_axes& tiled, dtype element, bool channels_last)
      : shape_(&shape), tiled_(tiled), size_(size_of(element)), channels_last_(channels_last) {}

  /// Makes it hold this padding, for floats. Returns false if it holds another.
  bool pad_with(float value) {
    if (!pads_) padding_ = value;
    pads_ = true;
    return with_bits_of<std::uint32_t>(padding_) == with_bits_of<std::uint32_t>(value);
  }

  /// For a value that stays in registers.
  void hold_nothing() { size_ = 0, tiled_ = {{-1, -1, -1, -1}}; }

  /// Lays it out for this many items, rows and columns, and returns its bytes. Items and rows are
  /// outermost, and the other axes keep the order of the tensor's layout.
  LOOMTILE_SHARED_COMPACT index_t lay_out(const index_t (&capacity)[tiled_count]) {
    const int rank = shape_->rank();
    strides_ = strides::zeros(rank);
    if (size_ == 0) return 0;
    index_t row = 1;
    lines_ = 1;
    pixel_ = line_ = 0;
    for (int place = rank - 1; place >= 0; --place) {
      const int axis = !channels_last_ || place == 0 ? place : place % 3 + 1;
      if (axis == tiled_[dim::n] || axis == tiled_[dim::h]) continue;
      strides_[axis] = row;
      if (axis == tiled_[dim::w]) {
        pixel_ = strides_[axis] = row = channels_last_ ? pixel_pitch(row, size_) : row;
        row = line_ = line_pitch(capped_product(row, capacity[loop_w]));
      } else {
        row = capped_product(row, (*shape_)[axis]);
        if (line_ > 0) lines_ = capped_product(lines_, (*shape_)[axis]);
      }
    }
    // Short rows, such as a softmax's, stay dense, so that kernels can take several in a vector.
    const bool is_short = line_ == 0 && row * size_ < 4 * buffer_alignment;
    row_ = is_short ? row : round_up(row, buffer_alignment / size_);
    rows_.room = rows_.capacity = tiled_[dim::h] < 0 ? 1 : capacity[loop_h];
    rows_.items = tiled_[dim::n] < 0 ? 1 : max_of(capacity[loop_n], 1);
    rows_.row_bytes = capped_product(row_, size_);
    const index_t item = capped_product(row_, rows_.capacity);
    if (tiled_[dim::h] >= 0) strides_[tiled_[dim::h]] = row_;
    if (tiled_[dim::n] >= 0) strides_[tiled_[dim::n]] = item;
    return capped_product(item, rows_.items * size_) + buffer_alignment;
  }

  const strides& element_strides() const { return strides_; }
  void place(std::byte* memory) { memory_ = memory; }

  /// Moves on to other columns, and writes their padding in every row.
  void start_strip(interval columns) {
    first_column_ = tiled_[dim::w] < 0 || columns.empty() ? 0 : columns.begin;
    // Column 0 lies where a cache line would start, so that whole vectors are aligned.
    first_ = memory_ + ((first_column_ * pixel_ * size_) & (buffer_alignment - 1));
    if (!pads_ || columns.empty()) return;
    const index_t left = min_of(max_of(-columns.begin, 0), columns.size());
    const index_t right = max_of((*shape_)[tiled_[dim::w]] - columns.begin, 0);
    if (left == 0 && right >= columns.size()) return;
    for (index_t row = 0; row < rows_.items * rows_.capacity; ++row) {
      for (index_t line = 0; line < lines_; ++line) {
        const index_t start = row * row_ + line * line_;
        fill(start, left * pixel_);
        fill(start + right * pixel_, (columns.size() - right) * pixel_);
      }
    }
  }

  void start_items(interval items) {
    first_item_ = tiled_[dim::n] < 0 || items.empty() ? 0 : items.begin;
    rows_.held = {};
    rows_.front = 0;
  }

  /// Moves on to the rows `needed`, and keeps those of them that it holds already.
  void advance_to(interval needed) {
    if (tiled_[dim::h] < 0) return;
    const index_t fresh = rows_.advance_to(first_, needed);
    for (index_t row = fresh; pads_ && row < rows_.held.end; ++row) {
      if (row >= 0 && row < (*shape_)[tiled_[dim::h]]) continue;
      for (index_t item = 0; item < rows_.items; ++item)
        fill(rows_.offset_of(item, row) / size_, row_);
    }
  }

  /// Kernels index the buffer as they would the whole tensor, so they are given the address that
  /// its first element would have, even if that is outside the buffer.
  std::uintptr_t origin() const {
    const index_t first_row = rows_.held.empty() ? 0 : rows_.front;
    const index_t offset =
        (first_item_ * rows_.capacity + first_row) * row_ + first_column_ * pixel_;
    return reinterpret_cast<std::uintptr_t>(first_) - static_cast<std::uintptr_t>(offset * size_);
  }

 private:
  /// A long planar line takes an odd number of cache lines, which spreads the channels over all
  /// the cache's sets.
  index_t line_pitch(index_t length) const {
    const index_t per_line = buffer_alignment / size_;
    return pixel_ > 1 || length < 8 * per_line ? length
                                               : (ceil_div(length, per_line) | 1) * per_line;
  }

  void fill(index_t start, index_t count) const {
    if (count <= 0) return;
    float* const to = reinterpret_cast<float*>(first_) + start;
    if (with_bits_of<std::uint32_t>(padding_) == 0) {
      std::memset(to, 0, static_cast<std::size_t>(count) * sizeof(float));
    } else {
      for (index_t i = 0; i < count; ++i) to[i] = padding_;
    }
  }

  const extents* shape_ = nullptr;
  image_axes tiled_{};
  index_t size_ = 1;  ///< of an element
  bool channels_last_ = false;
  bool pads_ = false;
  float padding_ = 0;

  strides strides_;
  index_t pixel_ = 0;  ///< this and the next two are strides. A *line* is a run of columns.
  index_t line_ = 0;
  index_t row_ = 0;
  index_t lines_ = 0;  ///< in a row
  held_rows rows_;

  std::byte* memory_ = nullptr;
  std::byte* first_ = nullptr;
  index_t first_item_ = 0;
  index_t first_column_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
