// Calls the kernel that an operator brings along.
#pragma once

#include <string_view>
#include <type_traits>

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

/// Calls `use(result, operands...)` with views in `Space`.
template <class Step, memory_space Space>
void with_views(const step_call& call, auto use) {
  const auto view_as = []<class T>(std::type_identity<T> /*element*/, const tensor_ref& tensor) {
    return tensor_view<T, Space>(static_cast<T*>(tensor.data), tensor.shape, tensor.strides);
  };
  [&]<class Op, class... Operands, std::size_t... Place>(core<Op, Operands...>,
                                                         std::index_sequence<Place...>) {
    use(view_as(std::type_identity<typename Step::value_type>{}, call.output()),
        view_as(std::type_identity<typename Operands::reader::value_type>{},
                call.operand(Place))...);
  }(typename Step::core{}, typename Step::core::places{});
}

template <class Step>
struct own_cpu_kernel : kernel_base {
  static void run(const step_call& call) {
    with_views<Step, memory_space::host>(call, &Step::core::op::run_on_cpu);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
