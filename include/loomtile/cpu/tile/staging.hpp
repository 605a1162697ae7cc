// Opens a step's output and epilogue operands for its micro-kernels. A tensor whose vectors are not
// adjacent in memory is *staged*: a box of it at a time passes through a dense buffer in the cache,
// which is transposed in whole registers. So are all tensors where tiles overhang them.
#pragma once

#include <cstddef>
#include <cstring>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/tile/copy_axes.hpp"
#include "loomtile/cpu/tile/destination.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Some outputs, and the extents of the buffers that they pass through.
struct staged_box {
  pixel_box pixels;
  interval channels;
  index_t room_rows, room_columns, room_channels;
  bool overhangs;  ///< its tiles touch more than its outputs
};

/// How many outputs are staged at a time, at most.
struct staging_size {
  index_t outputs;
  index_t channels;
};

class staging {
 public:
  /// The bytes of all the buffers.
  LOOMTILE_SHARED_COMPACT static index_t bytes(const epilogue_description& epilogue,
                                               staging_size size) {
    index_t total = 0;
    for (int at = 0; at <= epilogue.operand_count; ++at) total += buffer_bytes(epilogue, at, size);
    return total;
  }

  /// Points `to` at the step's tensors.
  LOOMTILE_SHARED void open(destination& to, const epilogue_description& epilogue,
                            const step_call& call, const image_axes& axes, const tile_shape& tile) {
    to_ = &to;
    epilogue_ = &epilogue;
    to.tile = tile;
    to.apart = epilogue.apart;
    LOOMTILE_PLAIN_LOOP
    for (int at = 0; at <= epilogue.operand_count; ++at) {
      const operand_description& tensor = epilogue.tensors[at];
      const image whole = image_of(at == 0 ? call.output() : call.epilogue_operand(at - 1),
                                   at == 0 ? axes : tensor.axes);
      output_view& view = to.tensors[at];
      view = {whole, whole.h * epilogue.pool.rows.dilation,
              whole.w * epilogue.pool.columns.dilation};
      if (tensor.is_pooled)
        view.h *= epilogue.pool.rows.stride, view.w *= epilogue.pool.columns.stride;
      is_needed_ = is_needed_ || !has_adjacent_lanes(at, view);
    }
    // A micro-kernel knows the size of the output's elements only if it has the epilogue inline.
    to.prefetches = to.apart == nullptr || epilogue.tensors[0].size == sizeof(float);
    to.has_low = epilogue.low != -1;
    to.has_high = epilogue.high != -1;
    if (epilogue.low >= 0) to.low = *to.operand(epilogue.low).at(0, 0, 0, 0);
    if (epilogue.high >= 0) to.high = *to.operand(epilogue.high).at(0, 0, 0, 0);
  }

  void place_buffers(std::byte* memory, staging_size size) {
    buffers_ = memory;
    size_ = size;
  }
  index_t capacity() const { return size_.outputs; }

  /// Whether some tensor must be staged even where no tile overhangs.
  bool is_needed() const { return is_needed_; }

  /// From here on a vector holds one pixel of each of `used` images, which are `strides[at]` apart
  /// in the tensor at that place. See direct/pieces.hpp.
  void spread_lanes(const index_t* strides, index_t used) {
    lane_strides_ = strides;
    used_lanes_ = used;
  }

  /// Points the destination at the buffers, and copies the operands to them. Call `leave` next.
  LOOMTILE_SHARED_COMPACT void enter(const staged_box& box) {
    std::byte* buffer = buffers_;
    for (int at = 0; at <= epilogue_->operand_count; ++at) {
      own_[at] = to_->tensors[at];
      if (is_staged(at, box)) transfer(at, box, buffer, at > 0);
      buffer += buffer_bytes(*epilogue_, at, size_);
    }
  }

  /// Copies the results out, and points the destination at the tensors again.
  LOOMTILE_SHARED_COMPACT void leave(const staged_box& box) {
    if (is_staged(0, box)) transfer(0, box, buffers_, true);
    for (int at = 0; at <= epilogue_->operand_count; ++at) to_->tensors[at] = own_[at];
  }

