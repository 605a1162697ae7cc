// The generic core on the host: plain loops over a step's definition. It runs any step.
#pragma once

#include "loomtile/reference/definition.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Copies of a step's tensors. No store can change them, so their addresses, extents and strides
/// stay in registers.
template <class Step>
class local_tensors {
 public:
  explicit local_tensors(const step_call& call)
      : loops(loop_extents_of<Step>(call)), output_(call.output()) {
    if constexpr (Step::has_pool) unpooled_ = call.unpooled();
    LOOMTILE_UNROLLED
    for (int place = 0; place < operand_count; ++place) operands_[place] = call.operand(place);
    Step::epilogue_operands::for_each([&](int place, auto /*operand*/) {
      operands_[operand_count + place] = call.epilogue_operand(place);
    });
  }

  const tensor_ref& output() const { return output_; }
  const tensor_ref& operand(int place) const { return operands_[place]; }
  const tensor_ref& epilogue_operand(int place) const { return operands_[operand_count + place]; }
  const extents& unpooled() const { return unpooled_; }

  /// Calls `visit(tensor, axis)` with each tensor's axis that a row of the output most likely runs
  /// along. That is -1 if it has none.
  void for_each_row_axis(auto visit) {
    visit(output_, Step::rank - 1);
    [&]<class Op, class... Operands>(core<Op, Operands...> /*core*/) {
      int place = 0;
      (visit(operands_[place++], Operands::reader::rank - 1), ...);
    }(typename Step::core{});
    Step::epilogue_operands::for_each([&](int place, auto operand) {
      visit(operands_[operand_count + place], operand.own_axis(Step::rank - 1));
    });
  }

  [[no_unique_address]] loop_extents<Step> loops;

 private:
  static constexpr int operand_count = [] {
    if constexpr (Step::has_core) return static_cast<int>(Step::core::places::size());
    return 0;
  }();

  tensor_ref output_;
  tensor_ref operands_[max_of(1, operand_count + Step::epilogue_operands::size)];
  extents unpooled_;
};

template <class Step>
struct generic_kernel : kernel_base {
  [[gnu::flatten]] static void run(const step_call& call) {
    compute(local_tensors<Step>(call), box_of(call));
  }

 protected:
  static void compute(const local_tensors<Step>& tensors, const box& wanted) {
    constexpr int last = static_cast<int>(max_of(0, Step::rank - 1));
    const elements<typename Step::value_type, Step::rank> output(tensors.output());
    const definition<Step, local_tensors<Step>, host_source> value{tensors, {}};
    const index_t begin = wanted.origin[last];
    const index_t end = begin + (Step::rank > 0 ? wanted.shape[last] : 1);
    extents rows = wanted.shape;
    if constexpr (Step::rank > 0) rows[last] = 1;
    for_each_position(rows, [&](const position& row) LOOMTILE_INLINE {
      position at;
      LOOMTILE_UNROLL_AXES
      for (int axis = 0; axis < last; ++axis) at[axis] = wanted.origin[axis] + row[axis];
      LOOMTILE_INDEPENDENT_TURNS
      for (index_t column = begin; column < end; ++column) {
        if constexpr (Step::rank > 0) at[last] = column;
        output[at] = value.at(at);
      }
    });
  }
};

/// Has a second copy of the loops for tensors whose rows are dense, which the compiler may
/// vectorise. It is for users' operators, which have no other kernel.
template <class Step>
struct dense_rows_kernel : generic_kernel<Step> {
  static void run(const step_call& call) {
    bool are_dense = true;
    local_tensors<Step>(call).for_each_row_axis([&](const tensor_ref& tensor, int axis) {
      are_dense &= axis < 0 || tensor.strides[axis] == 1 || tensor.shape[axis] == 1;
    });
    are_dense ? run_dense(call) : generic_kernel<Step>::run(call);
  }

 private:
  LOOMTILE_VECTORISED static void run_dense(const step_call& call) {
    local_tensors<Step> tensors(call);
    // This changes no address, but the compiler then knows the strides.
    tensors.for_each_row_axis([](tensor_ref& tensor, int axis) {
      if (axis >= 0) tensor.strides[axis] = 1;
    });
    generic_kernel<Step>::compute(tensors, box_of(call));
  }
};

template <class Step>
concept has_users_core = !Step::core::op::is_built_in;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
