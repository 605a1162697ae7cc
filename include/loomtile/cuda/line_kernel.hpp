// Runs an operator that is defined on lines, with a thread for each line.
#pragma once

#include "loomtile/core/wide.hpp"
#include "loomtile/cuda/simt.hpp"
#include "loomtile/expr/lines.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Machine, class Step>
struct line_kernel : kernel_base {
  static constexpr int threads = 64;
  static constexpr int shared_bytes = 0;
  using op = typename Step::core::op;

  struct arguments {
    tensor_ref output;
    tensor_ref operand;
    index_t count;
  };

  static void load() { Machine::template load_kernel<line_kernel>(); }

  static void run(const step_call& call) {
    const extents& shape = call.output().shape;
    if (element_count(shape) == 0) return;
    const arguments given{call.output(), call.operand(0),
                          element_count(shape) / shape[op::line_axis]};
    Machine::template launch<line_kernel>(min_of(ceil_div(given.count, threads), most_blocks),
                                          call.queue->stream, given);
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* /*shared*/) {
    using results = lines<typename Step::value_type, 1, false, double_float>;
    using operands = lines<const typename Step::core::template element_at<0>, 1>;
    for (index_t line = index_t{Machine::block()} * threads + Machine::thread(); line < given.count;
         line += index_t{Machine::blocks()} * threads) {
      position start;
      index_t rest = line;
      for (int axis = Step::rank - 1; axis >= 0; --axis) {
        if (axis == op::line_axis) continue;
        start[axis] = rest % given.output.shape[axis];
        rest /= given.output.shape[axis];
      }
      op::along_lines(results(given.output, start, op::line_axis, 0),
                      operands(given.operand, start, op::line_axis, 0));
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
