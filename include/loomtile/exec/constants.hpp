// What `compile` makes of the params. It never changes afterwards, so copies of a pipeline share
// it.
#pragma once

#include "loomtile/exec/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The scratch memory of one launch: what the kernel asks for, after its weights if they are packed
/// anew each time.
inline index_t launch_bytes(const program& code, const tensor_ref* tensors, int number) {
  const kernel_entry& kernel = *code.kernels[number];
  const step_call call{tensors, &code.links[number], nullptr, nullptr};
  const bool repacks = code.timings[number].weights == packing::each_run;
  return round_up(repacks ? kernel.packed_bytes(call) : 0, buffer_alignment) +
         round_up(kernel.scratch_bytes(call), buffer_alignment);
}

inline void launch(const program& code, const tensor_ref* tensors, int number,
                   const std::byte* packed, std::byte* scratch) {
  const kernel_entry& kernel = *code.kernels[number];
  step_call call{tensors, &code.links[number], packed, scratch};
  if (code.timings[number].weights == packing::each_run) {
    kernel.pack(call, scratch);
    call.packed = scratch;
    call.scratch = scratch + round_up(kernel.packed_bytes(call), buffer_alignment);
  }
  kernel.run(call);
}

class constants {
 public:
  /// `params` has the caller's data for each param, by node. None of it is used afterwards.
  LOOMTILE_COLD constants(const program& code, const bound_data* params)
      : tensors_(code.graph.size), packed_(code.step_count) {
    for (int index = 0; index < code.graph.size; ++index) {
      const extents& shape = tensors_[index].shape = code.graph[index].type->shape;
      if (code.graph[index].op->kind != op_kind::param) continue;
      checked_extents(code.graph, index, shape, params[index]);
      byte_range unused;
      tensors_[index] = checked_tensor(code.graph, index, shape, params[index], unused);
    }

    index_t kept_bytes = bytes_in(code, residence::kept);
    const index_t packed_start = kept_bytes;
    for (int number = 0; number < code.step_count; ++number)
      kept_bytes += packed_bytes(code, number);
    storage_ = aligned_buffer(kept_bytes);
    const aligned_buffer transient(bytes_in(code, residence::transient));
    house(code, residence::kept, storage_.data());
    house(code, residence::transient, transient.data());
    for (int index = 0; index < code.graph.size; ++index) {
      const residence home = code.buffers[owner_of(code.buffers, index)].home;
      if (home == residence::kept || home == residence::transient) {
        resolve_alias(code, tensors_.data(), index);
      }
    }
    fold_and_pack(code, storage_.data() + packed_start);
  }

  /// Static extents for every node, and memory for those that are `residence::kept`.
  const table<tensor_ref>& tensors() const { return tensors_; }
  const std::byte* packed(int number) const { return packed_[number]; }
  index_t bytes() const { return storage_.size(); }

 private:
  /// A param that only `compile` reads is read where the caller has it.
  static bool needs_memory(const program& code, int index, residence home) {
    return code.buffers[index].home == home &&
           (home == residence::kept || code.graph[index].op->kind != op_kind::param);
  }

  index_t bytes_in(const program& code, residence home) const {
    index_t bytes = 0;
    for (int index = 0; index < code.graph.size; ++index) {
      if (needs_memory(code, index, home))
        bytes += padded_bytes(code.graph[index], tensors_[index].shape);
    }
    return bytes;
  }

  void house(const program& code, residence home, std::byte* next) {
    for (int index = 0; index < code.graph.size; ++index) {
      if (!needs_memory(code, index, home)) continue;
      const graph_node& node = code.graph[index];
      if (node.op->kind == op_kind::param)
        copy_densely(tensors_[index], size_of(node.type->element), next);
      settle(tensors_[index], code.buffers[index], next);
      next += padded_bytes(node, tensors_[index].shape);
    }
  }

  step_call call_for(const program& code, int number) const {
    return {tensors_.data(), &code.links[number], nullptr, nullptr};
  }

  index_t packed_bytes(const program& code, int number) const {
    if (code.timings[number].weights != packing::in_compile) return 0;
    return round_up(code.kernels[number]->packed_bytes(call_for(code, number)), buffer_alignment);
  }

  void fold_and_pack(const program& code, std::byte* next) {
    for (int number = 0; number < code.step_count; ++number) {
      if (code.timings[number].in_compile) {
        const aligned_buffer scratch(launch_bytes(code, tensors_.data(), number));
        launch(code, tensors_.data(), number, nullptr, scratch.data());
      } else if (code.timings[number].weights == packing::in_compile) {
        code.kernels[number]->pack(call_for(code, number), next);
        packed_[number] = next;
        next += packed_bytes(code, number);
      }
    }
  }

  table<tensor_ref> tensors_;
  table<const std::byte*> packed_;
  aligned_buffer storage_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
