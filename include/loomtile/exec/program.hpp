// What is left of a plan when the program runs: a list of kernels, and where their tensors lie.
#pragma once

#include "loomtile/plan/lower.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Points at constants. The code that uses it is the same for every pipeline.
struct program {
  graph_view graph;
  const buffer_plan* buffers;  ///< by node
  int step_count;
  const step_links* links;  ///< this and the rest: by step
  const step_timing* timings;
  const kernel_entry* const* kernels;
};

template <class Request>
inline constexpr program program_of{
    planned::graph<Request>,    planned::buffers<Request>.of,      planned::step_count<Request>,
    planned::links<Request>.of, planned::buffers<Request>.timings, kernels_of<Request>::entries};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
