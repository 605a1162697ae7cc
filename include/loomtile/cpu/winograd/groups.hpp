// A grouped convolution, as a dense one on each group's channels.
#pragma once

#include <cstddef>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/winograd/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A step's arguments, with each tensor cut down to one group. The core has two operands.
class group_call {
 public:
  LOOMTILE_COMPACT group_call(const step_call& whole, const epilogue_description& epilogue,
                              index_t groups, index_t group)
      : links_(*whole.links), call_(whole) {
    // A null address stays null, since sizes are asked for before tensors have memory.
    const auto cut = [&](int& node, int axis, index_t size) {
      tensor_ref& part = tensors_[count_] = whole.tensors[node];
      node = count_++;
      if (axis < 0) return;
      part.shape[axis] /= groups;
      if (part.data != nullptr && group > 0)
        part.data = static_cast<std::byte*>(part.data) +
                    group * part.shape[axis] * part.strides[axis] * size;
    };
    cut(links_.operands[0], 1, sizeof(float));
    cut(links_.operands[1], 0, sizeof(float));
    cut(links_.output, 1, epilogue.tensors[0].size);
    if (links_.border_constant >= 0) cut(links_.border_constant, -1, 0);
    for (int i = 0; i < links_.epilogue_operand_count; ++i) {
      const operand_description& operand = epilogue.tensors[1 + i];
      cut(links_.epilogue_operands[i], operand.axes[dim::c], operand.size);
    }
    call_.tensors = tensors_;
    call_.links = &links_;
  }
  group_call(const group_call&) = delete;
  group_call& operator=(const group_call&) = delete;

  step_call& operator*() { return call_; }

 private:
  tensor_ref tensors_[4 + max_epilogue_operands];
  int count_ = 0;
  step_links links_;
  step_call call_;
};

/// `Dense` is the kernel for one group. Tasks that share out the channels take whole groups, unless
/// they outnumber them, since a group may be only one block.
template <class Dense, const winograd_config& Config, index_t Groups>
struct group_by_group : kernel_base {
  static index_t packed_bytes(const step_call& call) { return Groups * bytes_each(call); }
  static void pack(const step_call& call, std::byte* packed) {
    for (index_t group = 0; group < Groups; ++group, packed += bytes_each(call))
      Dense::pack(*group_call(call, Config.epilogue, Groups, group), packed);
  }
  static index_t scratch_bytes(const step_call& call) {
    return Dense::scratch_bytes(*group_call(call, Config.epilogue, Groups, 0));
  }
  static void run(const step_call& call) {
    const index_t bytes = bytes_each(call);
    const auto [task, tasks] = call.wanted.channels;
    for (index_t group = 0; group < Groups; ++group) {
      const interval sharers = nth_share(tasks, group, Groups);
      const share part{task - sharers.begin, max_of(sharers.size(), 1)};
      if (part.index < 0 || part.index >= part.count) continue;
      group_call own(call, Config.epilogue, Groups, group);
      (*own).wanted.channels = part;
      (*own).packed += group * bytes;
      Dense::run(*own);
    }
  }

 private:
  static index_t bytes_each(const step_call& call) {
    return round_up(Dense::packed_bytes(*group_call(call, Config.epilogue, Groups, 0)),
                    buffer_alignment);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
