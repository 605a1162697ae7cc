// The constants of a pipeline: its params, the values folded from them, and its packed weights.
// They never change after `compile`, so copies of a pipeline share them.
#pragma once

#include "loomtile/exec/stage.hpp"
#include "loomtile/exec/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Writes the elements of the param `index` of a source, such as a weights file, densely to `to`,
/// and checks them.
using param_reader = void (*)(const void* source, const program& code, int index, void* to);

/// Where a param's data comes from: `read` from a source, or else the `data` that was bound to it.
struct param_origin {
  bool is_known = false;  ///< false for a node that is no param
  bound_data data;
  const void* source = nullptr;
  param_reader read = nullptr;
};

/// What `compile` was given.
struct compile_data {
  const param_origin* params = nullptr;  ///< by node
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
  /// What only `compile` reads has memory just from its first step to its last, so the weights of a
  /// file are never all held beside their packed form.
  LOOMTILE_COMPACT constants(const program& code, compile_data given, const device_queue* queue,
                             constants_user then)
      : tensors_(code.graph.size), packed_(code.step_count) {
    index_t bytes = 0;
    for (int index = 0; index < code.graph.size; ++index) {
      describe(code, index, given.params[index]);
      if (code.buffers[index].home == residence::persistent) bytes += bytes_of(code, index);
    }
    for (int number = 0; number < code.step_count; ++number) bytes += packed_bytes(code, number);
    storage_ = Memory::allocate(bytes, given.memory);

    std::byte* next = storage_.data();
    for (int index = 0; index < code.graph.size; ++index) {
      if (code.buffers[index].home != residence::persistent) continue;
      give_memory(code, index, given.params[index], next);
      next += bytes_of(code, index);
    }

    table<buffer> transients(code.graph.size);
    for (int number = 0; number <= code.step_count; ++number) {
      for (int index = 0; then.use == nullptr && index < code.graph.size; ++index) {
        if (code.buffers[index].last_step >= number) continue;
        transients[index] = buffer();
        point_at_literal(code, index);
      }
      for (int index = 0; index < code.graph.size; ++index) {
        if (max_of(code.buffers[index].first_step, 0) != number ||
            !needs_transient(code, index, given.params[index]))
          continue;
        transients[index] = buffer(bytes_of(code, index));
        give_memory(code, index, given.params[index], transients[index].data());
      }
      if (code.aliases != nullptr)
        code.aliases->resolve(code, tensors_.data(), aliases_of::constants);
      if (number < code.step_count) next += fold_or_pack(code, number, next, queue);
    }
    if (then.use != nullptr) then.use(then.context, tensors_.data());
    for (int index = 0; index < code.graph.size; ++index) point_at_literal(code, index);
  }

  /// Static extents for every node, and memory for those that are `residence::persistent`.
  const table<tensor_ref>& tensors() const { return tensors_; }
  /// The packed weights, by step, of the steps whose weights are packed in `compile`.
  const table<const std::byte*>& packed() const { return packed_; }
  index_t bytes() const { return storage_.size(); }

 private:
  index_t bytes_of(const program& code, int index) const {
    return padded_bytes(code.buffers[index], tensors_[index].shape);
  }

  /// A bound param that only `compile` reads needs no copy, if kernels can read the caller's
  /// memory. One of a source is read even if no step needs it, so that its faults show.
  static bool needs_transient(const program& code, int index, const param_origin& origin) {
    const residence home = code.buffers[index].home;
    if (origin.read != nullptr) return home != residence::persistent;
    return home == residence::transient && !(Memory::reaches_params && origin.is_known);
  }

  /// Epilogues read a literal where the executable holds it. One that a core reads has a copy,
  /// which lasts only until the end of `compile` unless it is persistent.
  void point_at_literal(const program& code, int index) {
    const void* const value = code.graph[index].op->literal;
    if (Memory::reaches_params && value != nullptr &&
        code.buffers[index].home != residence::persistent)
      tensors_[index].data = const_cast<void*>(value);
  }

  /// Gives a tensor its extents, and a literal or a bound param its data too.
  LOOMTILE_COMPACT void describe(const program& code, int index, const param_origin& origin) {
    tensor_ref& tensor = tensors_[index];
    tensor.shape = code.graph[index].type->shape;
    point_at_literal(code, index);
    if (!origin.is_known || origin.read != nullptr) return;
    checked_extents(code.graph, index, tensor.shape, origin.data);
    const byte_reach reach = take_strides(code.graph, index, origin.data, tensor);
    take_address(code.graph, index, origin.data, reach, tensor);
    if (code.check_scale != nullptr && origin.data.form != data_form::on_device)
      code.check_scale(code, index, tensor);
  }

  /// Fills it too, if it is a param.
  LOOMTILE_COMPACT void give_memory(const program& code, int index, const param_origin& origin,
                                    std::byte* memory) {
    tensor_ref& tensor = tensors_[index];
    const index_t size = size_of(code.graph[index].type->element);
    if (origin.read == nullptr) {
      if (origin.is_known) Memory::copy_in(tensor, size, memory);
    } else if constexpr (Memory::reaches_params) {
      origin.read(origin.source, code, index, memory);
    } else {
      const aligned_buffer staged(bytes_of(code, index));
      origin.read(origin.source, code, index, staged.data());
      Memory::copy_in({staged.data(), tensor.shape, row_major(tensor.shape)}, size, memory);
    }
    place_densely(tensor, code.buffers[index], memory);
  }

  LOOMTILE_COMPACT index_t packed_bytes(const program& code, int number) const {
    if (code.timings[number].weights != packing::in_compile) return 0;
    return round_up(code.kernels[number]->packed_bytes({tensors_.data(), &code.links[number]}),
                    buffer_alignment);
  }

  /// Does what a step has to do in `compile`, and returns how many bytes of `room` that took.
  LOOMTILE_COMPACT index_t fold_or_pack(const program& code, int number, std::byte* room,
                                        const device_queue* queue) {
    const stage work{code, tensors_.data(), number, packed_.data(), queue};
    if (code.timings[number].in_compile) {
      code.fold(work);
      const int output = code.links[number].output;
      if (Memory::reaches_params && code.check_scale != nullptr)
        code.check_scale(code, output, tensors_[output]);
    } else if (code.timings[number].weights == packing::in_compile) {
      code.kernels[number]->pack(work.call_for(number), room);
      packed_[number] = room;
    }
    return packed_bytes(code, number);
  }

  table<tensor_ref> tensors_;
  table<const std::byte*> packed_;
  buffer storage_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
