// Takes a core's values from a buffer in the cache, through the epilogue, to the output. That is a
// map, so the output and the epilogue's operands may have any types and strides.
#pragma once

#include <cstddef>

#include "loomtile/cpu/map/nest.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Rows of adjacent values, which lie along two axes of the output.
struct output_matrix {
  position origin;
  int row_axis, column_axis;
  index_t rows, columns;
};

class matrix_writer {
 public:
  /// The program's one source is `buffer`.
  matrix_writer(const map_program& program, const step_call& call, std::byte* buffer)
      : tensors_(program), loops_(tensors_) {
    tensors_.bind_step(call);
    tensors_.data[program.first_source] = buffer;
    for (index_t& stride : tensors_.strides[program.first_source]) stride = 0;
  }

  const map_operands& tensors() const { return tensors_; }
  std::byte* buffer() const { return tensors_.data[tensors_.program.first_source]; }

  /// Where a core may store the values itself, or null if they must go through the buffer.
  std::byte* in_output(const output_matrix& part) const {
    const map_program& program = tensors_.program;
    if (program.compute != nullptr || (part.columns > 1 && stride(part.column_axis) != 1))
      return nullptr;
    return tensors_.data[0] + tensors_.offset(0, part.origin) * program.tensors[0].size;
  }
  index_t stride(int axis) const { return tensors_.strides[0][axis]; }

  /// The buffer's rows are `pitch` apart, and the first `skipped` are not written. All calls must
  /// have the same axes.
  void write(const output_matrix& part, index_t pitch, index_t skipped = 0) {
    index_t* const strides = tensors_.strides[tensors_.program.first_source];
    if (part.rows != rows_ || part.columns != columns_ || pitch != strides[0]) {
      strides[0] = pitch;
      strides[1] = 1;
      const map_turns turns[] = {{rows_ = part.rows, part.row_axis, 1, {{1}}},
                                 {columns_ = part.columns, part.column_axis, 1, {{0, 1}}}};
      loops_.prepare(turns, 2);
    }
    loops_.run(part.origin, {{skipped}});
  }

 private:
  map_operands tensors_;
  map_nest loops_;
  index_t rows_ = 0, columns_ = 0;  ///< of the matrix that `loops_` is prepared for
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
