#pragma once

#include <string>
#include <type_traits>

#include "loomtile/cpu/candidates.hpp"
#include "loomtile/cpu/contraction/kernel.hpp"
#include "loomtile/cpu/describe.hpp"
#include "loomtile/cpu/direct/kernel.hpp"
#include "loomtile/cpu/formula/kernel.hpp"
#include "loomtile/cpu/fusion.hpp"
#include "loomtile/cpu/lean/kernel.hpp"
#include "loomtile/cpu/map/kernel.hpp"
#include "loomtile/cpu/reduction/kernel.hpp"
#include "loomtile/cpu/rows/kernel.hpp"
#include "loomtile/cpu/scan/kernel.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/cpu/variations.hpp"
#include "loomtile/cpu/window/kernel.hpp"
#include "loomtile/cpu/winograd/fallback.hpp"
#include "loomtile/cpu/winograd/kernel.hpp"
#include "loomtile/cpu/winograd/subimages.hpp"
#include "loomtile/cpu/winograd_1d/kernel.hpp"
#include "loomtile/reference/generic_kernel.hpp"
#include "loomtile/reference/line_kernel.hpp"

#if defined(LOOMTILE_LINKS_LIBRARY) || defined(LOOMTILE_BUILDS_LIBRARY)
#include "loomtile/cpu/common_kernels.hpp"
#endif

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// A kernel that is a driver and a constant description of the step.
template <class Parts>
struct driven_kernel : kernel_base {
  using driver = typename Parts::driver;
  static constexpr float padding = Parts::config.padding;

  static index_t packed_bytes(const step_call& call) {
    return driver::packed_bytes(Parts::config, call);
  }
  static void pack(const step_call& call, std::byte* packed) {
    driver::pack(Parts::config, call, packed);
  }
  static index_t scratch_bytes(const step_call& call) {
    return driver::scratch_bytes(Parts::config, call);
  }
  static void run(const step_call& call) { driver::run(Parts::config, call); }
};

template <processor Processor>
struct cpu_target : target_base {
  static constexpr std::string_view name = "cpu";
  static constexpr std::string_view processor_name =
      Processor.uses_arrays ? "arrays" : instruction_set;
  static constexpr bool fuses = true;
  static constexpr bool loads_literals = true;
  static constexpr bool takes_borders = true;
  static constexpr index_t band_bytes = Processor.l2_bytes / 2;

  using choice = cpu_choice;

  static constexpr cpu_candidate_list candidates_for(const step_problem& step) {
    cpu_candidate_list candidates = cpu_candidates(step, Processor);
    for (cpu_candidate& each : candidates.list) each.choice.border = step.border;
    return candidates;
  }
  static constexpr stored_because obstacle_to_fusing(const pool_fusion& pool) {
    return obstacle_to_register_pool(pool);
  }
  static constexpr index_t weight_bytes(planned_step<cpu_choice> step) {
    return packed_weight_bytes(step);
  }
  static constexpr stored_because obstacle_to_chaining(const chain_fusion<cpu_choice>& chain) {
    return obstacle_to_bands(chain, Processor, band_bytes);
  }

  static constexpr bool can_accompany(planned_step<cpu_choice> step,
                                      planned_step<cpu_choice> leader, bool has_same_input) {
    return can_share_window_loop(step, leader, has_same_input);
  }
  static constexpr bool can_join_row_chain(planned_step<cpu_choice> step) {
    return suits_row_chain(step);
  }

  static constexpr variation_list variations_for(planned_step<cpu_choice> step) {
    return cpu_variations(step.problem, step.choice, Processor);
  }
  static constexpr variation_list band_variations(index_t rows, bool contracts) {
    return cpu_band_variations(rows, contracts);
  }

