// What a kernel is given, and what it must provide.
#pragma once

#include <cstddef>

#include "loomtile/core/tensor_ref.hpp"
#include "loomtile/expr/access_of.hpp"
#include "loomtile/plan/image_axes.hpp"
#include "loomtile/plan/steps.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Gives each node's extents in a run.
struct extents_in {
  const extents& operator()(int index) const { return tensors[index].shape; }

  const tensor_ref* tensors;
};

/// The most that one step has, and the most that share its window. See companions.hpp.
inline constexpr int max_companions = 6;
inline constexpr int max_window_companions = 2;
/// The most that all the steps of a row chain read and write. See row_chains.hpp.
inline constexpr int max_row_chain_tensors = 56;

/// The nodes whose tensors a step touches.
struct step_links {
  friend constexpr bool operator==(const step_links&, const step_links&) = default;

  /// Whether both cores read the same tensor, through the same border.
  constexpr bool has_input_of(const step_links& other) const {
    return operands[0] == other.operands[0] && border == other.border;
  }

  /// A bit for each epilogue operand that is this node.
  constexpr unsigned places_of(int node) const {
    unsigned places = 0;
    for (int i = 0; i < epilogue_operand_count; ++i)
      places |= epilogue_operands[i] == node ? 1U << i : 0;
    return places;
  }

  const op_info* op = nullptr;  ///< the core's
  int core = -1;
  int pool = -1;
  int output = -1;
  int border = -1;  ///< a pad that the core takes for its padding; operand 0 is then the pad's own
  int border_constant = -1;                        ///< that pad's second operand
  int operands[max_operands]{};                    ///< the core's
  int epilogue_operands[max_epilogue_operands]{};  ///< the epilogue's
  int epilogue_readers[max_epilogue_operands]{};   ///< the node that reads each of those
  unsigned before_pool = 0;  ///< a bit for each of those that is read before the pool
  int operand_count = 0;
  int epilogue_operand_count = 0;
};

/// One of `count` nearly equal parts.
struct share {
  index_t index = 0;
  index_t count = 1;

  constexpr interval of(index_t total) const {
    return count == 1 ? interval{0, total} : nth_share(total, index, count);
  }
};

/// The part of its output that one call computes, in the step's `image_axes`. It is never empty,
/// and its rows and columns start at a multiple of `core_choice::row_granule`. The value of an
/// element must not depend on the range, so that results do not depend on the number of threads.
struct output_range {
  interval items;
  interval rows;
  interval columns;
  share channels;
};

/// Where a device's kernels are queued.
struct device_queue {
  void* stream = nullptr;
  fault* faults = nullptr;  ///< in memory that both the device and the host can reach
};

/// A kernel's arguments. Only extents are valid when it is asked for sizes.
struct step_call {
  const tensor_ref* tensors;  ///< by node
  const step_links* links;
  const device_queue* queue = nullptr;
  const std::byte* packed = nullptr;
  std::byte* scratch = nullptr;
  output_range wanted{};
  /// The output's axes that `wanted` speaks of. A tuned core's are always its `Step::axes`. Other
  /// steps get theirs from the stage that they are in.
  image_axes axes{};
  /// Whether operand 0 is in a rolling buffer. A vector may then be loaded past the end of a row.
  bool reads_band = false;
  /// Whether that buffer also has the padding of the core's window in place.
  bool comes_padded = false;
  /// For a core that `contracts`: whether its scratch is as it left it for an earlier band of this
  /// run. For a scan: whether `state` is as it left it for the block before.
  bool resumes = false;
  /// In a stream, the kernel's `state_bytes`, which last from block to block. Otherwise null.
  std::byte* state = nullptr;
  /// The prologue that computes operand 0. That operand then has only its extents.
  const step_call* producer = nullptr;
  /// See companions.hpp. On a device, they are the earlier steps of the launch, from the first on.
  const step_call* companions = nullptr;

  const tensor_ref& operand(int place) const { return tensors[links->operands[place]]; }
  const tensor_ref& epilogue_operand(int place) const {
    return tensors[links->epilogue_operands[place]];
  }
  /// How the core reads an operand, with the extents of this run.
  LOOMTILE_COMPACT access_map access(int place) const {
    tensor_type types[max_operands];
    for (int i = 0; i < links->operand_count; ++i) types[i].shape = operand(i).shape;
    return access_of(*links->op, place, types, unpooled());
  }

  /// The extents of the core's value, which a pool in the epilogue then shrinks.
  const extents& unpooled() const { return tensors[links->core].shape; }
  const tensor_ref& output() const { return tensors[links->output]; }
};

/// An output range as a first position and extents, in the tensor's own axes.
struct box {
  position origin;
  extents shape;
};

inline box box_of(const step_call& call) {
  const image_axes& axes = call.axes;
  box part{{}, call.output().shape};
  const auto narrow = [&](dim role, interval range) {
    if (axes[role] < 0) return;
    part.origin[axes[role]] = range.begin;
    part.shape[axes[role]] = range.size();
  };
  narrow(dim::c, call.wanted.channels.of(axes.pick(part.shape).c));
  narrow(dim::n, call.wanted.items);
  narrow(dim::h, call.wanted.rows);
  narrow(dim::w, call.wanted.columns);
  return part;
}

/// A kernel derives from this, adds `run(call)`, and hides what does not suit it.
struct kernel_base {
  /// What the padding holds if operand 0 `comes_padded`.
  static constexpr float padding = 0;

  static index_t packed_bytes(const step_call& /*call*/) { return 0; }
  /// Rearranges operand 1. It runs in `compile`, or before each run if the weights are inputs.
  static void pack(const step_call& /*call*/, std::byte* /*packed*/) {}
  /// For one thread and any range. It must not shrink as extents grow.
  static index_t scratch_bytes(const step_call& /*call*/) { return 0; }
  /// A scan has this function: what it keeps between the blocks of a stream, of whatever length.
  static constexpr index_t (*state_bytes)(const step_call&) = nullptr;

  /// A device's kernels have these two functions. `load` readies them, in `compile`, and
  /// `can_index` says whether a launch can cover these extents.
  static constexpr void (*load)() = nullptr;
  static constexpr bool (*can_index)(const step_call&) = nullptr;
};

struct kernel_entry {
  float padding;
  index_t (*packed_bytes)(const step_call&);
  void (*pack)(const step_call&, std::byte*);
  index_t (*scratch_bytes)(const step_call&);
  index_t (*state_bytes)(const step_call&);
  void (*run)(const step_call&);
  void (*load)();
  bool (*can_index)(const step_call&);
};

template <class Kernel>
inline constexpr kernel_entry entry_of{Kernel::padding,        &Kernel::packed_bytes, &Kernel::pack,
                                       &Kernel::scratch_bytes, Kernel::state_bytes,   &Kernel::run,
                                       Kernel::load,           Kernel::can_index};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
