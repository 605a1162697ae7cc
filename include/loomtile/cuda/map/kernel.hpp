// The map class: element-wise steps, and copies whose access maps are strided.
#pragma once

#include <cstddef>

#include "loomtile/cuda/map/packed.hpp"
#include "loomtile/cuda/map/tiled.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Adds a loop for each term of a strided copy's map, and for each axis along which it repeats its
/// operand. That operand is the first of `tensors`, and is moved to the element that is read first.
LOOMTILE_COMPACT inline void add_copy_loops(const step_call& call, strided_tensor* tensors,
                                            loop_list& loops) {
  const access_map map = call.access(0);
  const tensor_ref& source = call.operand(0);
  index_t offset = 0;
  for (int axis = 0; axis < source.shape.rank(); ++axis)
    offset += map.offsets[axis] * source.strides[axis];
  tensors[0].data = static_cast<std::byte*>(source.data) + offset * tensors[0].element_bytes;
  for (const index_term& term : map) {
    const index_t extent =
        term.modulus != 0 ? term.modulus : map.result[term.result_axis] / term.divisor;
    loops.add(extent, term.result_axis, term.divisor).strides[0] =
        term.scale * source.strides[term.axis];
  }
  for (int axis = 0; axis < map.result.rank(); ++axis) {
    if (map.result[axis] > 1 && map.axis_moving_with(axis) < 0) loops.add(map.result[axis], axis);
  }
}

template <class Machine, class Step>
struct map_kernel : kernel_base {
  using inputs = inputs_of<Step>;

  static void load() {
    Machine::template load_kernel<packed_map<Machine, Step>>();
    Machine::template load_kernel<tiled_map<Machine, Step>>();
  }

  static void run(const step_call& call) {
    strided_tensor tensors[inputs::size + 1];
    list_epilogue_operands<Step>(call, tensors + inputs::of_core);
    tensors[inputs::size] = strided(call.output(), sizeof(typename Step::value_type));
    loop_list loops(tensors, inputs::size + 1);
    if constexpr (Step::has_core) {
      tensors[0].element_bytes = sizeof(typename inputs::template at<0>);
      add_copy_loops(call, tensors, loops);
    } else {
      for (int axis = 0; axis < Step::rank; ++axis) loops.add(call.output().shape[axis], axis);
    }
    loops.follow_memory_of(inputs::size);
    if (packed_map<Machine, Step>::can_run(loops)) {
      packed_map<Machine, Step>::launch(loops, *call.queue);
    } else {
      tiled_map<Machine, Step>::launch(loops, *call.queue);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
