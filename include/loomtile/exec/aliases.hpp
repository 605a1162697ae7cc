// Works out the addresses and strides of aliases, which are tensors that live in another tensor's
// memory.
#pragma once

#include "loomtile/exec/program.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Moves `tensor` by `count` along an axis. An empty one may have no address to move.
inline void skip_along(tensor_ref& tensor, int axis, index_t count, dtype element) {
  if (element_count(tensor.shape) == 0 || tensor.data == nullptr) return;
  tensor.data =
      static_cast<std::byte*>(tensor.data) + count * tensor.strides[axis] * size_of(element);
}

inline void resolve_view(const graph_node& node, const tensor_ref& operand, tensor_ref& view) {
  const axis_map& axes = node.op->axes;
  const bool drops_axes = view.shape.rank() < operand.shape.rank();
  for (int axis = 0; axis < operand.shape.rank(); ++axis) {
    if (!drops_axes || operand.shape[axis] != 1)
      view.strides[axes.result_axis[axis]] = operand.strides[axis];
  }
  if (axes.how != arrangement::slices) return;
  skip_along(view, axes.axis, axes.part.first(operand.shape[axes.axis]), node.type->element);
  if (view.shape[axes.axis] > 1) view.strides[axes.axis] *= axes.part.step;
}

inline void resolve_part(const graph_node& holder, const tensor_ref& whole, tensor_ref* tensors,
                         int index) {
  const axis_map& axes = holder.op->axes;
  tensor_ref& part = tensors[index];
  if (axes.how == arrangement::reshapes) return;  // both are dense
  if (whole.shape.rank() == 0) return;
  strides next = whole.strides;
  for (int axis = part.shape.rank() - 1; axis >= 0; --axis) {
    part.strides[axis] = next[axes.result_axis[axis]];
    next[axes.result_axis[axis]] *= part.shape[axis];
  }
  for (const int* before = holder.operands; axes.how == arrangement::joins && *before != index;
       ++before)
    skip_along(part, axes.axis, tensors[*before].shape[axes.axis], holder.type->element);
}

LOOMTILE_COMPACT inline void resolve_alias(const program& code, tensor_ref* tensors, int index) {
  const buffer_plan& buffer = code.buffers[index];
  if (buffer.alias == alias_kind::none) return;
  resolve_alias(code, tensors, buffer.base);
  const tensor_ref& base = tensors[buffer.base];
  tensors[index].data = base.data;
  tensors[index].strides = row_major(tensors[index].shape);
  buffer.alias == alias_kind::view_of_operand
      ? resolve_view(code.graph[index], base, tensors[index])
      : resolve_part(code.graph[buffer.base], base, tensors, index);
}

/// Resolves the aliases of constants, or with `constants` false all the others.
LOOMTILE_SHARED_COMPACT void resolve_aliases(const program& code, tensor_ref* tensors,
                                             bool constants) {
  for (int index = 0; index < code.graph.size; ++index) {
    if (code.buffers[index].alias == alias_kind::none) continue;
    const residence home = code.buffers[owner_of(code.buffers, index)].home;
    if (constants == (home == residence::persistent || home == residence::transient))
      resolve_alias(code, tensors, index);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
