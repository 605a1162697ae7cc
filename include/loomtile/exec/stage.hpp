// One stage of a program, on tensors of known extents.
#pragma once

#include <cstddef>

#include "loomtile/core/memory.hpp"
#include "loomtile/exec/program.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether a run launches a stage that ends with this step. Steps that `compile` folds are not
/// launched.
inline bool is_launched(const program& code, int number) {
  return code.steps[number].last == number && !code.timings[number].in_compile;
}

struct stage {
  const program& code;
  const tensor_ref* tensors;           ///< by node
  int last;                            ///< its last step
  const std::byte** packed = nullptr;  ///< by step
  const device_queue* queue = nullptr;

  step_call call_for(int number) const { return {tensors, &code.links[number], queue}; }
  image_extents output_of(int number) const {
    return code.steps[number].axes.pick(tensors[code.links[number].output].shape);
  }
  bool is_chain() const { return code.steps[last].producer >= 0; }
  bool is_empty() const { return element_count(tensors[code.links[last].output].shape) == 0; }

  LOOMTILE_NOINLINE output_range whole() const {
    const image_extents output = output_of(last);
    return {{0, output.n}, {0, output.h}, {0, output.w}, {}};
  }

  /// The bytes for weights that are not constant, which each run packs anew. All threads share
  /// them.
  index_t packing_bytes() const { return code.packer == nullptr ? 0 : code.packer->bytes(*this); }

  void pack(std::byte* room) const {
    if (code.packer != nullptr) code.packer->pack(*this, room);
  }

  /// The scratch that the steps' kernels need. They run one after another, so they share it.
  LOOMTILE_COMPACT index_t kernel_scratch_bytes() const {
    index_t bytes = 0;
    for (int number = last; number >= 0; number = code.steps[number].producer) {
      bytes = max_of(bytes, code.kernels[number]->scratch_bytes(call_for(number)));
    }
    return round_up(bytes, buffer_alignment);
  }

  /// All the scratch that one thread needs, with the row buffers between steps.
  index_t scratch_bytes() const {
    return kernel_scratch_bytes() + (is_chain() ? code.chains->buffer_bytes(*this) : 0);
  }

  void run(const output_range& wanted, std::byte* scratch) const {
    if (is_chain()) return code.chains->run(*this, wanted, scratch);
    code.kernels[last]->run(
        {tensors, &code.links[last], queue, packed[last], scratch, wanted, code.steps[last].axes});
  }
};

inline index_t repacked_bytes(const stage& work, int number) {
  if (work.code.timings[number].weights != packing::each_run) return 0;
  return round_up(work.code.kernels[number]->packed_bytes(work.call_for(number)), buffer_alignment);
}

inline constexpr run_time_packer pack_each_run{
    [](const stage& work) {
      index_t bytes = 0;
      for (int number = work.last; number >= 0; number = work.code.steps[number].producer) {
        bytes += repacked_bytes(work, number);
      }
      return bytes;
    },
    [](const stage& work, std::byte* room) {
      for (int number = work.last; number >= 0; number = work.code.steps[number].producer) {
        if (work.code.timings[number].weights != packing::each_run) continue;
        work.code.kernels[number]->pack(work.call_for(number), room);
        work.packed[number] = room;
        room += repacked_bytes(work, number);
      }
    }};

/// Folds a stage whose inputs are all constants, with temporary memory of its own.
template <class Memory>
void run_once(const stage& work) {
  using buffer = typename Memory::buffer;
  if (work.is_empty()) return;
  const buffer weights(work.packing_bytes());
  work.pack(weights.data());
  work.run(work.whole(), buffer(work.scratch_bytes()).data());
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
