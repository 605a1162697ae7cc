// How a tensor of a stream runs in time, and what a stream keeps from one block to the next.
#pragma once

#include <numeric>

#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Elements for each sample of an input, in lowest terms.
struct sample_rate {
  constexpr sample_rate times(index_t up, index_t down) const {
    const index_t common = std::gcd(elements * up, samples * down);
    return {elements * up / common, samples * down / common};
  }
  /// The shortest block that has a multiple of `count` elements.
  constexpr index_t block_for(index_t count) const { return times(1, count).samples; }

  index_t elements = 1;
  index_t samples = 1;
};

/// On a whole signal of L samples, a tensor has `rate * L + lead + trail` elements along `axis`.
///
/// The *lead* is padding before the signal that no window has used up yet. In a stream it makes
/// each block start with the last elements of the block before. The *trail* depends on padding
/// after the signal, so a stream never computes it, and something must crop it.
struct timeline {
  constexpr bool is_streamed() const { return axis >= 0; }

  int axis = -1;
  int source = 0;  ///< the streamed input whose samples the rate counts
  sample_rate rate;
  index_t lead = 0;
  index_t trail = 0;
  int culprit = -1;  ///< the node that added the last padding
};

/// A tensor that a stream has something to know of. `node` is as in the graph that runs.
struct streamed_node {
  int node = -1;
  int axis = -1;
  index_t multiple = 1;  ///< for an input: what the length of its blocks must be a multiple of
  /// For a history: its elements before the block's own, and before those of its operand.
  index_t lead = 0;
  index_t length = 0;
  const void* padding = nullptr;  ///< what those start as for a pool; null for any other reader
  bool is_scan = false;
};

struct stream_plan {
  constexpr const streamed_node* begin() const { return nodes; }
  constexpr const streamed_node* end() const { return nodes + count; }

  const streamed_node* nodes;
  int count;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
