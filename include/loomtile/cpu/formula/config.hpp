// What the driver of a formula knows of it, and what it hands to the compiled loops.
#pragma once

#include <cstddef>

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/formula/reads.hpp"
#include "loomtile/cpu/map/program.hpp"
#include "loomtile/formula/bounds.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Where a tensor lies, or a copy of a part of it. The element at index zero need not exist.
struct formula_cursor {
  const std::byte* origin;
  index_t strides[max_rank];  ///< in bytes
  index_t lengths[max_rank];  ///< with any padding, for indices from data
  index_t
      first[max_rank];  ///< this and the next: the indices that are no padding, or all in a copy
  index_t last[max_rank];
  const void* constants;  ///< a vector's worth of what a constant border holds
};

/// The same for the output or its buffer, whose columns are adjacent.
struct result_cursor {
  std::byte* origin;
  index_t strides[max_rank];
};

/// One call of a compiled loop: ranges of its rows and columns, and a tile's place along the rest.
struct formula_call {
  const formula_cursor* groups;
  const variable_extents* extents;
  result_cursor output;
  interval wanted[max_rank];
  bool has_unit_strides;  ///< wherever a `read_group` wants them
};

using formula_loop = void (*)(const formula_call&);

/// The values of a part of the output, on their way there.
struct buffered_block {
  box part;
  std::byte* values;
  index_t strides[max_rank];
};

struct formula_config {
  formula_view formula;
  const read_group* groups;
  int group_count;
  const matrix_copy* copies;  ///< by group; null for one that is never staged
  variable_extents (*extents_in)(const step_call&);
  int columns;
  formula_loops loops;
  int granules[max_rank];  ///< by axis: what a tile starts at a multiple of
  int lanes;
  index_t l1_bytes;
  /// Takes ranges that start and end at granules, and hold a tile. It needs the unit strides.
  formula_loop in_tiles;
  /// Takes any range and any strides, a vector at a time.
  formula_loop in_vectors;
  void (*write)(const formula_config&, const step_call&, const buffered_block&);
  const map_program* epilogue;  ///< whose source is the buffer; null if there is none
  matrix_copy copy;             ///< of values, if there is none
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
