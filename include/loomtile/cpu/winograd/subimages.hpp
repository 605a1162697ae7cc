// A grouped or dilated convolution, as a plain one on each *subimage*: one group's channels, of the
// rows and columns that lie a dilation apart.
#pragma once

#include <cstddef>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/winograd/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The indices of an axis that leave the same remainder by `step`.
struct residue {
  /// How many of them lie before `end`.
  constexpr index_t count_before(index_t end) const { return ceil_div(end - first, step); }
  constexpr interval within(interval part) const {
    return {count_before(part.begin), count_before(part.end)};
  }

  index_t first;
  index_t step;
};

struct subimage {
  share group;
  residue rows;
  residue columns;
};

/// A step's arguments, with each tensor cut down to one subimage. The core has two operands.
class subimage_call {
 public:
  LOOMTILE_COMPACT subimage_call(const step_call& whole, const epilogue_description& epilogue,
                                 const subimage& part)
      : links_(*whole.links), call_(whole) {
    constexpr image_axes image = winograd_config::axes;
    cut(links_.operands[0], image, sizeof(float), part);
    cut(links_.operands[1], {{-1, 0, -1, -1}}, sizeof(float), part);
    cut(links_.output, image, epilogue.tensors[0].size, part);
    if (links_.border_constant >= 0) cut(links_.border_constant, {{-1, -1, -1, -1}}, 0, part);
    for (int i = 0; i < links_.epilogue_operand_count; ++i) {
      const operand_description& operand = epilogue.tensors[1 + i];
      cut(links_.epilogue_operands[i], operand.axes, operand.size, part);
    }
    call_.wanted.rows = part.rows.within(whole.wanted.rows);
    call_.wanted.columns = part.columns.within(whole.wanted.columns);
    call_.tensors = tensors_;
    call_.links = &links_;
  }
  subimage_call(const subimage_call&) = delete;
  subimage_call& operator=(const subimage_call&) = delete;

  step_call& operator*() { return call_; }

 private:
  LOOMTILE_COMPACT void cut(int& node, const image_axes& axes, index_t size, const subimage& part) {
    tensor_ref& tensor = tensors_[count_] = call_.tensors[node];
    node = count_++;
    index_t offset = 0;
    if (const int axis = axes[dim::c]; axis >= 0) {
      tensor.shape[axis] /= part.group.count;
      offset += part.group.index * tensor.shape[axis] * tensor.strides[axis];
    }
    for (const dim along : {dim::h, dim::w}) {
      const int axis = axes[along];
      if (axis < 0) continue;
      const residue& kept = along == dim::h ? part.rows : part.columns;
      tensor.shape[axis] = kept.count_before(tensor.shape[axis]);
      offset += kept.first * tensor.strides[axis];
      tensor.strides[axis] *= kept.step;
    }
    // A null address stays null, since sizes are asked for before tensors have memory.
    if (tensor.data != nullptr) tensor.data = static_cast<std::byte*>(tensor.data) + offset * size;
  }

  tensor_ref tensors_[4 + max_epilogue_operands];
  int count_ = 0;
  step_links links_;
  step_call call_;
};

/// `Dense` is the kernel for one subimage, and `Op` the whole convolution. Tasks that share out the
/// channels take whole groups, unless they outnumber them, since a group may be only one block.
template <class Dense, const winograd_config& Config, class Op>
struct subimage_by_subimage : kernel_base {
  static index_t packed_bytes(const step_call& call) { return Op::groups * bytes_each(call); }

  static void pack(const step_call& call, std::byte* packed) {
    for (index_t group = 0; group < Op::groups; ++group, packed += bytes_each(call))
      Dense::pack(*cut(call, group, 0), packed);
  }

  static index_t scratch_bytes(const step_call& call) {
    index_t most = 0;
    for (index_t place = 0; place < row_step * column_step; ++place)
      most = max_of(most, Dense::scratch_bytes(*cut(call, 0, place)));
    return most;
  }

  static void run(const step_call& call) {
    const index_t bytes = bytes_each(call);
    const auto [task, tasks] = call.wanted.channels;
    for (index_t group = 0; group < Op::groups; ++group) {
      const interval sharers = nth_share(tasks, group, Op::groups);
      const share part{task - sharers.begin, max_of(sharers.size(), 1)};
      if (part.index < 0 || part.index >= part.count) continue;
      for (index_t place = 0; place < row_step * column_step; ++place) {
        subimage_call own = cut(call, group, place);
        (*own).wanted.channels = part;
        (*own).packed += group * bytes;
        if (!(*own).wanted.rows.empty() && !(*own).wanted.columns.empty()) Dense::run(*own);
      }
    }
  }

 private:
  static constexpr index_t row_step = Op::window.rows.dilation;
  static constexpr index_t column_step = Op::window.columns.dilation;

  /// `place` counts the subimages of a group.
  static subimage_call cut(const step_call& call, index_t group, index_t place) {
    return {
        call,
        Config.epilogue,
        {{group, Op::groups}, {place / column_step, row_step}, {place % column_step, column_step}}};
  }

  static index_t bytes_each(const step_call& call) {
    return round_up(Dense::packed_bytes(*cut(call, 0, 0)), buffer_alignment);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
