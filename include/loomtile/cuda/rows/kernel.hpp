// The reduction class: a reduction with the maps before it, or a whole softmax or norm. This is the
// part that runs on the host. It works out the loops, and launches the passes.
#pragma once

#include "loomtile/cuda/rows/block.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The axes of the tensor whose rows a launch takes. A contraction has those of its result, and
/// then the summed one.
struct row_space {
  LOOMTILE_COMPACT explicit row_space(const step_call& reduction) {
    const access_map map = reduction.access(0);
    const bool has_products = reduction.links->operand_count > 1;
    const extents& shape = has_products ? map.result : map.operand;
    for (; rank < shape.rank(); ++rank) extent[rank] = shape[rank];
    for (const index_term& term : map) {
      if (term.kind != term_kind::reduced) continue;
      if (has_products) extent[rank++] = map.operand[term.axis];
      reduced |= 1U << (has_products ? rank - 1 : term.axis);
    }
  }

  bool reduces(int axis) const { return ((reduced >> axis) & 1U) != 0; }

  /// Gives these axes to a tensor that has those of a reduction's result.
  LOOMTILE_COMPACT void spread(strided_tensor& tensor, int own_rank) const {
    const strided_tensor own = tensor;
    for (int axis = 0, next = 0; axis < rank; ++axis) {
      tensor.strides[axis] = reduces(axis) ? 0 : own.strides[next];
      if (own_rank == rank || !reduces(axis)) ++next;
    }
  }

  int rank = 0;
  index_t extent[max_rank + 1]{};
  unsigned reduced = 0;
};

template <class Machine, class... Steps>
class row_kernel : public kernel_base {
  using chain = row_chain<Steps...>;
  using block = row_block<Machine, chain>;
  using last_step = typename chain::template at<chain::size - 1>::step;

 public:
  static void load() { Machine::template load_kernel<block>(); }

  static index_t scratch_bytes(const step_call& call) {
    index_t elements = element_count(call.output().shape);
    if (last_step::has_core) {
      const row_space space(call);
      for (int axis = 0; axis < space.rank; ++axis)
        elements *= space.reduces(axis) ? space.extent[axis] : 1;
    }
    return chain::reductions * row_layout::most_partials(elements) * block::partial_bytes;
  }

  static void run(const step_call& call) {
    const auto call_of = [&](int number) -> const step_call& {
      return number + 1 < chain::size ? call.companions[number] : call;
    };
    int first_reduction = 0;
    while (chain::pass_of(first_reduction + 1) == 0) ++first_reduction;
    const row_space space(call_of(first_reduction));

    strided_tensor tensors[chain::output + 1];
    int number = 0;
    ((list_inputs<Steps>(call_of(number), space, tensors + chain::first_tensor_of(number)),
      ++number),
     ...);
    tensors[chain::output] = strided(call.output(), sizeof(typename last_step::value_type));
    if (last_step::has_core) space.spread(tensors[chain::output], last_step::rank);
    launch(tensors, space, call);
  }

 private:
  /// An input that the launch computes gets no strides, so that it has no say in the loops.
  template <class Own>
  static void list_inputs(const step_call& call, const row_space& space, strided_tensor* to) {
    using step = typename Own::step;
    using inputs = typename Own::inputs;
    list_epilogue_operands<step>(call, to + inputs::of_core);
    if constexpr (contracts<step>) {
      to[0] = strided_factor(call, 0, sizeof(typename inputs::template at<0>));
      to[1] = strided_factor(call, 1, sizeof(typename inputs::template at<1>));
    } else if constexpr (Own::reduces) {
      to[0] = strided(call.operand(0), sizeof(typename inputs::template at<0>));
    }
    for (int place = 0; place < inputs::size; ++place) {
      if (Own::reduces && place >= inputs::of_core) space.spread(to[place], step::rank);
      if (Own::source_of(place) >= 0) to[place] = {};
    }
  }

  static void launch(const strided_tensor* tensors, const row_space& space, const step_call& call) {
    constexpr int count = chain::output + 1;
    loop_list kept(tensors, count);
    loop_list reduced(tensors, count);
    for (int axis = 0; axis < space.rank; ++axis)
      (space.reduces(axis) ? reduced : kept).add(space.extent[axis], axis);
    const row_layout layout(kept, reduced);

    typename block::arguments given{layout,
                                    typename block::nest_type(kept),
                                    typename block::nest_type(reduced),
                                    {},
                                    {},
                                    0,
                                    1,
                                    call.scratch,
                                    call.queue->faults};
    for (int tensor = 0; tensor < count; ++tensor) {
      given.data[tensor] = tensors[tensor].data;
      given.lane_strides[tensor] = layout.lane_stride(reduced[0], tensor);
    }
    for (; given.pass <= (layout.parts > 1 ? chain::reductions : 0); ++given.pass) {
      const bool only_finishes = last_step::has_core && given.pass == chain::reductions;
      given.blocks_for_row = only_finishes ? 1 : static_cast<int>(layout.parts);
      Machine::template launch<block>(layout.blocks() * given.blocks_for_row, call.queue->stream,
                                      given);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
