// What the CUDA target knows of a step, and how it runs one.
#pragma once

#include <cstdint>

#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A depthwise convolution that computes a step's input. Nothing else reads it, so the step's
/// blocks may compute it themselves.
struct depthwise_producer {
  bool exists = false;
  window_spec window;
};

struct gpu_problem : step_problem {
  bool has_zeros = false;  ///< the core's operands have zero points
  depthwise_producer producer;
};

/// How a block of a GPU's threads keeps its input in shared memory, and what it does with it.
enum class block_core : std::uint8_t {
  planar,    ///< a plane for each channel, for inputs with few channels
  gemm,      ///< channels in fours, summed as an implicit matrix product
  depthwise  ///< channels in fours, each for its own output
};

/// What a block of a GPU's threads computes, and how they share it out.
struct block_tile {
  block_core core = block_core::planar;
  arithmetic precision = arithmetic::f32;
  int images = 0;  ///< this and the next three: of the step's output
  int rows = 0;
  int columns = 0;
  int channels = 0;
  int thread_pixels = 0;  ///< before the pool
  int thread_channels = 0;
  int slice = 0;           ///< input channels that come to shared memory together
  int splits = 1;          ///< warp groups, each of which sums a part of every slice
  int depth = 1;           ///< slices that shared memory has room for
  bool has_zeros = false;  ///< the weights have zero points
  bool is_long = false;    ///< its sums have so many terms that they need `running_totals`
  /// It computes its own input, with the step's `depthwise_producer`.
  bool fuses_producer = false;
};

struct gpu_choice : core_choice {
  block_tile block{};

  constexpr bool same_loops(const gpu_choice& other) const {
    return core_choice::same_loops(other) && block.channels == other.block.channels &&
           block.thread_pixels == other.block.thread_pixels &&
           block.thread_channels == other.block.thread_channels;
  }
};

using gpu_candidate = candidate_for<gpu_choice>;
using gpu_candidate_list = candidate_list<gpu_choice>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
