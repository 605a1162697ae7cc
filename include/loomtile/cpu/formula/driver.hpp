// Cuts a range of a formula's result into blocks. For each it stages what cannot be read in place,
// calls the compiled loops, and takes the values through the epilogue.
#pragma once

#include <cstddef>
#include <new>
#include <span>

#include "loomtile/cpu/formula/staging.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class formula_driver {
 public:
  /// Strides are not known yet, so it allows for a copy of every tensor, up to a limit. What is
  /// padded must always fit.
  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const formula_config& config,
                                                       const step_call& call) {
    const variable_extents all = config.extents_in(call);
    return table_bytes(config) + buffer_bytes(config) + room_for_copies(config, call, all);
  }

  LOOMTILE_SHARED_COMPACT static void run(const formula_config& config, const step_call& call) {
    const box wanted = box_of(call);
    if (element_count(wanted.shape) == 0) return;
    formula_driver(config, call, wanted).cut_along(0, true);
  }

 private:
  static constexpr index_t usual_room = 192 << 10;
  static constexpr index_t usual_buffer = 16 << 10;

  static index_t table_bytes(const formula_config& config) {
    return round_up(config.group_count * index_t{sizeof(group_reader) + sizeof(formula_cursor)},
                    buffer_alignment);
  }

  /// The last block along an axis also takes what is too short for a tile. These are the largest.
  LOOMTILE_COMPACT static variable_extents largest(const formula_config& config,
                                                   variable_extents all, const index_t* blocks) {
    for (int axis = 0; axis < config.formula.rank; ++axis) {
      const index_t tile = config.loops.tile[axis];
      all.of[axis] = min_of(all[axis], (blocks == nullptr ? tile : blocks[axis]) + tile - 1);
    }
    return all;
  }

  static index_t buffer_bytes(const formula_config& config) {
    index_t bytes = size_of(config.formula[config.formula.root()].type);
    for (int axis = 0; axis < config.formula.rank; ++axis) bytes *= 2 * config.loops.tile[axis] - 1;
    return round_up(max_of(bytes, usual_buffer), buffer_alignment);
  }

  LOOMTILE_COMPACT static index_t room_for_copies(const formula_config& config,
                                                  const step_call& call,
                                                  const variable_extents& all) {
    index_t whole = 0;
    index_t padded = 0;
    for (int group = 0; group < config.group_count; ++group) {
      const group_reader reader(config, group, call);
      if (reader.may_be_staged()) whole += reader.bytes_for(all);
      if (reader.is_padded()) padded += reader.bytes_for(largest(config, all, nullptr));
    }
    return max_of(min_of(whole, usual_room), padded);
  }

  LOOMTILE_COMPACT formula_driver(const formula_config& config, const step_call& call,
                                  const box& wanted)
      : config_(config),
        call_(call),
        rank_(config.formula.rank),
        extents_(config.extents_in(call)),
        readers_(reinterpret_cast<group_reader*>(call.scratch),
                 static_cast<std::size_t>(config.group_count)),
        cursors_(reinterpret_cast<formula_cursor*>(call.scratch + readers_.size_bytes())),
        buffer_(call.scratch + table_bytes(config)),
        size_(size_of(config.formula[config.formula.root()].type)),
        block_(extents_.ranges()) {
    const tensor_ref& output = call.output();
    is_buffered_ = config.epilogue != nullptr ||
                   (output.strides[config.columns] != 1 && output.shape[config.columns] > 1);
    next_ = {cursors_, &extents_, {static_cast<std::byte*>(output.data), {}}, {}, true};
    for (int axis = 0; axis < rank_; ++axis) {
      wanted_[axis] = {wanted.origin[axis], wanted.origin[axis] + wanted.shape[axis]};
      next_.output.strides[axis] = output.strides[axis];
      const interval body = body_of(axis);
      is_all_in_tiles_ = is_all_in_tiles_ && body.size() >= config.loops.tile[axis] &&
                         body.size() == wanted_[axis].size();
    }
    for (int group = 0; group < config.group_count; ++group) {
      (new (&readers_[static_cast<std::size_t>(group)]) group_reader(config, group, call))
          ->point_in_place(cursors_[group]);
    }
    order_axes();
    room_ = room_for_copies(config, call, extents_);
    // If even one tile's copies are too large, strided tensors are read a lane at a time.
    if (!size_blocks()) next_.has_unit_strides = is_all_in_tiles_ = false, size_blocks();
    std::byte* room = buffer_ + buffer_bytes(config);
    for (group_reader& reader : readers_) {
      if (is_staged(reader))
        reader.use_room(
            std::exchange(room, room + reader.bytes_for(largest(config_, extents_, blocks_))));
      reader.load_constant(call);
    }
  }

  /// The whole granules of the range.
  interval body_of(int axis) const {
    const index_t granule = config_.granules[axis];
    return {round_up(wanted_[axis].begin, granule), wanted_[axis].end / granule * granule};
  }

  bool is_staged(const group_reader& reader) const {
    if (reader.is_strided()) return reader.is_padded() || next_.has_unit_strides;
    return reader.is_padded() && !(reader.pads_in_place() && is_all_in_tiles_);
  }

  /// The rows and the columns go last. If the rows share reads, all rows of some columns come in
  /// turn.
  void order_axes() {
    int count = 0;
    for (int axis = 0; axis < rank_; ++axis) {
      if (axis != config_.columns && axis != config_.loops.rows) order_[count++] = axis;
    }
    if (config_.loops.rows >= 0) order_[count++] = config_.loops.rows;
    order_[count] = config_.columns;
    if (config_.loops.shares_reads) std::swap(order_[count], order_[count - 1]);
  }

  /// How far the blocks exceed the buffer, the room for copies, and the cache for what rows share.
  LOOMTILE_COMPACT index_t excess(bool counts_cache) const {
    const variable_extents sizes = largest(config_, extents_, blocks_);
    index_t buffered = is_buffered_ ? size_ : 0;
    for (int axis = 0; axis < rank_; ++axis) buffered = capped_product(buffered, sizes[axis]);
    index_t staged = 0;
    index_t shared = 0;
    for (const group_reader& reader : readers_) {
      if (is_staged(reader)) staged += reader.bytes_for(sizes);
      if (counts_cache && config_.loops.shares_reads && reader.depends_on(config_.columns) &&
          !reader.depends_on(config_.loops.rows))
        shared += reader.bytes_for(sizes);
    }
    return max_of(buffered - buffer_bytes(config_), 0) + max_of(staged - room_, 0) +
           max_of(shared - config_.l1_bytes / 2, 0);
  }

  /// Halves the blocks while that helps: first to sizes that are still efficient, from the
  /// outermost axis, and then if need be to single tiles. Returns whether they fit.
  LOOMTILE_COMPACT bool size_blocks() {
    const formula_loops& loops = config_.loops;
    for (int axis = 0; axis < rank_; ++axis)
      blocks_[axis] = round_up(loops.block[axis] > 0 ? loops.block[axis] : wanted_[axis].size(),
                               loops.tile[axis]);
    for (const bool is_gentle : {true, false}) {
      for (int level = 0; level < rank_; ++level) {
        const int axis = level == rank_ - 1                      ? config_.columns
                         : level == rank_ - 2 && loops.rows >= 0 ? loops.rows
                                                                 : order_[level];
        const index_t tile = loops.tile[axis];
        const index_t efficient = axis == config_.columns      ? 128
                                  : axis == config_.loops.rows ? (is_buffered_ ? 1 : 16)
                                                               : 1;
        for (index_t over = excess(is_gentle); over > 0 && blocks_[axis] > tile;) {
          const index_t before = std::exchange(blocks_[axis], round_up(blocks_[axis] / 2, tile));
          const index_t left = excess(is_gentle);
          if (is_gentle && (left == over || blocks_[axis] < efficient)) {
            blocks_[axis] = before;
            break;
          }
          over = left;
        }
      }
    }
    return excess(false) == 0;
  }

  /// Along each axis, what lies before the first granule or after the last goes a vector at a time.
  LOOMTILE_COMPACT void cut_along(int level, bool in_tiles) {
    if (level == rank_) return compute_block(in_tiles && next_.has_unit_strides);
    const int axis = order_[level];
    const interval all = wanted_[axis];
    const index_t tile = config_.loops.tile[axis];
    const auto visit = [&](index_t begin, index_t end, bool holds_tiles) {
      block_[axis] = {begin, end - 1};
      if (begin < end) cut_along(level + 1, in_tiles && holds_tiles);
    };
    const interval body = body_of(axis);
    if (body.size() < tile) {
      for (index_t begin = all.begin; begin < all.end; begin += tile)
        visit(begin, min_of(begin + tile, all.end), false);
      return;
    }
    visit(all.begin, body.begin, false);
    for (index_t begin = body.begin, end = 0; begin < body.end; begin = end) {
      end = begin + blocks_[axis];
      if (end > body.end - tile) end = body.end;
      visit(begin, end, true);
    }
    visit(body.end, all.end, false);
  }

  LOOMTILE_COMPACT void compute_block(bool in_tiles) {
    for (std::size_t group = 0; group < readers_.size(); ++group)
      readers_[group].point_for(block_, in_tiles, cursors_[group]);
    if (!is_buffered_) return call_loops(0, in_tiles);

    buffered_block block{{{}, extents::zeros(rank_)}, buffer_, {}};
    index_t stride = block_[config_.columns].size();
    next_.output.origin = buffer_;
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      block.part.origin[axis] = block_[axis].low;
      block.part.shape[axis] = block_[axis].size();
      block.strides[axis] = next_.output.strides[axis] = axis == config_.columns ? 1 : stride;
      if (axis != config_.columns) stride *= block_[axis].size();
      next_.output.origin -= block_[axis].low * block.strides[axis] * size_;
    }
    call_loops(0, in_tiles);
    config_.write(config_, call_, block);
  }

  LOOMTILE_COMPACT void call_loops(int axis, bool in_tiles) {
    if (axis == rank_) return (in_tiles ? config_.in_tiles : config_.in_vectors)(next_);
    const interval all{block_[axis].low, block_[axis].high + 1};
    const index_t step = axis == config_.columns || axis == config_.loops.rows ? all.size()
                         : in_tiles ? config_.loops.tile[axis]
                                    : 1;
    for (index_t begin = all.begin; begin < all.end; begin += step) {
      next_.wanted[axis] = {min_of(begin, all.end - step), min_of(begin + step, all.end)};
      call_loops(axis + 1, in_tiles);
    }
  }

  const formula_config& config_;
  const step_call& call_;
  int rank_;
  variable_extents extents_;
  std::span<group_reader> readers_;  ///< this and the next two lie in the scratch memory
  formula_cursor* cursors_;
  std::byte* buffer_;
  index_t size_;  ///< of a value
  index_t room_ = 0;
  bool is_buffered_ = false;
  bool is_all_in_tiles_ = true;
  interval wanted_[max_rank];
  int order_[max_rank]{};
  index_t blocks_[max_rank]{};
  variable_ranges block_;  ///< the one at hand, with all values of the reductions' variables
  formula_call next_{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
