// Works out the addresses and strides of aliases, which are tensors that live in another tensor's
// memory.
#pragma once

#include "loomtile/exec/program.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Gives an alias its address and strides, from those of its base. `tensors` has all extents.
LOOMTILE_SHARED_COMPACT void place_alias(const program& code, const tensor_ref* tensors, int index,
                                         const tensor_ref& base, tensor_ref& alias) {
  const buffer_plan& buffer = code.buffers[index];
  const bool is_view = buffer.alias == alias_kind::view_of_operand;
  const int reindexing = is_view ? index : buffer.base;
  int place = 0;
  while (!is_view && code.graph[reindexing].operands[place] != index) ++place;
  const access_map map = access_of(code.graph, reindexing, place, extents_in{tensors});
  alias.data = base.data;
  alias.strides = row_major(alias.shape);
  // An empty tensor may have no address to move, and a reshape that relies on order is dense.
  if (element_count(alias.shape) == 0 || base.data == nullptr || (!is_view && !map.is_invertible()))
    return;

  if (map.is_spread) {
    for (int axis = 0; axis < alias.shape.rank(); ++axis) alias.strides[axis] = 0;
  }
  index_t offset = 0;
  for (const index_term& term : map) {
    const index_t stride = base.strides[is_view ? term.axis : term.result_axis];
    const int axis = is_view ? term.result_axis : term.axis;
    alias.strides[axis] =
        alias.shape[axis] == 1 ? stride : stride * (is_view ? term.scale : term.divisor);
    offset += (is_view ? stride : -stride) * map.offsets[term.axis];
  }
  alias.data = static_cast<std::byte*>(base.data) + offset * size_of(buffer.stored_as);
}

LOOMTILE_COMPACT inline void resolve_alias(const program& code, tensor_ref* tensors, int index) {
  const buffer_plan& buffer = code.buffers[index];
  if (buffer.alias == alias_kind::none) return;
  resolve_alias(code, tensors, buffer.base);
  place_alias(code, tensors, index, tensors[buffer.base], tensors[index]);
}

LOOMTILE_SHARED_COMPACT void resolve_aliases(const program& code, tensor_ref* tensors,
                                             aliases_of owners) {
  for (int index = 0; index < code.graph.size; ++index) {
    if (code.buffers[index].is_constant == (owners == aliases_of::constants))
      resolve_alias(code, tensors, index);
  }
}

LOOMTILE_SHARED_COMPACT int list_moving_aliases(const program& code, const tensor_ref* tensors,
                                                moving_alias* list) {
  int count = 0;
  for (int index = 0; index < code.graph.size; ++index) {
    const int owner = owner_of(code.buffers, index);
    if (owner == index || !code.buffers[owner].moves()) continue;
    list[count++] = {index, owner,
                     static_cast<std::byte*>(tensors[index].data) -
                         static_cast<std::byte*>(tensors[owner].data)};
  }
  return count;
}

inline constexpr alias_placer place_all_aliases{&resolve_aliases, &list_moving_aliases};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
