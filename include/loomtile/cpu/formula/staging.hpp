// Copies the box of a tensor that a block of a formula reads, where the compiled loops cannot read
// it in place: the box meets the padding, or the vectors' axis has another stride than 1.
#pragma once

#include <cstddef>
#include <cstdint>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/formula/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An upper bound on the difference between two values of an index, wherever the variables' ranges
/// of these sizes lie.
LOOMTILE_COMPACT constexpr index_t width_of(const formula_view& formula, int index,
                                            const variable_extents& sizes) {
  const formula_node& node = formula[index];
  if (node.variables == 0) return 0;
  if (!node.is_index()) return max_elements;
  if (node.kind == node_kind::variable) return max_of(sizes[static_cast<int>(node.number)] - 1, 0);
  const index_t a = width_of(formula, node.arguments[0], sizes);
  const index_t b = width_of(formula, node.arguments[1], sizes);
  if (node.kind < node_kind::multiply) return a + b;
  const index_t constant =
      formula.argument(index, formula.argument(index, 1).kind == node_kind::constant ? 1 : 0)
          .number;
  if (node.kind == node_kind::multiply) return capped_product(a + b, magnitude_of(constant));
  return node.kind == node_kind::divide ? a / constant + 1 : constant - 1;
}

/// A group of reads in one run.
class group_reader {
 public:
  group_reader(const formula_config& config, int group, const step_call& call)
      : formula_(config.formula),
        group_(config.groups[group]),
        read_(formula_[group_.read]),
        border_(formula_.operands[read_.number].border),
        tensor_(call.operand(static_cast<int>(read_.number))),
        copy_(config.copies[group]),
        size_(size_of(read_.type)),
        along_(group_.adjacent_axis < 0 ? read_.arity - 1 : group_.adjacent_axis),
        pads_in_place_(config.loops.pads_in_place &&
                       (group_.adjacent_axis < 0 || tensor_.shape[along_] >= config.lanes)) {
    for (int axis = 0; axis < read_.arity; ++axis)
      pads_in_place_ =
          pads_in_place_ && max_of(border_.before[axis], border_.after[axis]) < tensor_.shape[axis];
  }

  bool is_padded() const { return border_.is_given; }
  bool pads_in_place() const { return pads_in_place_; }
  bool may_be_staged() const { return copy_ != nullptr; }
  bool is_strided() const {
    return group_.adjacent_axis >= 0 && tensor_.strides[along_] != 1 && tensor_.shape[along_] > 1;
  }
  bool depends_on(int variable) const { return has_bit(read_.variables, variable); }

  /// The room for a copy, for a block with these sizes of the variables.
  LOOMTILE_COMPACT index_t bytes_for(const variable_extents& sizes) const {
    index_t bytes = size_;
    for (int axis = 0; axis < read_.arity; ++axis) {
      const int index = read_.arguments[axis];
      const index_t count =
          !formula_[index].is_index()
              ? length(axis)
              : min_of(width_of(formula_, index, sizes) + group_.spread[axis].size(), length(axis));
      bytes = capped_product(bytes, axis == along_ ? pitch_for(count) : count);
    }
    return round_up(bytes, buffer_alignment);
  }

  /// Where copies go. Without that, only reads in place are possible.
  void use_room(std::byte* room) { room_ = room; }

  void load_constant(const step_call& call) {
    if (border_.constant >= 0)
      copy_({constants_, 0, 1}, {call.operand(border_.constant).data, 0, 0}, 1,
            index_t{sizeof constants_} / size_);
  }

  LOOMTILE_COMPACT void point_in_place(formula_cursor& cursor) const {
    cursor.origin = static_cast<const std::byte*>(tensor_.data);
    cursor.constants = constants_;
    for (int axis = 0; axis < read_.arity; ++axis) {
      cursor.strides[axis] =
          axis == along_ && tensor_.shape[axis] == 1 ? size_ : tensor_.strides[axis] * size_;
      cursor.lengths[axis] = length(axis);
      cursor.first[axis] = border_.before[axis];
      cursor.last[axis] = border_.before[axis] + tensor_.shape[axis] - 1;
      cursor.origin -= border_.before[axis] * cursor.strides[axis];
    }
  }

