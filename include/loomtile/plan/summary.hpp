// What a plan amounts to, as counts that a program can assert.
#pragma once

#include <cstddef>
#include <tuple>

#include "loomtile/plan/buffers.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// What `plan_of` gives.
struct plan_summary {
  int kernels = 0;         ///< The kernels that one run launches.
  int intermediates = 0;   ///< The tensors that a run stores in its workspace.
  int calls = 0;           ///< Calls to back ends, whose own kernels and tensors are not counted.
  int scalar_kernels = 0;  ///< Those of `kernels` that compute something an element at a time.

  /// A structured binding takes the first three, so that further counts break no program.
  template <std::size_t Place>
  constexpr int& get() {
    return Place == 0 ? kernels : Place == 1 ? intermediates : calls;
  }
  template <std::size_t Place>
  constexpr const int& get() const {
    return Place == 0 ? kernels : Place == 1 ? intermediates : calls;
  }
};

namespace detail {

/// Whether a step loops over single elements. A step that computes one number has no loop to speak
/// of.
constexpr bool is_scalar(const graph_view& graph, const step_links& step,
                         const core_choice& choice) {
  const bool is_one_number = step.core < 0 && element_count(graph[step.output].type->shape) == 1;
  return choice.core == core_kind::generic && choice.lanes == 0 && !choice.is_own && !is_one_number;
}

template <class Choice, int Count, int Size>
constexpr plan_summary summarize(const graph_view& graph, const link_list<Count>& links,
                                 const chosen_cores<Choice, Count, Size>& cores,
                                 const stage_list<Count>& stages,
                                 const buffer_list<Count, Size>& buffers) {
  plan_summary summary;
  for (int last = 0; last < Count; ++last) {
    if (stages.of[last].last != last || buffers.timings[last].in_compile) continue;
    bool has_scalar_step = false;
    for (int number = last; number >= 0; number = stages.of[number].previous)
      has_scalar_step = has_scalar_step || is_scalar(graph, links.of[number], cores.of[number]);
    ++summary.kernels;
    summary.scalar_kernels += has_scalar_step ? 1 : 0;
  }
  for (const buffer_plan& buffer : buffers.of)
    summary.intermediates += buffer.home == residence::workspace ? 1 : 0;
  for (int region = 0; region < graph.region_count; ++region)
    summary.calls += graph.regions[region].is_call() ? 1 : 0;
  return summary;
}

}  // namespace detail
}  // namespace loomtile::inline LOOMTILE_ISA

template <>
struct std::tuple_size<loomtile::plan_summary> : std::integral_constant<std::size_t, 3> {};
template <std::size_t Place>
struct std::tuple_element<Place, loomtile::plan_summary> {
  using type = int;
};
