// The generic core on the host: plain loops over a step's definition. It runs any step.
#pragma once

#include "loomtile/reference/definition.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Step>
struct generic_kernel : kernel_base {
  [[gnu::flatten]] static void run(const step_call& call) {
    const elements<typename Step::value_type, Step::rank> output(call.output());
    const definition<Step, step_call, host_source> value{call, {}};
    const box wanted = box_of(call);
    for_each_position(wanted.shape, [&](position at) {
      LOOMTILE_UNROLL_AXES
      for (int axis = 0; axis < Step::rank; ++axis) at[axis] += wanted.origin[axis];
      output[at] = value.at(at);
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
