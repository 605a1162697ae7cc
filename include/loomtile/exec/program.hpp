// What is left of a plan when the program runs: a list of kernels, and where their tensors lie.
#pragma once

#include <cstddef>

#include "loomtile/plan/buffers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct stage;

/// Runs stages of several steps. Only programs that have one link it.
struct chain_driver {
  index_t (*buffer_bytes)(const stage&);
  void (*run)(const stage&, const region&, std::byte* scratch);
};

/// Points at constants. The code that uses it is the same for every pipeline.
struct program {
  graph_view graph;
  const buffer_plan* buffers;  ///< by node
  int step_count;
  const step_links* links;  ///< this and the next three: by step
  const step_timing* timings;
  const staged_step* steps;
  const kernel_entry* const* kernels;
  bool packs_each_run;
  index_t band_bytes;
  const chain_driver* chains;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
