// Runs an operator that is defined on lines, on the host.
#pragma once

#include <cstdlib>
#include <utility>

#include "loomtile/expr/lines.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The number of the line that starts at `at`, whatever the strides.
inline index_t line_number(const extents& starts, const position& at) {
  index_t number = 0;
  for (int axis = 0; axis < starts.rank(); ++axis) number = number * starts[axis] + at[axis];
  return number;
}

/// With `TakesMany`, it takes several lines at once where the operator gains by that.
template <class Step, bool TakesMany>
class line_kernel : public kernel_base {
  using op = typename Step::core::op;

 public:
  /// The values of a line of features may be too many for the stack.
  static index_t scratch_bytes(const step_call& /*call*/) {
    if constexpr (op::has_features) return op::held * index_t{sizeof(float)};
    return 0;
  }

  static index_t state_bytes([[maybe_unused]] const step_call& call) {
    if constexpr (is_scan<op>) {
      using carried = typename op::template carried<lines<typename Step::value_type, 1>>;
      return element_count(starts_of_lines<op>(call.output().shape)) * op::kept *
             index_t{sizeof(carried)};
    }
    return 0;
  }

  static void run(const step_call& call) {
    if (element_count(call.output().shape) > 0) line_kernel(call).take_all();
  }

 private:
  static constexpr int adjacent_lanes = 64;

  explicit line_kernel(const step_call& call)
      : call_(call), starts_(starts_of_lines<op>(call.output().shape)) {
    for (int place = 0; place < op::lines_read; ++place)
      operands_[place] = broadcast_to_rank(call.operand(place), Step::rank);
    across_ = op::has_features ? Step::rank - 1 : nearest_other_axis(call.output());
  }

  /// The lines' own axis, if there is only one line.
  int nearest_other_axis(const tensor_ref& tensor) const {
    int nearest = op::line_axis;
    for (int axis = 0; axis < Step::rank; ++axis) {
      if (starts_[axis] == 1) continue;
      if (nearest == op::line_axis ||
          std::abs(tensor.strides[axis]) < std::abs(tensor.strides[nearest]))
        nearest = axis;
    }
    return nearest;
  }

  void take_all() const {
    extents outer = starts_;
    outer[across_] = 1;
    for_each_position(outer, [&](position at) {
      constexpr std::make_integer_sequence<int, op::lines_read> places;
      if constexpr (TakesMany && op::strided_lanes > 1) {
        if (are_adjacent()) take<adjacent_lanes, true>(at, places);
        take<op::strided_lanes, false>(at, places);
      }
      take<1, false>(at, places);
    });
  }

  bool are_adjacent() const {
    bool are = call_.output().strides[across_] == 1;
    for (const tensor_ref& operand : operands_) are = are && operand.strides[across_] == 1;
    return are;
  }

  /// Moves `at` on along `across_`, as far as whole sets of lines fit.
  template <int Lanes, bool AreAdjacent, int... Place>
  void take(position& at, std::integer_sequence<int, Place...> /*places*/) const {
    for (; at[across_] + Lanes <= starts_[across_]; at[across_] += Lanes) {
      compute(at,
              lines<typename Step::value_type, Lanes, AreAdjacent>(call_.output(), at,
                                                                   op::line_axis, across_),
              lines<const typename Step::core::template element_at<Place>, Lanes, AreAdjacent>(
                  operands_[Place], at, op::line_axis, across_)...);
    }
  }

  template <class Result>
  LOOMTILE_INLINE void compute([[maybe_unused]] const position& at, Result result,
                               auto... operands) const {
    if constexpr (is_scan<op>) {
      using carried = typename op::template carried<Result>;
      carried on_stack[op::has_features ? 1 : op::held * Result::lanes];
      carried* const values =
          op::has_features ? reinterpret_cast<carried*>(call_.scratch) : on_stack;
      const auto for_each_kept = [&](auto visit) {
        for (position line = at; line[across_] < at[across_] + Result::lanes; ++line[across_]) {
          carried* const kept =
              reinterpret_cast<carried*>(call_.state) + line_number(starts_, line) * op::kept;
          for (int i = 0; i < op::kept; ++i)
            visit(values[i * Result::lanes + line[across_] - at[across_]], kept[i]);
        }
      };
      const lone_thread<host_source> team{};
      op::start(team, values, result, operands...);
      if (call_.resumes) for_each_kept([](carried& value, carried kept) { value = kept; });
      op::along_lines(team, values, result, operands...);
      if (call_.state != nullptr) for_each_kept([](carried value, carried& kept) { kept = value; });
    } else {
      op::along_lines(result, operands...);
    }
  }

  const step_call& call_;
  extents starts_;
  tensor_ref operands_[op::lines_read];
  int across_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
