// A contraction as its driver sees it, with the largest blocks and the scratch memory for those.
#pragma once

#include <cstdint>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/contraction/block.hpp"
#include "loomtile/cpu/map/program.hpp"
#include "loomtile/plan/contraction_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A block of A and one of C stay in the second-level cache while panels of B pass through the
/// first.
inline constexpr index_t block_rows = 16 * index_t{product_mr};
inline constexpr index_t block_columns = 256;
inline constexpr index_t block_terms = 256;
/// Longer sums go in parts, which are added in doubles.
inline constexpr index_t part_terms = 16 * block_terms;
/// The most elements of B that are packed at a time.
inline constexpr index_t most_packed = index_t{1} << 20;

struct contraction_config {
  /// The floats of one operand that can stay in the first-level cache.
  constexpr index_t in_first_level() const { return l1_bytes / 2 / index_t{sizeof(float)}; }

  product_loops loops;
  matrix_copy copy;
  const map_program* write;  ///< C in a buffer, through the epilogue
  index_t l1_bytes;
  index_t rows = block_rows;  ///< of a block, which rounds them up to whole register tiles
};

/// Where the buffers start in the scratch memory, which begins with a `packed_slab`. Their sizes do
/// not depend on which axes become the rows and columns, so they never shrink as extents grow.
struct contraction_scratch {
  LOOMTILE_COMPACT contraction_scratch(const product_loops& loops, const contraction_axes& axes) {
    index_t left = 1;
    index_t right = 1;
    for (int axis = 0; axis < axes.result.rank(); ++axis) {
      if (axes.right.own[axis] < 0) left = max_of(left, axes.result[axis]);
      if (axes.left.own[axis] < 0) right = max_of(right, axes.result[axis]);
    }
    left = round_up(left, loops.panel_columns());
    right = round_up(right, loops.panel_columns());
    const index_t longer = max_of(left, right);
    packed_room =
        min_of(capped_product(max_of(right, min_of(left, block_columns)), axes.terms), most_packed);
    c_room = min_of(capped_product(left, right), block_rows * block_columns);

    const auto after = [](index_t start, index_t floats) {
      return start + round_up(floats * index_t{sizeof(float)}, buffer_alignment);
    };
    a = after(packed, packed_room);
    c = after(a, min_of(min_of(longer, block_rows) * min_of(axes.terms, part_terms),
                        block_rows * block_terms));
    dots = after(c, c_room);
    totals = after(dots, (min_of(longer, block_columns) + dots_at_once) * loops.lanes);
    bytes = after(totals, axes.terms > part_terms ? 2 * c_room : 0);
  }

  static constexpr index_t packed = buffer_alignment;
  index_t a, c, dots, totals, bytes;
  index_t packed_room, c_room;  ///< in elements
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