 private:
  LOOMTILE_SHARED_COMPACT static index_t buffer_bytes(const epilogue_description& epilogue, int at,
                                                      staging_size size) {
    const operand_description& tensor = epilogue.tensors[at];
    if (tensor.copy == nullptr) return 0;
    const bool moves = tensor.axes[dim::h] >= 0 || tensor.axes[dim::w] >= 0;
    const index_t members = tensor.is_pooled && moves
                                ? index_t{epilogue.pool.rows.size} * epilogue.pool.columns.size
                                : 1;
    const index_t count = moves || tensor.axes[dim::n] >= 0 ? size.outputs : size.channels;
    return round_up(count * members * tensor.size, buffer_alignment);
  }

  bool has_adjacent_lanes(int at, const output_view& view) const {
    const operand_description& tensor = epilogue_->tensors[at];
    const dim axis = to_->tile.axis;
    return tensor.copy == nullptr || tensor.axes[axis] < 0 ||
           (axis == dim::w ? view.w : view.c) == 1;
  }

  bool is_staged(int at, const staged_box& box) const {
    return epilogue_->tensors[at].copy != nullptr &&
           (box.overhangs || lane_strides_ != nullptr || !has_adjacent_lanes(at, own_[at]));
  }

  /// Lays a tensor's buffer out, with the vectors' axis fastest, and makes it the destination's
  /// view. If it `copies`, an operand goes to its buffer, or the results come from theirs.
  LOOMTILE_SHARED_COMPACT void transfer(int at, const staged_box& box, std::byte* buffer,
                                        bool copies) const {
    const operand_description& tensor = epilogue_->tensors[at];
    const output_view& own = own_[at];
    output_view& view = to_->tensors[at];
    axes_copy copy;
    index_t stride = 1;
    index_t own_first = 0;
    index_t first = 0;
    const auto lay = [&](dim axis, interval range, index_t room, index_t own_stride)
                         LOOMTILE_NOINLINE -> index_t {
      if (tensor.axes[axis] < 0) return 0;
      copy.add(range.size(), stride, own_stride);
      own_first += range.begin * own_stride;
      first += range.begin * stride;
      return std::exchange(stride, stride * room);
    };
    const bool along_width = to_->tile.axis == dim::w;
    if (lane_strides_ != nullptr) lay(dim::w, {0, used_lanes_}, to_->tile.lanes, lane_strides_[at]);
    if (!along_width) view.c = lay(dim::c, box.channels, box.room_channels, own.c);
    view.w = lay(dim::w, box.pixels.columns, box.room_columns, own.w);
    view.h = lay(dim::h, box.pixels.rows, box.room_rows, own.h);
    if (along_width) view.c = lay(dim::c, box.channels, box.room_channels, own.c);
    view.n = lay(dim::n, box.pixels.items, box.pixels.items.size(), own.n);
    if (tensor.is_pooled) {
      const window_spec& pool = epilogue_->pool;
      view.member_column =
          lay(dim::w, {0, pool.columns.size}, pool.columns.size, own.member_column);
      view.member_row = lay(dim::h, {0, pool.rows.size}, pool.rows.size, own.member_row);
    }
    view.data = buffer - first * tensor.size;
    if (!copies) return;
    if (at > 0 && box.overhangs)
      std::memset(buffer, 0, static_cast<std::size_t>(stride * tensor.size));
    copy.run(tensor.copy, tensor.size, buffer,
             static_cast<std::byte*>(own.data) + own_first * tensor.size, at == 0);
  }

  destination* to_;
  const epilogue_description* epilogue_;
  bool is_needed_ = false;
  const index_t* lane_strides_ = nullptr;
  index_t used_lanes_;
  std::byte* buffers_;
  staging_size size_;
  output_view own_[1 + max_epilogue_operands];  ///< the tensors, while the destination has buffers
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
