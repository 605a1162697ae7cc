// The generic core for a reshape that must copy. Its definition divides for each element, and this
// counts along both shapes instead.
#pragma once

#include <utility>

#include "loomtile/cpu/map/common_loops.hpp"
#include "loomtile/cpu/simd/moves.hpp"
#include "loomtile/reference/definition.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Step>
concept copies_in_order = Step::has_core && Step::rank > 0 &&
                          (Step::core::op::name == "reshape" ||
                           Step::core::op::name == "reshape_to" ||
                           Step::core::op::name == "flatten") &&
                          Step::core::op::is_built_in;

/// The same step with no particular operator as its core, so that all reshapes share a kernel.
template <class Step>
using without_extents =
    step<typename Step::value_type, Step::rank,
         core<op_base, core_operand<typename Step::core::template element_at<0>, 0>>,
         typename Step::before, absent, epilogue<>, typename Step::epilogue_operands>;

/// A tensor's elements in order, in runs along its last axis.
class run_walk {
 public:
  explicit run_walk(const tensor_ref& tensor)
      : tensor_(tensor),
        last_(tensor.shape.rank() - 1),
        stride_(last_ < 0 ? 0 : tensor.strides[last_]) {}

  index_t offset() const { return offset_; }
  index_t stride() const { return stride_; }
  index_t left_in_run() const { return last_ < 0 ? 1 : tensor_.shape[last_] - at_[last_]; }

  LOOMTILE_NOINLINE void move_to(index_t place) {
    if (place == place_) return;
    place_ = place;
    offset_ = 0;
    for (int axis = last_; axis >= 0; place /= tensor_.shape[axis--]) {
      at_[axis] = place % tensor_.shape[axis];
      offset_ += at_[axis] * tensor_.strides[axis];
    }
  }

  /// By at most `left_in_run`.
  LOOMTILE_NOINLINE void advance(index_t count) {
    place_ += count;
    for (int axis = last_; axis >= 0; --axis, count = 1) {
      offset_ += count * tensor_.strides[axis];
      if ((at_[axis] += count) < tensor_.shape[axis]) return;
      offset_ -= at_[axis] * tensor_.strides[axis];
      at_[axis] = 0;
    }
  }

 private:
  const tensor_ref& tensor_;
  int last_;
  index_t stride_;
  position at_;
  index_t place_ = 0;
  index_t offset_ = 0;
};

template <class Step, class V>
class reshape_kernel : public kernel_base {
 public:
  static void run(const step_call& call) {
    const box wanted = box_of(call);
    if (element_count(wanted.shape) == 0) return;
    common_loops nest;
    if (!Step::epilogue_operands::are_numbers || !nest.find(call.operand(0), call.output(), wanted))
      return copy_rows(call, wanted);
    const auto* const from = static_cast<const input_type*>(call.operand(0).data);
    auto* const to = static_cast<typename Step::value_type*>(call.output().data);
    if constexpr (only_moves_floats) {
      if (nest.find_transposition(4)) return transpose(nest, from, to);
    }
    const definition<Step, step_call, host_source> value{call, {}};
    const common_loops::loop inner = nest.loops[0];
    nest.for_each_start(1, [&](index_t source, index_t target) {
      for (index_t i = 0; i < inner.count; ++i)
        to[target + i * inner.strides[1]] =
            value.after_core({}, from[source + i * inner.strides[0]]);
    });
  }

 private:
  using input_type = typename Step::core::template element_at<0>;
  static constexpr bool only_moves_floats =
      std::same_as<input_type, float> && std::same_as<typename Step::before, epilogue<>>;

  static void transpose(const common_loops& nest, const float* from, float* to) {
    const common_loops::loop rows = nest.loops[0];
    const common_loops::loop columns = nest.loops[1];
    nest.for_each_start(2, [&](index_t source, index_t target) {
      vector_moves<V>::transpose(to + target, columns.strides[1], from + source, rows.strides[0],
                                 rows.count, columns.count);
    });
  }

  static void copy_rows(const step_call& call, box rows) {
    constexpr int last = Step::rank - 1;
    const elements<typename Step::value_type, Step::rank> output(call.output());
    const definition<Step, step_call, host_source> value{call, {}};
    const auto* const input = static_cast<const input_type*>(call.operand(0).data);
    const index_t output_stride = call.output().strides[last];
    run_walk source(call.operand(0));
    const index_t length = std::exchange(rows.shape[last], 1);

    for_each_position(rows.shape, [&](position at) {
      index_t place = 0;
      for (int axis = 0; axis <= last; ++axis)
        place = place * output.extent(axis) + (at[axis] += rows.origin[axis]);
      source.move_to(place);
      for (index_t left = length; left > 0;) {
        const index_t count = min_of(left, source.left_in_run());
        const index_t input_stride = source.stride();
        const auto* const from = input + source.offset();
        auto* const to = &output[at];
        for (index_t i = 0; i < count; ++i, ++at[last])
          to[i * output_stride] = value.after_core(at, from[i * input_stride]);
        source.advance(count);
        left -= count;
      }
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
