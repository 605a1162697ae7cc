// The CUDA target, over any `Machine` of simt.hpp.
#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "loomtile/cuda/candidates.hpp"
#include "loomtile/cuda/contraction/attention.hpp"
#include "loomtile/cuda/contraction/kernel.hpp"
#include "loomtile/cuda/convolution/tiled_kernel.hpp"
#include "loomtile/cuda/describe.hpp"
#include "loomtile/cuda/generic_kernel.hpp"
#include "loomtile/cuda/launches.hpp"
#include "loomtile/cuda/line_kernel.hpp"
#include "loomtile/cuda/map/kernel.hpp"
#include "loomtile/cuda/rows/kernel.hpp"
#include "loomtile/cuda/runner.hpp"
#include "loomtile/exec/host_runner.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

namespace gpu {

template <class Machine, class Step>
struct own_kernel : kernel_base {
  static void load() {}
  static void run(const step_call& call) {
    with_views<Step, memory_space::device>(call, [&](auto... views) {
      Step::core::op::run_on_cuda(static_cast<typename Machine::stream_type>(call.queue->stream),
                                  views...);
    });
    Machine::check_launch();
  }
};

/// The kernel of a step that a later step's launch computes.
struct launched_later : kernel_base {
  static void load() {}
  static void run(const step_call& /*call*/) {}
};

/// The kernel that launches these steps, each a `launched_step`.
template <class Machine, class... Steps>
auto kernel_for_launch() {
  constexpr int count = sizeof...(Steps);
  using last = typename type_list<Steps...>::template at<count - 1>;
  using step = typename last::step;
  constexpr kernel_class kind = last::choice.kind;
  if constexpr (kind == kernel_class::convolution) {
    return std::type_identity<tiled_kernel<Machine, last::choice.block, typename Steps::step...>>{};
  } else if constexpr (count > 1 && last::choice.product.value_features > 0) {
    return std::type_identity<attention_kernel<Machine, attention_steps<Steps...>>>{};
  } else if constexpr (count > 1 || kind == kernel_class::rows) {
    return std::type_identity<row_kernel<Machine, row_step<Steps>...>>{};
  } else if constexpr (kind == kernel_class::contraction) {
    return std::type_identity<contraction_kernel<Machine, step, last::choice.product>>{};
  } else if constexpr (kind == kernel_class::map) {
    return std::type_identity<map_kernel<Machine, step>>{};
  } else {
    using wide = std::conditional_t<last::choice.sums_in_double, double, double_float>;
    return std::type_identity<generic_kernel<Machine, step, wide>>{};
  }
}

}  // namespace gpu

template <class Machine>
struct cuda_target : target_base {
  static constexpr std::string_view name = "cuda";
  static constexpr std::string_view processor_name = "cuda";
  static constexpr bool fuses = true;
  static constexpr bool has_device = true;

  using problem = gpu::gpu_problem;
  using choice = gpu::gpu_choice;

  static constexpr problem problem_for(const step_problem& step, const step_site& site,
                                       const problem& producer) {
    return gpu::problem_for(step, site, producer);
  }
  static constexpr gpu::gpu_candidate_list candidates_for(const problem& step) {
    return gpu::candidates_for(step);
  }
  static constexpr stored_because obstacle_to_fusing(const pool_fusion& pool) {
    return gpu::obstacle_to_fusing(pool);
  }
  static constexpr auto form_stages(const auto&... passes) { return gpu::form_launches(passes...); }
  static constexpr variation_list variations_for(planned_step<choice> step) {
    return gpu::variations_for(step.problem, step.choice);
  }

  template <class Step, choice Choice, class... Steps>
  static auto kernel_for(launch_steps<Steps...> /*launch*/) {
    if constexpr (is_line_step<Step>) {
      return std::type_identity<gpu::line_kernel<Machine, Step>>{};
    } else if constexpr (Choice.is_own) {
      return std::type_identity<gpu::own_kernel<Machine, Step>>{};
    } else if constexpr (sizeof...(Steps) > 0) {
      return gpu::kernel_for_launch<Machine, Steps...>();
    } else if constexpr (Choice.kind == gpu::kernel_class::convolution) {
      return std::type_identity<gpu::producer_weights<Machine>>{};
    } else {
      return std::type_identity<gpu::launched_later>{};
    }
  }

  template <class Step, choice Choice, class Place>
  using kernel = typename decltype(kernel_for<Step, Choice>(Place{}))::type;

  static std::string describe() { return "a CUDA GPU"; }
  static std::string describe_loops(const problem& step, const choice& chosen, step_place place) {
    return gpu::describe_loops(step, chosen, place);
  }
};

template <class Machine>
struct runner_of<cuda_target<Machine>> {
  using type = gpu::device_runner<Machine>;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
