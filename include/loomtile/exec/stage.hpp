// One stage of a program, on tensors of known extents.
#pragma once

#include <cstddef>
#include <numeric>

#include "loomtile/core/memory.hpp"
#include "loomtile/exec/program.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether a run launches a stage that ends with this step. Steps that `compile` folds are not
/// launched.
inline bool is_launched(const program& code, int number) {
  return code.steps[number].last == number && !code.timings[number].in_compile;
}

/// The states of a stream's scans.
struct kept_scans {
  void give(step_call& call, int step) const {
    if (of == nullptr || of[step] == nullptr) return;
    call.state = of[step];
    call.resumes = have_begun;
  }

  std::byte* const* of = nullptr;  ///< by step
  bool have_begun = false;
};

struct stage {
  const program& code;
  const tensor_ref* tensors;           ///< by node
  int last;                            ///< its last step
  const std::byte** packed = nullptr;  ///< by step
  const device_queue* queue = nullptr;
  const std::byte* setups = nullptr;  ///< see `chain_driver`
  kept_scans scans{};

  /// The arguments that a step's sizes and packed weights depend on.
  step_call call_for(int number) const { return {tensors, &code.links[number], queue}; }

  /// A step's arguments, which point to those of any producer. These are put in `producer`.
  LOOMTILE_NOINLINE step_call full_call(int number, step_call& producer) const {
    const auto call_of = [&](int own) {
      return step_call{
          tensors, &code.links[own],    queue, packed == nullptr ? nullptr : packed[own], nullptr,
          {},      code.steps[own].axes};
    };
    step_call call = call_of(number);
    const int before = code.steps[number].producer;
    if (before >= 0) call.producer = &(producer = call_of(before));
    return call;
  }

  /// Calls `use` with those.
  auto with_call(int number, auto use) const {
    step_call producer;
    step_call call = full_call(number, producer);
    return use(call);
  }

  image_extents output_of(int number) const {
    return code.steps[number].axes.pick(tensors[code.links[number].output].shape);
  }
  bool is_chain() const { return code.steps[last].previous >= 0; }
  /// Whether it is an operator's own kernel, which computes all of its output at once.
  bool is_indivisible() const { return code.steps[last].is_indivisible; }
  /// What its loops run over: the largest extents among the outputs that it stores.
  LOOMTILE_NOINLINE image_extents size() const {
    image_extents most = output_of(last);
    for (int number = code.steps[last].previous; number >= 0;
         number = code.steps[number].previous) {
      if (!code.steps[number].is_stored()) continue;
      const image_extents own = output_of(number);
      most = {max_of(most.n, own.n), most.c, max_of(most.h, own.h), max_of(most.w, own.w)};
    }
    return most;
  }

  /// The least rows, or columns, that all those outputs can be cut at.
  index_t granule() const {
    index_t common = 1;
    for (int number = last; number >= 0; number = code.steps[number].previous) {
      if (code.steps[number].is_stored()) common = std::lcm(common, code.steps[number].row_granule);
    }
    return common;
  }

  bool is_empty() const {
    for (int number = last; number >= 0; number = code.steps[number].previous) {
      if (code.steps[number].is_stored() &&
          element_count(tensors[code.links[number].output].shape) > 0)
        return false;
    }
    return true;
  }

  output_range whole() const {
    const image_extents output = size();
    return {{0, output.n}, {0, output.h}, {0, output.w}, {}};
  }

  /// The bytes for weights that are not constant, which each run packs anew. All threads share
  /// them.
  index_t packing_bytes() const { return code.packer == nullptr ? 0 : code.packer->bytes(*this); }

  void pack(std::byte* room) const {
    if (code.packer != nullptr) code.packer->pack(*this, room);
  }

  /// The scratch that the steps' kernels need. They run one after another, so they share it, but
  /// for those that keep theirs from band to band.
  LOOMTILE_COMPACT index_t kernel_scratch_bytes() const {
    index_t bytes = 0;
    for (int number = last; number >= 0; number = code.steps[number].previous) {
      if (!code.steps[number].contracts || !is_chain())
        bytes = max_of(bytes, with_call(number, code.kernels[number]->scratch_bytes));
    }
    return round_up(bytes, buffer_alignment);
  }

  /// All the scratch that one thread needs, with the row buffers between steps.
  index_t scratch_bytes() const {
    return kernel_scratch_bytes() + (is_chain() ? code.chains->buffer_bytes(*this) : 0);
  }

  void run(const output_range& wanted, std::byte* scratch) const {
    if (is_chain()) return code.chains->run(*this, wanted, scratch);
    run_step(last, wanted, scratch);
  }

  /// The last four arguments are as in `step_call`.
  void run_step(int number, const output_range& wanted, std::byte* scratch, bool reads_band = false,
                bool comes_padded = false, bool resumes = false,
                const step_call* companions = nullptr) const {
    with_call(number, [&](step_call& call) {
      call.scratch = scratch;
      call.wanted = wanted;
      call.reads_band = reads_band;
      call.comes_padded = comes_padded;
      call.resumes = resumes;
      call.companions = companions;
      scans.give(call, number);
      code.kernels[number]->run(call);
    });
  }
};

inline index_t repacked_bytes(const stage& work, int number) {
  if (work.code.timings[number].weights != packing::each_run) return 0;
  return round_up(work.code.kernels[number]->packed_bytes(work.call_for(number)), buffer_alignment);
}

inline constexpr run_time_packer pack_each_run{
    [](const stage& work) {
      index_t bytes = 0;
      for (int number = work.last; number >= 0; number = work.code.steps[number].previous) {
        bytes += repacked_bytes(work, number);
      }
      return bytes;
    },
    [](const stage& work, std::byte* room) {
      for (int number = work.last; number >= 0; number = work.code.steps[number].previous) {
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
