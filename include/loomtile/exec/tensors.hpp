// The extents, strides and addresses of a pipeline's tensors, by node.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/core/memory.hpp"
#include "loomtile/core/owners.hpp"
#include "loomtile/core/strided_walk.hpp"
#include "loomtile/exec/check_data.hpp"
#include "loomtile/exec/program.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The bytes of a dense tensor, rounded up so that the next one is aligned.
LOOMTILE_COMPACT inline index_t padded_bytes(const buffer_plan& buffer, const extents& shape) {
  return round_up(element_count(shape) * size_of(buffer.stored_as), buffer_alignment);
}

/// The extents of a tensor's memory, which may have a gap after each pixel.
template <class Memory>
LOOMTILE_COMPACT extents with_gaps(const buffer_plan& buffer, extents shape) {
  if (buffer.channels_last) shape[1] = Memory::pixel_stride(shape[1], size_of(buffer.stored_as));
  return shape;
}

/// Gives a tensor of known extents dense memory at `data`, in its planned layout.
LOOMTILE_COMPACT inline void place_densely(tensor_ref& tensor, const buffer_plan& buffer,
                                           std::byte* data) {
  const extents& shape = tensor.shape;
  tensor.data = data;
  tensor.strides = buffer.channels_last
                       ? strides{shape[1] * shape[2] * shape[3], 1, shape[1] * shape[3], shape[1]}
                       : row_major(shape);
}

/// Works out the extents of every node that has a `dyn` one, given those of the inputs.
LOOMTILE_SHARED_COMPACT void infer_extents(const graph_view& graph, tensor_ref* tensors) {
  for (int index = 0; index < graph.size; ++index) {
    const graph_node& node = graph[index];
    tensor_type operands[max_operands];
    unsigned any_dyn = 0;
    for (int i = 0; i < node.op->arity; ++i) {
      operands[i] = *graph[node.operands[i]].type;
      operands[i].shape = tensors[node.operands[i]].shape;
      any_dyn |= operands[i].dyn_axes;
    }
    if (any_dyn == 0) continue;

    message why;
    const extents shape = node.shape(why, operands).shape;
    if (why.empty() && !is_addressable(shape)) why.add({"the result ", shape, " is too large"});
    for (int input = 0; !why.empty() && input < graph.size; ++input) {
      if (graph[input].op->kind != op_kind::input || graph[input].type->dyn_axes == 0) continue;
      why.add({" (input `", graph[input].op->name, "` is ", tensors[input].shape, ")"});
    }
    if (!why.empty()) fail({label_of(node).view(), ": ", why.view()});
    tensors[index].shape = shape;
  }
}

LOOMTILE_SHARED_COMPACT void check_scale(const program& code, int index, const tensor_ref& tensor) {
  if (!code.buffers[index].is_scale) return;
  strided_walk walk(tensor.shape, tensor.strides);
  for (index_t left = element_count(tensor.shape); left > 0; --left) {
    const auto bits =
        with_bits_of<std::uint32_t>(static_cast<const float*>(tensor.data)[walk.next()]) &
        0x7FFFFFFFU;
    if (bits == 0 || bits >= 0x7F800000U)
      fail_at(code.graph, index,
              {"is a scale, and holds ", bits == 0 ? "zero" : "a value that is not finite"});
  }
}

/// Copies a strided tensor of `size`-byte elements into dense memory, last axis fastest.
LOOMTILE_COMPACT inline void copy_densely(const tensor_ref& from, index_t size, std::byte* to) {
  strided_walk walk(from.shape, from.strides);
  for (index_t left = element_count(from.shape); left > 0; --left, to += size) {
    std::memcpy(to, static_cast<const std::byte*>(from.data) + walk.next() * size,
                static_cast<std::size_t>(size));
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