  /// Makes the cursor serve a block. A copy is kept while blocks need the same one.
  LOOMTILE_COMPACT void point_for(variable_ranges& block, bool in_tiles, formula_cursor& cursor) {
    if (room_ == nullptr) return;
    bool is_inside = true;
    bool is_same = has_copy_;
    for (int axis = 0; axis < read_.arity; ++axis) {
      index_range range{0, length(axis) - 1};
      if (formula_[read_.arguments[axis]].is_index()) {
        const index_range own = range_of(formula_, read_.arguments[axis], block);
        range = {max_of(own.low + group_.spread[axis].low, 0),
                 min_of(own.high + group_.spread[axis].high, range.high)};
      }
      is_inside = is_inside && range.low >= border_.before[axis] &&
                  range.high < border_.before[axis] + tensor_.shape[axis];
      is_same = std::exchange(box_[axis], range) == range && is_same;
    }
    if (is_same) return;
    has_copy_ = (!is_inside && !(in_tiles && pads_in_place_)) || is_strided();
    has_copy_ ? stage(cursor) : point_in_place(cursor);
  }

 private:
  /// Rows of an odd number of cache lines do not compete for the same sets of the cache.
  static index_t pitch_for(index_t count) { return count <= 64 ? count : round_up(count, 16) | 16; }

  index_t length(int axis) const { return tensor_.shape[axis] + border_.added(axis); }

  /// The copy goes by matrices, of the vectors' axis and the one that is nearest in the tensor.
  LOOMTILE_COMPACT void stage(formula_cursor& cursor) {
    across_ = -1;
    index_t stride = pitch_for(box_[along_].size());
    cursor.origin = room_;
    for (int axis = read_.arity - 1; axis >= 0; --axis) {
      strides_[axis] = axis == along_ ? 1 : stride;
      cursor.strides[axis] = strides_[axis] * size_;
      cursor.first[axis] = 0;
      cursor.last[axis] = length(axis) - 1;
      cursor.origin -= box_[axis].low * strides_[axis] * size_;
      if (box_[axis].size() < 1) return;
      if (axis == along_) continue;
      stride *= box_[axis].size();
      if (box_[axis].size() > 1 && (across_ < 0 || magnitude_of(tensor_.strides[axis]) <
                                                       magnitude_of(tensor_.strides[across_])))
        across_ = axis;
    }
    copy_from(0, room_, static_cast<std::byte*>(tensor_.data), {1, 1});
  }

  struct matrix_size {
    index_t rows, columns;
  };

  /// Cuts one axis after another into runs that lie inside the tensor or outside. `from` is null
  /// where the padding's constant stands.
  LOOMTILE_COMPACT void copy_from(int axis, std::byte* to, std::byte* from, matrix_size size) {
    if (axis == read_.arity) {
      const strided_matrix source =
          from == nullptr ? strided_matrix{constants_, 0, 0}
                          : strided_matrix{from, across_ < 0 ? 0 : tensor_.strides[across_],
                                           tensor_.strides[along_]};
      return copy_({to, across_ < 0 ? 0 : strides_[across_], 1}, source, size.rows, size.columns);
    }
    const index_t extent = tensor_.shape[axis];
    const index_t end = box_[axis].high + 1 - border_.before[axis];
    for (index_t index = box_[axis].low - border_.before[axis], count = 0; index < end;
         index += count) {
      const bool is_inside = index >= 0 && index < extent;
      const bool is_constant = !is_inside && border_.kind == border_kind::constant;
      count = (axis != along_ && axis != across_) || (!is_inside && !is_constant)
                  ? 1
                  : min_of(end, index < 0   ? 0
                                : is_inside ? extent
                                            : end) -
                        index;
      if (axis == along_) size.columns = count;
      if (axis == across_) size.rows = count;
      const index_t source =
          is_inside || is_constant ? index : border_source(border_.kind, index, extent);
      copy_from(
          axis + 1, to,
          from == nullptr || is_constant ? nullptr : from + source * tensor_.strides[axis] * size_,
          size);
      to += count * strides_[axis] * size_;
    }
  }

  const formula_view& formula_;
  const read_group& group_;
  const formula_node& read_;
  const operand_border& border_;
  const tensor_ref& tensor_;
  matrix_copy copy_;
  index_t size_;
  int along_;
  bool pads_in_place_;
  int across_ = -1;
  std::byte* room_ = nullptr;
  bool has_copy_ = false;
  alignas(8) std::byte constants_[128]{};
  index_range box_[max_rank];    ///< that the cursor serves, counted from the start of the padding
  index_t strides_[max_rank]{};  ///< of the copy
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
