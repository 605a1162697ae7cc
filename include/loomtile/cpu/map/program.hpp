// What the drivers of the map class know of a step: its tensors, and the loop that computes it.
#pragma once

#include <cstddef>

#include "loomtile/cpu/simd/pick_matrix.hpp"
#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The output, the epilogue's operands, and a prologue's.
inline constexpr int max_map_tensors = 1 + 2 * max_epilogue_operands;

/// A tensor as the loop reads or writes it.
struct map_cursor {
  std::byte* first;
  index_t row_stride;  ///< in elements
  bool is_uniform;     ///< a row is one element, repeated; otherwise its elements are adjacent
};

/// Computes `rows` rows, each at least one vector long.
using map_function = void (*)(const map_cursor* tensors, index_t rows, index_t length);

struct map_tensor {
  int axes[max_rank];  ///< for each axis of the step, the tensor's own that moves with it, or -1
  index_t size;        ///< of an element
  matrix_copy copy;    ///< null for a number
  matrix_pick pick;    ///< null unless a table may index it
};

/// Its tensors are the output, the epilogue's operands, and then the *sources*. Those give the
/// value that enters the epilogue: they are the core's operand, or else the prologue's operands.
/// A source is indexed as the core's operand is, and any other tensor as the output.
struct map_program {
  const map_tensor* tensors;
  int count;
  int first_source;
  int lanes;
  map_function compute;  ///< null if the one source is only copied to the output
};

/// Where a program's tensors lie in one run.
struct map_operands {
  /// Binds the output and the epilogue's operands.
  LOOMTILE_COMPACT void bind_step(const step_call& call) {
    bind(0, call.output());
    for (int place = 1; place < program.first_source; ++place)
      bind(place, call.epilogue_operand(place - 1));
  }

  /// Binds the sources of the core's operand 0.
  LOOMTILE_COMPACT void bind_sources(const step_call& call, bool has_prologue) {
    for (int place = program.first_source; place < program.count; ++place) {
      bind(place, has_prologue ? call.producer->epilogue_operand(place - program.first_source)
                               : call.operand(0));
    }
  }

  LOOMTILE_NOINLINE void bind(int place, const tensor_ref& tensor) {
    data[place] = static_cast<std::byte*>(tensor.data);
    for (int axis = 0; axis < max_rank; ++axis) {
      const int own = program.tensors[place].axes[axis];
      strides[place][axis] = own < 0 || own >= tensor.shape.rank() ? 0 : tensor.strides[own];
    }
  }

  /// In elements.
  index_t offset(int place, const position& at) const {
    index_t sum = 0;
    LOOMTILE_UNROLL_AXES
    for (int axis = 0; axis < max_rank; ++axis) sum += at[axis] * strides[place][axis];
    return sum;
  }

  explicit map_operands(const map_program& own) : program(own) {}

  const map_program& program;
  std::byte* data[max_map_tensors];
  index_t strides[max_map_tensors][max_rank];  ///< by the axes that index the tensor
};

constexpr index_t magnitude_of(index_t stride) { return stride < 0 ? -stride : stride; }

}  // namespace loomtile::inline LOOMTILE_ISA::detail
