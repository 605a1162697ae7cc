// Computes the outputs of one band of the direct core, a run of channel blocks at a time.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/cpu/direct/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class block_driver {
 public:
  /// Sums of bytes start from the term for zero points that was packed with their weights, and
  /// from their bias.
  void start_from_packed() {
    const auto& header = *reinterpret_cast<const byte_header*>(call_.packed);
    padding_ = static_cast<float>(header.input_zero);
    first_block_.starts = call_.packed + sizeof header;
    first_block_.weights += byte_header::bytes_before_weights(layout_);
    micro_.arguments.starts_stride = layout_.tile.channels() * index_t{sizeof(i32)};
    micro_.arguments.weight_zeros = header.has_weight_zeros ? layout_.starts_bytes() : 0;
    if (config_.add_bias == nullptr) return;
    config_.add_bias(layout_, header, micro_.to.operand(config_.epilogue.bias), call_.scratch);
    first_block_.starts = call_.scratch;
  }

  /// To the micro-kernel a border is part of the image: a mean counts it, and no filter skips it.
  LOOMTILE_COMPACT void take_border() {
    padding_ = config_.border_constant(call_);
    with_border_[0] = layout_.rows, with_border_[1] = layout_.columns;
    for (sweep& axis : with_border_)
      axis.window.extent +=
          std::exchange(axis.window.before, 0) + std::exchange(axis.window.after, 0);
    micro_.arguments.rows = &with_border_[0];
    micro_.arguments.columns = &with_border_[1];
  }

  /// Spreads the fetching of the next blocks' weights over all the tiles that use these.
  void prefetch_weights(const std::byte* /*band*/, index_t blocks, const pixel_box& box) {
    const pixel_extents size = box.size();
    const index_t term_bytes = index_t{layout_.tile.channels()} * config_.shape.weight_size;
    const index_t tiles = max_of(size.items * size.rows * size.columns / layout_.tile.mr, 1);
    micro_.arguments.ahead = micro_.arguments.first_block.weights + blocks * layout_.block_bytes;
    micro_.arguments.prefetch_stride = min_of(ceil_div(term_bytes, tiles), buffer_alignment);
  }

  /// Keeps one tile ahead in the band's pixels, in a call that takes one block.
  void prefetch_inputs(const std::byte* band, index_t /*blocks*/, const pixel_box& /*box*/) {
    const index_t tile_bytes = layout_.tile.mr * input_strides_.column;
    micro_.arguments.ahead = band + tile_bytes;
    micro_.arguments.prefetch_stride = tile_bytes / layout_.terms;
  }

 protected:
  LOOMTILE_PLAIN_FUNCTION block_driver(const direct_config& config, const step_call& call)
      : config_(config),
        call_(call),
        layout_(config.layout_of(call)),
        scratch_(config, layout_),
        blocks_(layout_.blocks_in(call.wanted.channels)),
        padding_(config.padding),
        position_width_(layout_.tile.columns_per_position()) {
    staging_.open(micro_.to, config.epilogue, call, config.axes, config.shape.tile);
    staging_.place_buffers(call.scratch + scratch_.buffers, scratch_.staged);
    micro_.arguments.block_weight_bytes = config.form == pattern::pooling ? 0 : layout_.block_bytes;
    micro_.arguments.group_outputs = layout_.group_outputs;
    if (!config.prefetches_outputs) micro_.to.prefetches = false;
    micro_.arguments.rows = &layout_.rows;
    micro_.arguments.columns = &layout_.columns;
    if (config.take_border != nullptr) (this->*config.take_border)();
    first_block_ = {0, layout_.group_outputs, 0, call.packed, nullptr};
    config.start_from_packed != nullptr ? (this->*config.start_from_packed)() : start_from_bias();
  }

  /// Gives the micro-kernel the taps and strides for bands of this format. Their items are
  /// `item_terms` apart.
  LOOMTILE_PLAIN_FUNCTION void describe_input(const band_format& format, index_t item_terms) {
    const index_t size = config_.shape.term_size;
    auto* const taps = reinterpret_cast<index_t*>(call_.scratch + scratch_.taps);
    micro_.arguments.run = run_of(layout_, format, config_.in_parts);
    micro_.arguments.tap_count = list_taps(layout_, format, micro_.arguments.run, size, taps);
    if (layout_.joined_terms > 0) micro_.arguments.run = layout_.joined_terms;
    micro_.arguments.taps = taps;
    micro_.arguments.member_stride = layout_.rows.member(1) * format.row * size;
    micro_.arguments.channel_stride = format.channel * size;
    micro_.arguments.column_stride = format.column * size;
    micro_.arguments.block_stride =
        layout_.per_channel ? layout_.tile.channels() * micro_.arguments.channel_stride : 0;
    micro_.arguments.group_stride = layout_.group_terms * micro_.arguments.channel_stride;
    const index_t pitch = position_width_ > 1 ? 1 : layout_.columns.pitch() * format.column;
    input_strides_ = {item_terms * size, layout_.rows.pitch() * format.row * size, pitch * size};
  }

  /// `band` is the first input that the box's first output needs. Each call of the micro-kernel
  /// takes as many blocks as keep their weights in the first-level cache.
  LOOMTILE_PLAIN_FUNCTION void compute_band(const std::byte* band, const pixel_box& box) {
    micro_.arguments.input =
        band - input_strides_.offset(box.items.begin, box.rows.begin, box.columns.begin);
    const tile_shape& tile = layout_.tile;
    const bool has_masks = config_.epilogue.has_masks;
    const bool is_narrow = box.columns.size() < position_width_;
    micro_.to.lanes_in_row = is_narrow ? static_cast<int>(box.columns.size()) : tile.lanes;
    // A mask can cut a row short, or the last vector of channels, but cannot drop a whole vector.
    const index_t spare = layout_.spare_channels();
    const bool is_ragged = spare >= (has_masks ? tile.channels_per_vector() : 1);
    const bool is_staged =
        staging_.is_needed() || micro_.arguments.has_pieces || (is_narrow && !has_masks);

    const index_t budget = config_.l1_bytes / 2;
    // In a planar band, a block that reads only its own channels keeps their rows there too.
    const index_t each =
        layout_.block_bytes +
        (layout_.along_width() ? layout_.rows.reach() * micro_.arguments.block_stride : 0);
    channel_block block = first_block_;
    const auto skip = [&](index_t count) {
      LOOMTILE_PLAIN_LOOP
      for (; count > 0; --count) micro_.arguments.advance(block, tile.channels());
    };
    skip(blocks_.begin);
    for (index_t left = blocks_.size(), count = 0; left > 0; left -= count) {
      count = left * each <= budget ? left : max_of(budget / each, 1);
      if (layout_.overlap > 0 && block.first + count * tile.channels() > block.group_end) {
        // A block that overlaps takes a call of its own.
        if (count == 1) micro_.arguments.move_back(block, layout_.overlap);
        count = max_of(count - 1, 1);
      }
      const auto overhangs = [&] {
        return is_ragged && block.first + count * tile.channels() > block.group_end;
      };
      // Along the width, a ragged last block shares no cache lines with the others.
      if (overhangs() && !is_staged && layout_.along_width() && layout_.groups == 1 && count > 1)
        --count;
      if (is_staged || overhangs())
        count = min_of(count, max_of(staging_.capacity() / layout_.least_staged(), 1));
      const bool has_spare = overhangs();
      micro_.arguments.first_block = block;
      skip(count);
      micro_.arguments.end_channel = block.first;
      if (config_.aim_prefetches != nullptr) (this->*config_.aim_prefetches)(band, count, box);
      if (!is_staged && !has_spare) {
        multiply(box);
        continue;
      }
      const interval channels{micro_.arguments.first_block.first, block.first};
      multiply_staged({box, channels, 0, is_narrow && !has_masks ? position_width_ : 0,
                       min_of(count * tile.channels(), channels.size() + (has_spare ? spare : 0)),
                       has_spare || (is_narrow && !has_masks)});
    }
  }

  const direct_config& config_;
  const step_call& call_;
  direct_layout layout_;
  direct_scratch scratch_;
  interval blocks_;  ///< that this call computes
  float padding_;
  sweep with_border_[2];       ///< the rows and the columns
  index_t position_width_;     ///< the columns that one vector holds
  channel_block first_block_;  ///< of the image, from which `blocks_` count
  micro_call micro_;
  staging staging_;

 private:
  /// Sums of floats start from the bias, or else from the padding, which changes no sum or pool.
  void start_from_bias() {
    auto* const starts = reinterpret_cast<float*>(call_.scratch);
    const index_t channels = layout_.tile.channels();
    first_block_.starts = call_.scratch;
    if (config_.epilogue.bias < 0) {
      LOOMTILE_PLAIN_LOOP
      for (index_t i = 0; i < channels; ++i) starts[i] = config_.padding;
      return;
    }
    micro_.arguments.starts_stride = channels * index_t{sizeof(float)};
    first_block_.starts =
        padded_bias(micro_.to.operand(config_.epilogue.bias), layout_.groups, layout_.group_outputs,
                    layout_.group_blocks * channels, starts);
  }

  LOOMTILE_PLAIN_FUNCTION void multiply(const pixel_box& box) {
    const image& output = micro_.to.output();
    const index_t size = config_.epilogue.tensors[0].size;
    micro_.walk.configure(layout_.tile.mr, position_width_, config_.slides, input_strides_,
                          {output.n * size, output.h * size, output.w * size});
    micro_.walk.start(box);
    config_.multiply(micro_);
  }

  /// Cuts `whole` into parts that fit the buffers: whole items, or else rows, or else columns.
  /// Its `room_columns` are the least that a buffer's row must have.
  LOOMTILE_COMPACT void multiply_staged(const staged_box& whole) {
    const int mr = layout_.tile.mr;
    const index_t lanes = micro_.arguments.has_pieces ? layout_.tile.lanes : 1;
    const index_t pixels = staging_.capacity() / (whole.room_channels * lanes);
    pixel_extents size = whole.pixels.size();
    const index_t width = max_of(size.columns, whole.room_columns);
    const index_t in_row = ceil_div(width, position_width_);
    size = {lines_at_once(size.items, pixels / (size.rows * width), size.rows * in_row, mr),
            lines_at_once(size.rows, pixels / width, in_row, mr),
            width <= pixels
                ? width
                : lines_at_once(in_row, pixels / position_width_, 1, mr) * position_width_};
    staged_box part = whole;
    for (box_parts parts(whole.pixels, size, position_width_); parts.next(part.pixels);) {
      part.room_rows = part.pixels.rows.size();
      part.room_columns = max_of(part.pixels.columns.size(), whole.room_columns);
      staging_.enter(part);
      multiply(part.pixels);
      staging_.leave(part);
    }
  }

  walk_strides input_strides_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
