// Runs an operator that is defined on lines, on the host.
#pragma once

#include <cstdlib>

#include "loomtile/expr/lines.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// With `TakesMany`, it takes several lines at once where the operator gains by that.
template <class Step, bool TakesMany>
class line_kernel : public kernel_base {
 public:
  static void run(const step_call& call) {
    const tensor_ref& output = call.output();
    if (element_count(output.shape) == 0) return;
    const int across = nearest_other_axis(output);
    extents starts = output.shape;
    starts[op::line_axis] = 1;
    const index_t count = std::exchange(starts[across], 1);
    const bool are_adjacent = output.strides[across] == 1 && call.operand(0).strides[across] == 1;
    for_each_position(starts, [&](position at) {
      if constexpr (TakesMany && op::strided_lanes > 1) {
        if (are_adjacent) take<adjacent_lanes, true>(call, at, across, count);
        take<op::strided_lanes, false>(call, at, across, count);
      }
      take<1, false>(call, at, across, count);
    });
  }

 private:
  using op = typename Step::core::op;
  static constexpr int adjacent_lanes = 64;

  /// The lines' own axis, if there is only one line.
  static int nearest_other_axis(const tensor_ref& tensor) {
    int nearest = op::line_axis;
    for (int axis = 0; axis < Step::rank; ++axis) {
      if (axis == op::line_axis || tensor.shape[axis] == 1) continue;
      if (nearest == op::line_axis ||
          std::abs(tensor.strides[axis]) < std::abs(tensor.strides[nearest]))
        nearest = axis;
    }
    return nearest;
  }

  /// Moves `at` on along `across`, as far as whole sets of lines fit in `count`.
  template <int Lanes, bool AreAdjacent>
  static void take(const step_call& call, position& at, int across, index_t count) {
    using results = lines<typename Step::value_type, Lanes, AreAdjacent>;
    using operands = lines<const typename Step::core::template element_at<0>, Lanes, AreAdjacent>;
    for (; at[across] + Lanes <= count; at[across] += Lanes) {
      op::along_lines(results(call.output(), at, op::line_axis, across),
                      operands(call.operand(0), at, op::line_axis, across));
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
