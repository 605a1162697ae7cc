// Runs an operator that is defined on lines, with a thread for each line. A line of features has a
// block, whose values are in the scratch.
#pragma once

#include <utility>

#include "loomtile/core/wide.hpp"
#include "loomtile/cuda/simt.hpp"
#include "loomtile/expr/lines.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// See `lone_thread`.
template <class Machine, int Threads>
struct whole_block : lone_thread<device_source> {
  LOOMTILE_DEVICE static int member() { return static_cast<int>(Machine::thread()); }
  LOOMTILE_DEVICE static int size() { return Threads; }
  LOOMTILE_DEVICE static void wait() { Machine::barrier(); }
};

template <class Machine, class Step>
struct line_kernel : kernel_base {
  using op = typename Step::core::op;
  static constexpr int threads = op::has_features ? 128 : 64;
  static constexpr int lines_in_block = op::has_features ? 1 : threads;
  static constexpr int shared_bytes = 0;

  struct arguments {
    tensor_ref output;
    tensor_ref operands[op::lines_read];
    extents starts;
    index_t count;
    float* scratch;
    fault* faults;
  };

  static void load() { Machine::template load_kernel<line_kernel>(); }

  static index_t blocks_for(const step_call& call) {
    const index_t count = element_count(starts_of_lines<op>(call.output().shape));
    return min_of(ceil_div(count, lines_in_block),
                  op::has_features ? 8 * multiprocessors : most_blocks);
  }

  static index_t scratch_bytes([[maybe_unused]] const step_call& call) {
    if constexpr (op::has_features) return blocks_for(call) * op::held * index_t{sizeof(float)};
    return 0;
  }

  static void run(const step_call& call) {
    if (element_count(call.output().shape) == 0) return;
    const extents starts = starts_of_lines<op>(call.output().shape);
    arguments given{call.output(),
                    {},
                    starts,
                    element_count(starts),
                    reinterpret_cast<float*>(call.scratch),
                    call.queue->faults};
    for (int place = 0; place < op::lines_read; ++place)
      given.operands[place] = broadcast_to_rank(call.operand(place), Step::rank);
    Machine::template launch<line_kernel>(blocks_for(call), call.queue->stream, given);
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* /*shared*/) {
    for (index_t line =
             index_t{Machine::block()} * lines_in_block + Machine::thread() % lines_in_block;
         line < given.count; line += index_t{Machine::blocks()} * lines_in_block) {
      position start;
      index_t rest = line;
      for (int axis = Step::rank - 1; axis >= 0; --axis) {
        start[axis] = rest % given.starts[axis];
        rest /= given.starts[axis];
      }
      take(given, start, std::make_integer_sequence<int, op::lines_read>{});
    }
  }

  template <class T>
  using line_of = lines<T, 1, false, double_float>;

  template <int... Place>
  LOOMTILE_DEVICE static void take(const arguments& given, const position& start,
                                   std::integer_sequence<int, Place...> /*places*/) {
    constexpr int across = Step::rank - 1;
    compute(given, line_of<typename Step::value_type>(given.output, start, op::line_axis, across),
            line_of<const typename Step::core::template element_at<Place>>(
                given.operands[Place], start, op::line_axis, across)...);
  }

  template <class Result, class... Operands>
  LOOMTILE_DEVICE static void compute([[maybe_unused]] const arguments& given, Result result,
                                      Operands... operands) {
    if constexpr (!is_scan<op>) {
      op::along_lines(result, operands...);
    } else if constexpr (op::has_features) {
      const whole_block<Machine, threads> team{{{given.faults}}};
      float* const values = given.scratch + index_t{Machine::block()} * op::held;
      op::start(team, values, result, operands...);
      op::along_lines(team, values, result, operands...);
    } else {
      const lone_thread<device_source> team{{given.faults}};
      typename op::template carried<Result> values[op::held];
      op::start(team, values, result, operands...);
      op::along_lines(team, values, result, operands...);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
