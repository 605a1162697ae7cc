// What the reduction driver and its inner loops pass to each other.
//
// A *tile* is some outputs. They are reduced one *part* of their elements at a time, into partial
// results. A part is short enough for a sum in floats, and if there are several they are combined
// into totals, which are doubles. A part is read in *blocks* that fit the first-level cache.
#pragma once

#include <cstddef>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr index_t block_elements = 4096;
inline constexpr index_t tile_outputs = 1024;
/// The inner loops combine this many vectors with each other, and then with what they have.
inline constexpr int vectors_at_once = 4;
/// The most additions to one float in a part.
inline constexpr index_t part_additions = 128;

/// Loops over partial results take whole vectors, and so may run past the last.
inline constexpr index_t widest_lanes = 64;
/// Arrays of partial results and of totals hold the values first, and after this many the extras.
inline constexpr index_t partials_room = block_elements + 2 * widest_lanes;
inline constexpr index_t totals_room = tile_outputs + widest_lanes;

/// Groups of rows of adjacent elements. The rows of a group are reduced into one. Strides are in
/// elements.
struct reduction_block {
  /// Makes one row of each `count`, which must follow each other with no gaps.
  void join_rows(index_t count) {
    rows /= count;
    first_row /= count;
    row_stride = length *= count;
  }

  const void* first;
  index_t groups, group_stride;
  index_t rows, row_stride;
  index_t length;    ///< of a row
  index_t readable;  ///< elements from `first` that all belong to the block; zero if it has gaps
  index_t first_row = 0;  ///< in its part. Unless that is zero, the partial results are carried on
  index_t pitch = 0;      ///< between the partial results of two groups
};

/// The compiled loops for one reducer and one element type.
struct reduction_loops {
  /// Reduces each group to `pitch` partial results, a power of two that is at most a vector.
  void (*along)(const reduction_block& block, void* partials);
  /// Combines each `pitch` neighbours into one, which leaves `count` partial results.
  void (*fold)(void* partials, index_t count, index_t pitch);
  /// Reduces each group to a row of partial results. `pitch` is whole vectors.
  void (*across)(const reduction_block& block, void* partials);

  void (*clear)(void* totals, index_t count);
  /// The part's index `i` is `first + i * step` along the reduced axis.
  void (*add)(void* totals, const void* partials, index_t count, index_t first, index_t step);

  /// These make `count` results, each of `elements` elements.
  void (*finish_partials)(void* results, const void* partials, index_t count, index_t elements);
  void (*finish_totals)(void* results, const void* totals, index_t count, index_t elements);

  index_t lanes;
  index_t element_bytes, partial_bytes, total_bytes, result_bytes;
  int planes;  ///< of partial results and of totals: 2 if they have extras, otherwise 1
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
