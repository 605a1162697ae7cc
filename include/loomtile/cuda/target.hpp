// The CUDA target, over any `Machine` of simt.hpp.
#pragma once

#include <string>
#include <type_traits>

#include "loomtile/cuda/candidates.hpp"
#include "loomtile/cuda/describe.hpp"
#include "loomtile/cuda/generic_kernel.hpp"
#include "loomtile/cuda/line_kernel.hpp"
#include "loomtile/cuda/runner.hpp"
#include "loomtile/cuda/tiled_kernel.hpp"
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

}  // namespace gpu

template <class Machine>
struct cuda_target : target_base {
  static constexpr std::string_view name = "cuda";
  static constexpr std::string_view processor_name = "cuda";
  static constexpr bool fuses = true;
  static constexpr bool has_device = true;
  static constexpr std::string_view passing = "in slices, through shared memory";

  using problem = gpu::gpu_problem;
  using choice = gpu::gpu_choice;

  static constexpr problem problem_for(const step_problem& step, const op_info& core,
                                       const step_problem& producer) {
    return gpu::problem_for(step, core, producer);
  }
  static constexpr gpu::gpu_candidate_list candidates_for(const problem& step) {
    return gpu::candidates_for(step);
  }
  static constexpr stored_because obstacle_to_fusing(const pool_fusion& pool) {
    return gpu::obstacle_to_fusing(pool);
  }
  static constexpr stored_because obstacle_to_chaining(const chain_fusion<choice>& chain) {
    if (!chain.feeds_window) return chain.stored;
    return chain.consumer.choice.block.fuses_producer ? stored_because::it_is_not
                                                      : stored_because::block_takes_no_producer;
  }
  static constexpr variation_list variations_for(planned_step<choice> step) {
    return gpu::variations_for(step.problem, step.choice);
  }

  template <class Step, choice Choice, class Place>
  static auto kernel_for() {
    if constexpr (is_line_step<Step>) {
      return std::type_identity<gpu::line_kernel<Machine, Step>>{};
    } else if constexpr (Choice.is_own) {
      return std::type_identity<gpu::own_kernel<Machine, Step>>{};
    } else if constexpr (Place::feeds) {
      return std::type_identity<gpu::depthwise_weights<Machine, Step>>{};
    } else if constexpr (Choice.core == core_kind::generic) {
      return std::type_identity<gpu::generic_kernel<Machine, Step>>{};
    } else {
      return std::type_identity<
          gpu::tiled_kernel<Machine, Step, Choice.block, typename Place::producer>>{};
    }
  }

  template <class Step, choice Choice, class Place>
  using kernel = typename decltype(kernel_for<Step, Choice, Place>())::type;

  static std::string describe() { return "a CUDA GPU"; }
  static std::string describe_loops(const problem& step, const choice& chosen, bool feeds) {
    return gpu::describe_loops(step, chosen, feeds);
  }
};

template <class Machine>
struct runner_of<cuda_target<Machine>> {
  using type = gpu::device_runner<Machine>;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
