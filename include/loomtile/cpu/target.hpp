#pragma once

#include <string>

#include "loomtile/cpu/direct_kernel.hpp"
#include "loomtile/cpu/direct_offers.hpp"
#include "loomtile/cpu/elementwise_kernel.hpp"
#include "loomtile/cpu/simd_vector.hpp"
#include "loomtile/reference/generic_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The generic core with vectors along the planar axis or the channels.
constexpr core_offers offer_elementwise(step_problem problem, const processor& cpu) {
  const settings asked = problem.demanded;
  if (asked.has(setting::vector_axis) && asked[setting::vector_axis] >= problem.rank) {
    return core_offers::refuse(setting::vector_axis,
                               {"the tensor has no such axis. Axes are dim::n, dim::c, dim::h and "
                                "dim::w, from the first"});
  }
  problem.demanded.clear(setting::vector_axis);
  const core_offers plain = offer_generic(problem, "an element-wise kernel");
  if (plain.count == 0) return plain;

  const image_extents shape = typical(problem.output);
  const double size = real(shape.n * shape.c) * real(shape.h * shape.w);
  core_offers offers;
  const auto add = [&](int axis, int unit_axis, index_t row) {
    core_choice choice = plain.list[0].choice;
    choice.vector_axis = axis;
    choice.lanes = cpu.lanes;
    offers.add(
        {choice, size / real(row) * real(8 + ceil_div(row, cpu.lanes)), unit_axis, 0, 2 * size});
  };
  if (asked.has(setting::vector_axis)) {
    const auto axis = static_cast<int>(asked[setting::vector_axis]);
    add(axis, axis, 1);
  } else {
    add(problem.inner_axis, problem.rank - 1, shape.h * shape.w);
    if (problem.rank == 4) add(1, 1, shape.c);
  }
  return offers;
}

template <processor Processor>
struct cpu_target : target_base {
  static constexpr bool fuses = true;

  static constexpr core_offers offer(const step_problem& problem) {
    if (!problem.all_float) return offer_generic(problem, "a kernel on integers");
    if (!problem.has_core && problem.rank > 0) return offer_elementwise(problem, Processor);
    if (problem.form == pattern::none || problem.rank > 4)
      return offer_generic(problem, "this operator");
    if (problem.demanded.is(setting::algorithm, core_kind::generic)) {
      return offer_generic(problem, "the generic core");
    }
    return direct_search(problem, Processor).offers();
  }

  template <class Step, core_choice Choice>
  static auto kernel_for() {
    using V = vector_for<Processor, Choice.lanes>;
    if constexpr (Choice.lanes == 0) {
      return std::type_identity<generic_kernel<Step>>{};
    } else if constexpr (Choice.core == core_kind::generic) {
      return std::type_identity<elementwise_kernel<Step, V, Choice.vector_axis>>{};
    } else {
      constexpr direct_config config{
          {static_cast<dim>(Choice.vector_axis), Choice.sites, Choice.slots, Choice.run},
          Choice.per_channel,
          Choice.band_rows,
          Processor.l1_bytes,
          Processor.l2_bytes};
      return std::type_identity<direct_kernel<Step, V, config>>{};
    }
  }

  template <class Step, core_choice Choice>
  using kernel = typename decltype(kernel_for<Step, Choice>())::type;

  static std::string describe() {
    return join({"the CPU: ", Processor.uses_arrays ? "plain arrays" : instruction_set, ", ",
                 Processor.registers, " registers of ", Processor.lanes, " lanes"});
  }

  static std::string describe_loops(const step_problem& problem, const core_choice& choice) {
    return choice.core == core_kind::generic ? describe_generic_loops(problem, choice)
                                             : describe_direct_loops(problem, choice);
  }
};

}  // namespace detail

namespace target {

/// SIMD kernels for the instruction set that the file is compiled for.
inline constexpr detail::cpu_target<detail::native_processor> cpu{};

}  // namespace target
}  // namespace loomtile::inline LOOMTILE_ISA
