// The two ends of a reduction: its operand, perhaps from a prologue, and its output, perhaps
// through an epilogue. Both are maps between a tensor and a buffer, so they have no loops of their
// own.
#pragma once

#include <cstddef>

#include "loomtile/cpu/map/matrix_writer.hpp"
#include "loomtile/cpu/reduction/block.hpp"
#include "loomtile/cpu/reduction/nest.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether one step along `outer` goes as far as `count` along `inner`, in the tensors from `first`
/// to before `end`.
inline bool axes_continue(const map_operands& tensors, int first, int end, int outer, int inner,
                          index_t count) {
  for (int place = first; place < end; ++place) {
    if (tensors.strides[place][outer] != tensors.strides[place][inner] * count) return false;
  }
  return true;
}

/// Some of a reduction's three inner loops, at one turn of the others.
struct reduction_piece {
  const position& origin;
  interval groups, rows, columns;
};

class reduction_reader {
 public:
  /// `buffer` has room for a block.
  reduction_reader(const map_program& program, const step_call& call, std::byte* buffer)
      : tensors_(program), loops_(tensors_) {
    tensors_.data[0] = buffer;
    for (index_t& stride : tensors_.strides[0]) stride = 0;
    tensors_.bind_sources(call, has_prologue());
    index_t most = 0;
    for (int place = 1; has_prologue() && place < program.count; ++place) {
      const index_t count = element_count(call.producer->epilogue_operand(place - 1).shape);
      if (count > most) most = count, largest_ = place;
    }
  }

  /// Those of the operand, or of the largest tensor that the prologue reads.
  const index_t* strides() const { return tensors_.strides[largest_]; }

  bool continues(const reduction_loop& outer, const reduction_loop& inner) const {
    return axes_continue(tensors_, 1, tensors_.program.count, outer.axis, inner.axis, inner.count);
  }

  /// Whether blocks can be read where they lie, and so may be of any size.
  bool reads_in_place(const reduction_nest& nest, bool needs_dense_rows) const {
    const index_t columns = nest.columns.count;
    return !has_prologue() && (columns == 1 || strides()[nest.columns.axis] == 1) &&
           (!needs_dense_rows || strides()[nest.rows.axis] == columns);
  }

  reduction_block in_place(const reduction_nest& nest, const reduction_piece& piece) const {
    const index_t length = piece.columns.size();
    const index_t each = piece.rows.size() * length;
    const index_t group_stride = strides()[nest.groups.axis];
    const index_t row_stride = strides()[nest.rows.axis];
    const index_t offset = tensors_.offset(1, piece.origin) + piece.groups.begin * group_stride +
                           piece.rows.begin * row_stride + piece.columns.begin;
    const bool is_dense = (piece.groups.size() == 1 || group_stride == each) &&
                          (piece.rows.size() == 1 || row_stride == length);
    return {.first = tensors_.data[1] + offset * tensors_.program.tensors[1].size,
            .groups = piece.groups.size(),
            .group_stride = group_stride,
            .rows = piece.rows.size(),
            .row_stride = row_stride,
            .length = length,
            .readable = is_dense ? piece.groups.size() * each : 0};
  }

  /// Computes or copies at most `block_elements` into the buffer.
  reduction_block buffered(const reduction_nest& nest, const reduction_piece& piece) {
    const index_t counts[] = {piece.groups.size(), piece.rows.size(), piece.columns.size()};
    const int axes[] = {nest.groups.axis, nest.rows.axis, nest.columns.axis};
    const index_t each = counts[1] * counts[2];
    if (counts[0] != counts_[0] || counts[1] != counts_[1] || counts[2] != counts_[2]) {
      map_turns turns[3];
      for (int i = 0; i < 3; ++i) {
        turns[i] = {counts_[i] = counts[i], i, 1, {}};
        turns[i].source_step[axes[i]] = 1;
        tensors_.strides[0][i] = i == 0 ? each : i == 1 ? counts[2] : 1;
      }
      loops_.prepare(turns, 3);
    }
    position first = piece.origin;
    first[axes[0]] += piece.groups.begin;
    first[axes[1]] += piece.rows.begin;
    first[axes[2]] += piece.columns.begin;
    loops_.run({}, first);
    return {tensors_.data[0], counts[0], each, counts[1], counts[2], counts[2], counts[0] * each};
  }

 private:
  bool has_prologue() const { return tensors_.program.compute != nullptr; }

  map_operands tensors_;
  map_nest loops_;
  int largest_ = 1;
  index_t counts_[3]{};  ///< that `loops_` is prepared for
};

class reduction_writer : matrix_writer {
 public:
  /// The buffer has room for a tile's results.
  using matrix_writer::matrix_writer;

  bool continues(const reduction_loop& outer, const reduction_loop& inner) const {
    return axes_continue(tensors(), 0, tensors().program.first_source, outer.result_axis,
                         inner.result_axis, inner.count);
  }

  /// `finish(to)` gives the results of a tile, in rows that are `pitch` apart.
  void write(const reduction_nest& nest, const position& at, index_t groups, index_t width,
             index_t pitch, auto finish) {
    const output_matrix part{at, nest.groups.result_axis,
                             nest.is_along ? 0 : nest.columns.result_axis, groups, width};
    std::byte* const direct = in_output(part);
    if (direct != nullptr && (groups == 1 || (stride(part.row_axis) == pitch && pitch == width)))
      return finish(direct);
    finish(buffer());
    matrix_writer::write(part, pitch);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
