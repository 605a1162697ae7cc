// Calls the kernel that an operator brings along.
#pragma once

#include <string_view>
#include <utility>

#include "loomtile/core/view.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr std::string_view has_own_kernel =
    "its operator has a kernel of its own, which takes no directive";

/// The candidate for an operator's own kernel, which takes no directive.
template <class Choice>
constexpr candidate_list<Choice> own_kernel_candidates(const step_problem& problem) {
  for (int i = 1; i < setting_count; ++i) {
    if (problem.demanded.has(static_cast<setting>(i)))
      return candidate_list<Choice>::refuse(
          static_cast<setting>(i),
          {"the operator has a kernel of its own, which takes no directive. Drop it"});
  }
  candidate_list<Choice> candidates;
  candidates.add({});
  candidates.list[0].choice.is_own = true;
  return candidates;
}

/// Whether a step runs by a kernel of its operator's, which `has_one` for the target.
constexpr bool takes_own_kernel(const step_problem& problem, bool has_one) {
  return problem.kernels.by_lines ||
         (has_one && !problem.demanded.is(setting::algorithm, core_kind::generic));
}

template <class T, memory_space Space>
tensor_view<T, Space> typed_view(const tensor_ref& tensor) {
  return {static_cast<T*>(tensor.data), tensor.shape, tensor.strides};
}

template <class Step, memory_space Space, int... Place>
void with_views(const step_call& call, auto use, std::integer_sequence<int, Place...> /*places*/) {
  use(typed_view<typename Step::value_type, Space>(call.output()),
      typed_view<const typename Step::core::template element_at<Place>, Space>(
          call.operand(Place))...);
}

/// Calls `use(result, operands...)` with views in `Space`.
template <class Step, memory_space Space>
void with_views(const step_call& call, auto use) {
  with_views<Step, Space>(call, use, std::make_integer_sequence<int, Step::core::op::arity>{});
}

template <class Step>
struct own_cpu_kernel : kernel_base {
  static void run(const step_call& call) {
    with_views<Step, memory_space::host>(call, &Step::core::op::run_on_cpu);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