  template <class Step, cpu_choice Choice, class Place>
  static auto kernel_for() {
    using V = vector_for<Processor, Choice.lanes>;
    static_assert(!Choice.border.is_given || Choice.core != core_kind::generic,
                  "see plan/borders.hpp");
    if constexpr (is_cell_step<Step>) {
      return std::type_identity<cell_kernel<Step, vector_for<Processor>, Processor.registers>>{};
    } else if constexpr (is_line_step<Step>) {
      return std::type_identity<line_kernel<Step, true>>{};
    } else if constexpr (Choice.is_own) {
      return std::type_identity<own_cpu_kernel<Step>>{};
    } else if constexpr (Choice.is_lean() && !Place::shares_loops) {
      using narrowest = vector_for<Processor, lean_lanes(Choice.lean.outputs, Processor)>;
      return std::type_identity<lean_kernel<Step, narrowest, Choice>>{};
    } else if constexpr (Choice.lanes == 0 && has_users_core<Step>) {
      return std::type_identity<dense_rows_kernel<Step>>{};
    } else if constexpr (Choice.lanes == 0) {
      return std::type_identity<generic_kernel<Step>>{};
    } else if constexpr (is_formula_step<Step>) {
      return std::type_identity<formula_kernel<Step, V, Choice, Processor.l1_bytes>>{};
    } else if constexpr (Choice.contracts) {
      return std::type_identity<contraction_kernel<Step, Processor, Choice>>{};
    } else if constexpr (Choice.core == core_kind::generic && Place::shares_loops) {
      return row_chain_kernel_for<Step, V, Choice, Processor.l1_bytes>(Place{});
    } else if constexpr (Choice.reduces) {
      return std::type_identity<reduction_kernel<Step, V, typename Place::producer>>{};
    } else if constexpr (Choice.core == core_kind::generic) {
      return map_kernel_for<Step, V, Choice.map, typename Place::producer>();
    } else if constexpr (Choice.core == core_kind::window) {
      return window_kernel_for<Step, Processor, Choice>(Place{});
    } else if constexpr (Choice.is_winograd_1d()) {
      return std::type_identity<driven_kernel<signal_parts<Step, Processor, Choice>>>{};
    } else if constexpr (Choice.falls_back) {
      using parts = winograd_parts<Step, Processor, Choice>;
      using direct = driven_kernel<direct_parts<Step, Processor, fallback_for(Choice)>>;
      return std::type_identity<winograd_or_direct<driven_kernel<parts>, direct, parts::config>>{};
    } else if constexpr (Choice.core == core_kind::winograd && Choice.by_subimages) {
      using parts = winograd_parts<Step, Processor, Choice>;
      return std::type_identity<
          subimage_by_subimage<driven_kernel<parts>, parts::config, typename Step::core::op>>{};
    } else if constexpr (Choice.core == core_kind::winograd) {
      return std::type_identity<driven_kernel<winograd_parts<Step, Processor, Choice>>>{};
    } else {
      return std::type_identity<driven_kernel<direct_parts<Step, Processor, Choice>>>{};
    }
  }

  template <class Step, cpu_choice Choice, class Place>
  using kernel = typename decltype(kernel_for<Step, Choice, Place>())::type;

  static std::string describe() {
    return join({"the CPU: ", Processor.uses_arrays ? "plain arrays" : instruction_set, ", ",
                 Processor.registers, " registers of ", Processor.lanes, " lanes, caches of ",
                 Processor.l1_bytes >> 10, ", ", Processor.l2_bytes >> 10, " and ",
                 Processor.l3_bytes >> 10, " kB"});
  }

  static std::string describe_loops(const step_problem& step, const cpu_choice& chosen,
                                    step_place /*place*/) {
    if (chosen.is_lean()) return describe_lean_loops(step, chosen);
    if (step.is_formula && chosen.lanes > 0) return describe_formula_loops(step, chosen);
    if (chosen.map != map_kind::none) return describe_copy_loops(step, chosen);
    if (chosen.contracts) return describe_contraction_loops(chosen);
    if (chosen.reduces) return describe_reduction_loops(step, chosen);
    if (chosen.core == core_kind::generic) return describe_generic_loops(step, chosen);
    if (chosen.core == core_kind::window) return describe_window_loops(step, chosen);
    if (chosen.is_winograd_1d()) return describe_winograd_1d_loops(step, chosen);
    if (chosen.core == core_kind::winograd) return describe_winograd_loops(step, chosen);
    return describe_direct_loops(step, chosen);
  }
};

LOOMTILE_SHARED_TEMPLATE(struct plan_printer<cpu_target<native_processor>>);

template <index_t L1Bytes, index_t L2Bytes, index_t L3Bytes>
constexpr processor native_with_caches() {
  static_assert(L1Bytes >= 1024 && L2Bytes >= L1Bytes && L3Bytes >= 0,
                "loomtile: cpu_with_caches takes sizes in bytes, the first level's first: "
                "cpu_with_caches<48 * 1024, 2048 * 1024>");
  processor cpu = native_processor;
  cpu.l1_bytes = max_of(L1Bytes, 1024);
  cpu.l2_bytes = max_of(L2Bytes, cpu.l1_bytes);
  cpu.l3_bytes = L3Bytes;
  return cpu;
}

}  // namespace detail

/// Where a computation runs: the second argument of `compile`.
namespace target {

/// SIMD kernels for the instruction set that the file is compiled for, planned for the caches that
/// are usual in its `-march`.
constexpr detail::cpu_target<detail::native_processor> cpu{};

/// As `target::cpu`, for these bytes of one processor core's first- and second-level data caches,
/// and of its share of the third.
template <index_t L1Bytes, index_t L2Bytes, index_t L3Bytes = detail::native_processor.l3_bytes>
static constexpr detail::cpu_target<detail::native_with_caches<L1Bytes, L2Bytes, L3Bytes>()>
    cpu_with_caches{};

}  // namespace target
}  // namespace loomtile::inline LOOMTILE_ISA
