// Copies whose pieces would have very short rows, as where pixels lose or gain a channel, or small
// planes are padded. A *record* is the innermost axes of the output: a pixel, a row or a plane.
// Every record is the same rearrangement of its source, so one plan of shuffles serves them all.
#pragma once

#include "loomtile/cpu/map/axis_access.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Which axes of a box of the output make a record. None do if records would not be quicker.
class record_shape {
 public:
  static constexpr index_t max_bytes = 2048;

  record_shape() = default;
  /// With `fills`, the border's constant is copied too.
  LOOMTILE_COMPACT record_shape(const access_map& map, const box& wanted,
                                const map_operands& operands, bool fills)
      : size_(operands.program.tensors[0].size),
        // Planning a lane takes as long as copying a few hundred.
        room_(min_of(max_bytes / size_, element_count(wanted.shape) / 256)) {
    if (operands.program.compute != nullptr || size_ > 4 || room_ * size_ < 64) return;
    bool is_adjacent = true;  // in the source too, so far
    for (index_t length = 1;;) {
      const int axis = axis_with_stride(wanted, operands, length);
      if (axis < 0) {
        exists_ = exists_ || (is_adjacent && length * size_ < short_run);
        break;
      }
      const index_t count = wanted.shape[axis];
      const axis_cuts cuts = cuts_of(map, wanted, axis, length * size_, fills);
      // A long plain axis is better left as the loop over records.
      const bool fits =
          count * length <= (cuts.is_one_loop ? min_of(room_, max_bytes / 2 / size_) : room_);
      const index_t stride = stride_along(map, wanted, operands, axis);
      if (is_adjacent && !(cuts.is_one_loop && stride == length)) {
        is_adjacent = false;
        if (!cuts.is_one_loop) {
          // A short piece takes as long as two vectors of a record.
          exists_ = fits && 128 * cuts.short_pieces >= count * length * size_;
        } else if (length > 1) {
          exists_ = length * size_ < short_run;
        } else {
          const int next = axis_with_stride(wanted, operands, count);
          const bool interleaves = next >= 0 && stride_along(map, wanted, operands, next) == 1;
          exists_ = beats_single_elements(count, stride, interleaves);
        }
      }
      if (!fits) break;
      axes_[count_++] = axis;
      length *= count;
    }
    for (const index_term& term : map)
      exists_ = exists_ && (term.kind != term_kind::resampled || holds(term.axis));
  }

  bool exists() const { return exists_; }

  bool holds(int axis) const {
    bool found = false;
    for (int level = 0; exists_ && level < count_; ++level) found = found || axes_[level] == axis;
    return found;
  }

 protected:
  /// How far `index` along an axis of the output moves the source, in elements.
  LOOMTILE_COMPACT static index_t offset_along(const access_map& map, const map_operands& operands,
                                               int axis, index_t index) {
    position start;
    for (int own = 0; own < max_rank; ++own) start[own] = map.offsets[own];
    for (const index_term& term : map) {
      if (term.kind == term_kind::resampled && term.axis == axis)
        return term.resample(index, map.operand[axis], map.result[axis]).index *
               operands.strides[1][axis];
    }
    return operands.offset(1, axis_access(map, axis).moved(start, index)) -
           operands.offset(1, start);
  }

  index_t size_ = 0;      ///< of an element
  index_t room_ = 0;      ///< the most elements that one plan may have
  int axes_[max_rank]{};  ///< from the innermost
  int count_ = 0;
  bool exists_ = false;

 private:
  /// In bytes. Longer runs of adjacent elements are copied quickly enough one by one.
  static constexpr index_t short_run = 16;

  struct axis_cuts {
    bool is_one_loop = false;
    index_t short_pieces = 0;  ///< of those that are copied
  };

  /// -1 if the output has none.
  LOOMTILE_COMPACT static int axis_with_stride(const box& wanted, const map_operands& operands,
                                               index_t stride) {
    int axis = wanted.shape.rank() - 1;
    while (axis >= 0 && (operands.strides[0][axis] != stride || wanted.shape[axis] == 1)) --axis;
    return axis;
  }

  LOOMTILE_COMPACT static index_t stride_along(const access_map& map, const box& wanted,
                                               const map_operands& operands, int axis) {
    return offset_along(map, operands, axis, wanted.origin[axis] + 1) -
           offset_along(map, operands, axis, wanted.origin[axis]);
  }

  /// Each index along the axis has `bytes`.
  LOOMTILE_COMPACT static axis_cuts cuts_of(const access_map& map, const box& wanted, int axis,
                                            index_t bytes, bool fills) {
    for (const index_term& term : map) {
      if (term.result_axis == axis && term.kind == term_kind::resampled)
        return {false, bytes < short_run ? 1 : 0};
    }
    const axis_access access(map, axis);
    const index_t end = wanted.origin[axis] + wanted.shape[axis];
    axis_cuts cuts;
    for (index_t index = wanted.origin[axis], length = 0; index < end; index += length) {
      map_turns loops[max_map_loops];
      map_turns* last = loops;
      length = access.add_loops(index, end, {}, last);
      const bool leaves = map.border == border_kind::constant && access.is_outside(index);
      cuts.is_one_loop = length == wanted.shape[axis] && last == loops + 1 && !leaves;
      if ((length * bytes < short_run || last > loops + 1) && (fills || !leaves))
        ++cuts.short_pieces;
    }
    return cuts;
  }

  /// For rows of `count` elements that are `stride` apart. The strided copy has loops for long
  /// reversed rows, for up to four channels, and for whole squares.
  bool beats_single_elements(index_t count, index_t stride, bool interleaves) const {
    if (magnitude_of(stride) <= 1) return count * size_ < 2 * short_run;
    const index_t channels =
        interleaves ? min_of(count, magnitude_of(stride)) : magnitude_of(stride);
    return size_ < 4 && channels > 4 && channels < 16 && channels != 8;
  }
};

/// The records that some loops reach, from `at` in the output and from `source` in the source.
struct record_piece {
  const record_shape& shape;
  const access_map& map;
  const box& wanted;
  const map_operands& operands;
  const void* constant;  ///< of the border; null if the operand gives nothing there
  const map_turns* turns;
  int depth;
  const position& at;
  const position& source;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
