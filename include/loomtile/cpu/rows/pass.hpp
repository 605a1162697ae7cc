// What the driver of a row chain (see plan/row_chains.hpp) and its loops pass to each other.
//
// The driver takes a *block* of a few rows at a time through each *pass* in turn. A pass is one
// compiled loop. It computes a formula, and stores that or reduces it or both. A row that is too
// long for a sum in floats, or is not one run in memory, is taken in *parts*.
#pragma once

#include <cstddef>

#include "loomtile/cpu/map/program.hpp"
#include "loomtile/cpu/reduction/block.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Rows that are each adjacent elements, or one element that stands for all.
struct pass_cursor {
  std::byte* first;
  index_t stride;  ///< in bytes
};

struct pass_block {
  const pass_cursor* const* tensors;  ///< the output, and then the formula's operands
  index_t rows;
  index_t length;  ///< if it is less than a vector, each row must have room for one
  float* results;  ///< for each row, if the pass reduces
  index_t count;   ///< of a whole row's elements; zero for a part, whose results are partial
  /// Null, or two tensors' rows that later passes will need. A pass that both stores and reduces is
  /// busy with arithmetic, and brings them to the cache meanwhile.
  const pass_cursor* ahead;
};

struct row_pass {
  /// The first of its tensors that it uses. Place 0 is the output's.
  constexpr int first_place() const { return stores ? 0 : 1; }

  const map_tensor* tensors = nullptr;
  int count = 0;
  bool stores = false;
  void (*compute)(const pass_block&) = nullptr;  ///< null if there is no such pass
};

/// For rows that are reduced in parts. They are as in `reduction_loops`.
struct row_totals {
  decltype(reduction_loops::clear) clear;
  decltype(reduction_loops::add) add;
  decltype(reduction_loops::finish_totals) finish;
};

/// A step of the chain. An element-wise one has only `elements`, and not even that if the
/// reduction after it computes it.
struct row_step {
  row_pass elements;
  row_totals totals{};
  row_pass results;       ///< the epilogue, along the block's rows. Its last operand enters it
  bool is_stored = true;  ///< to a tensor or a band, and so is not private
};

struct row_chain {
  constexpr bool reduces(int axis) const { return ((reduced >> axis) & 1U) != 0; }
  /// Whether a tensor has more than one element in a run.
  constexpr bool is_wide(const map_tensor& kind) const { return kind.axes[vector_axis] >= 0; }

  const row_step* steps;  ///< from the last to run, which is the leader
  int count;
  unsigned reduced;  ///< a bit for each axis
  int vector_axis;
  index_t lanes;
  index_t block;  ///< the most elements of a block that has several rows
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
