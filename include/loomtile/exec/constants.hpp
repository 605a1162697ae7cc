// The constants of a pipeline: its params, the values folded from them, and its packed weights.
// They never change after `compile`, so copies of a pipeline share them.
#pragma once

#include "loomtile/exec/stage.hpp"
#include "loomtile/exec/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What `compile` was given.
struct compile_data {
  const bound_data* params = nullptr;  ///< by node
  memory_source memory;
};

/// A callback that gets all constant tensors, by node, before those that only `compile` needs are
/// freed. Back ends prepare their params in it.
struct constants_user {
  void (*use)(const void* context, const tensor_ref* tensors) = nullptr;
  const void* context = nullptr;
};

template <class Memory>
class constants {
  using buffer = typename Memory::buffer;

 public:
  /// Checks the params, and copies, folds or packs them. The caller's data is not used afterwards.
  LOOMTILE_COMPACT constants(const program& code, compile_data given, const device_queue* queue,
                             constants_user then)
      : tensors_(code.graph.size), packed_(code.step_count) {
    const bound_data* const params = given.params;
    for (int index = 0; index < code.graph.size; ++index) {
      const extents& shape = tensors_[index].shape = code.graph[index].type->shape;
      if (code.graph[index].op->kind != op_kind::param) continue;
      checked_extents(code.graph, index, shape, params[index]);
      const byte_reach reach = take_strides(code.graph, index, params[index], tensors_[index]);
      take_address(code.graph, index, params[index], reach, tensors_[index]);
      if (code.check_scale != nullptr && params[index].form != data_form::on_device)
        code.check_scale(code, index, tensors_[index]);
    }

    index_t persistent_bytes = bytes_in(code, residence::persistent);
    const index_t packed_start = persistent_bytes;
    for (int number = 0; number < code.step_count; ++number)
      persistent_bytes += packed_bytes(code, number);
    storage_ = Memory::allocate(persistent_bytes, given.memory);
    const buffer transient(bytes_in(code, residence::transient));
    point_at_literals(code);
    give_memory(code, residence::persistent, storage_.data());
    give_memory(code, residence::transient, transient.data());
    if (code.resolve_aliases != nullptr) code.resolve_aliases(code, tensors_.data(), true);
    fold_and_pack(code, storage_.data() + packed_start, queue);
    if (then.use != nullptr) then.use(then.context, tensors_.data());
    point_at_literals(code);
  }

  /// Static extents for every node, and memory for those that are `residence::persistent`.
  const table<tensor_ref>& tensors() const { return tensors_; }
  /// The packed weights, by step, of the steps whose weights are packed in `compile`.
  const table<const std::byte*>& packed() const { return packed_; }
  index_t bytes() const { return storage_.size(); }

 private:
  /// A param that only `compile` reads needs no copy, if kernels can read the caller's memory.
  static bool needs_memory(const program& code, int index, residence home) {
    return code.buffers[index].home == home &&
           (home == residence::persistent || !Memory::reaches_params ||
            code.graph[index].op->kind != op_kind::param);
  }

  /// Epilogues read a literal where the executable holds it. One that a core reads has a copy,
  /// which lasts only until the end of `compile` unless it is persistent.
  LOOMTILE_COMPACT void point_at_literals(const program& code) {
    for (int index = 0; Memory::reaches_params && index < code.graph.size; ++index) {
      const void* const value = code.graph[index].op->literal;
      if (value != nullptr && code.buffers[index].home != residence::persistent)
        tensors_[index].data = const_cast<void*>(value);
    }
  }

  LOOMTILE_COMPACT index_t bytes_in(const program& code, residence home) const {
    index_t bytes = 0;
    for (int index = 0; index < code.graph.size; ++index) {
      if (needs_memory(code, index, home))
        bytes += padded_bytes(code.graph[index], tensors_[index].shape);
    }
    return bytes;
  }

  LOOMTILE_COMPACT void give_memory(const program& code, residence home, std::byte* next) {
    for (int index = 0; index < code.graph.size; ++index) {
      if (!needs_memory(code, index, home)) continue;
      const graph_node& node = code.graph[index];
      if (node.op->kind == op_kind::param)
        Memory::copy_in(tensors_[index], size_of(node.type->element), next);
      place_densely(tensors_[index], code.buffers[index], next);
      next += padded_bytes(node, tensors_[index].shape);
    }
  }

  LOOMTILE_COMPACT index_t packed_bytes(const program& code, int number) const {
    if (code.timings[number].weights != packing::in_compile) return 0;
    return round_up(code.kernels[number]->packed_bytes({tensors_.data(), &code.links[number]}),
                    buffer_alignment);
  }

  LOOMTILE_COMPACT void fold_and_pack(const program& code, std::byte* next,
                                      const device_queue* queue) {
    for (int number = 0; number < code.step_count; ++number) {
      const stage work{code, tensors_.data(), number, packed_.data(), queue};
      if (code.timings[number].in_compile) {
        code.fold(work);
        const int output = code.links[number].output;
        if (Memory::reaches_params && code.check_scale != nullptr)
          code.check_scale(code, output, tensors_[output]);
      } else if (code.timings[number].weights == packing::in_compile) {
        code.kernels[number]->pack(work.call_for(number), next);
        packed_[number] = next;
        next += packed_bytes(code, number);
      }
    }
  }

  table<tensor_ref> tensors_;
  table<const std::byte*> packed_;
  buffer storage_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
