// Takes a block of a formula's values from its buffer to the output. A step links only the writer
// that it needs.
#pragma once

#include <cstddef>

#include "loomtile/cpu/formula/config.hpp"
#include "loomtile/cpu/map/nest.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

LOOMTILE_SHARED_COMPACT void write_through_epilogue(const formula_config& config,
                                                    const step_call& call,
                                                    const buffered_block& block) {
  const int rank = config.formula.rank;
  const int source = config.epilogue->first_source;
  map_operands tensors(*config.epilogue);
  tensors.bind_step(call);
  tensors.data[source] = block.values;
  map_turns turns[max_rank];
  for (int axis = 0; axis < max_rank; ++axis) {
    tensors.strides[source][axis] = block.strides[axis];
    if (axis < rank) turns[axis] = turns_along(axis, block.part.shape[axis]);
  }
  map_nest nest(tensors);
  nest.prepare(turns, rank);
  nest.run(block.part.origin, {});
}

/// It goes by matrices, of the columns and the axis that is nearest in the output.
LOOMTILE_SHARED_COMPACT void write_by_copying(const formula_config& config, const step_call& call,
                                              const buffered_block& block) {
  const tensor_ref& output = call.output();
  const int columns = config.columns;
  extents rest = block.part.shape;
  rest[columns] = 1;
  int rows = columns;
  for (int axis = 0; axis < rest.rank(); ++axis) {
    if (rest[axis] > 1 && (rows == columns ||
                           magnitude_of(output.strides[axis]) < magnitude_of(output.strides[rows])))
      rows = axis;
  }
  const index_t height = std::exchange(rest[rows], 1);
  const index_t size = size_of(config.formula[config.formula.root()].type);
  for_each_position(rest, [&](const position& at) {
    auto* to = static_cast<std::byte*>(output.data);
    std::byte* from = block.values;
    for (int axis = 0; axis < rest.rank(); ++axis) {
      to += (block.part.origin[axis] + at[axis]) * output.strides[axis] * size;
      from += at[axis] * block.strides[axis] * size;
    }
    config.copy({to, output.strides[rows], output.strides[columns]}, {from, block.strides[rows], 1},
                height, block.part.shape[columns]);
  });
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
