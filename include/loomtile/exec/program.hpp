// What is left of a plan when the program runs: a list of kernels, and where their tensors lie.
#pragma once

#include <cstddef>
#include <cstdint>

#include "loomtile/core/memory.hpp"
#include "loomtile/plan/buffers.hpp"
#include "loomtile/plan/stream/timeline.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct program;
struct stage;

/// Runs stages of several steps. Only programs that have one link it.
struct chain_driver {
  index_t (*buffer_bytes)(const stage&);
  void (*run)(const stage&, const output_range&, std::byte* scratch);
  /// Unless it is null, it works out for new extents what runs then find in `stage::setups`.
  void (*set_up)(const program&, const tensor_ref*, aligned_buffer& setups) = nullptr;
};

/// Packs weights that are not constant. Only programs that have some link it.
struct run_time_packer {
  index_t (*bytes)(const stage&);
  void (*pack)(const stage&, std::byte* room);
};

/// The variables are all that is not constant, and so include the bound data.
enum class aliases_of : std::uint8_t { constants, variables };

/// An alias whose owner has another address in each run.
struct moving_alias {
  int node = 0;
  int owner = 0;
  std::ptrdiff_t offset = 0;  ///< in bytes
};

/// Only programs that have aliases link it.
struct alias_placer {
  void (*resolve)(const program&, tensor_ref*, aliases_of);
  /// Lists those that move, once they are resolved, and returns how many.
  int (*list_moving)(const program&, const tensor_ref*, moving_alias*);
};

/// A plan as plain data, so that the code that runs it is the same for every pipeline. Its pointers
/// are to static constants.
struct program {
  graph_view graph;
  const buffer_plan* buffers;  ///< by node
  int step_count;
  const step_links* links;  ///< this and the next three: by step
  const step_timing* timings;
  const staged_step* steps;
  const kernel_entry* const* kernels;
  index_t band_bytes;
  const chain_driver* chains;  ///< this and the rest: null where they are not needed
  const run_time_packer* packer;
  void (*fold)(const stage&);  ///< computes a constant in `compile`
  const alias_placer* aliases;
  /// Checks a quantisation scale whose data is on the host.
  void (*check_scale)(const program&, int index, const tensor_ref&);
  const stream_plan* stream;
  bool flushes_subnormals;
};

/// Whether a run needs this node, given `is_true(node)` for the conditions of `if_else`. Outer
/// conditions are asked first, because an inner one is computed only if its branch is taken.
bool is_needed(const program& code, int index, auto is_true) {
  const branch own = code.buffers[index].needed_in;
  return own.is_whole() || (is_needed(code, own.choice, is_true) &&
                            is_true(code.graph[own.choice].operands[0]) == own.when);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
