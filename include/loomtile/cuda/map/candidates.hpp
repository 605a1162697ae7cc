// The map class as the planner sees it.
#pragma once

#include <bit>

#include "loomtile/cuda/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Whether each term of a copy's access map is one digit of an index of the result, and so can be a
/// loop along which both tensors have a stride. That holds for slices, transposes, most reshapes,
/// and pixel shuffles.
constexpr bool is_strided_copy(const op_info& op, const access_map& map) {
  bool is = map.is_permutation || (op.kind == op_kind::reindexing && !map.is_piece);
  unsigned moving_axes = 0;
  for (const index_term& term : map) {
    is = is && term.kind == term_kind::affine;
    if (is) moving_axes |= 1U << term.result_axis;
  }
  return is && map.count + map.result.rank() - std::popcount(moving_axes) <= most_loops;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
