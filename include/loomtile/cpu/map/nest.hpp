// A nest of strided loops over a program's tensors. It orders and merges its loops by the strides
// that a run has, so no kernel is compiled for a layout.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/cpu/map/plane.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Each turn moves the output by `step` along `axis`, and the sources by `source_step`, or with a
/// table to its next index times that.
struct map_turns {
  index_t count;
  int axis;
  index_t step;
  position source_step;
  const index_table* table = nullptr;
};

/// The same step along `axis` for the output and for the sources.
inline map_turns turns_along(int axis, index_t count, const index_table* table = nullptr) {
  map_turns turns{count, axis, 1, {}, table};
  turns.source_step[axis] = 1;
  return turns;
}

inline constexpr int max_map_loops = 3 * max_rank;

class map_nest {
 public:
  /// The operands' addresses may change between runs, but not their strides.
  explicit map_nest(const map_operands& operands)
      : operands_(operands), program_(operands.program) {}

  LOOMTILE_SHARED void prepare(const map_turns* turns, int count) {
    depth_ = 0;
    for (int place = 0; place < program_.count; ++place) starts_[place] = 0;
    for (int i = 0; i < count; ++i) {
      if (turns[i].count > 1 || turns[i].table != nullptr) add(turns[i], loops_[i]);
    }
    merge();
    choose_plane();
  }

  /// The loops start at `at` in the output, and at `source` in the sources.
  LOOMTILE_SHARED void run(const position& at, const position& source) {
    std::byte* first[max_map_tensors];
    for (int place = 0; place < program_.count; ++place) {
      const index_t offset = operands_.offset(place, is_source(place) ? source : at);
      first[place] = operands_.data[place] + (starts_[place] + offset) * size_at(place);
    }
    run_loops(depth_, first);
  }

 private:
  static constexpr strided_loop single_turn{1, nullptr, {}};
  /// A plane with fewer elements spends most of its time on setting up.
  static constexpr index_t small_plane = 32;

  bool is_source(int place) const { return place >= program_.first_source; }
  index_t size_at(int place) const { return program_.tensors[place].size; }

  /// Loops go forward through the output where they can, and are sorted by its strides.
  void add(const map_turns& turns, strided_loop& loop) {
    const bool reverses = operands_.strides[0][turns.axis] < 0 && turns.table == nullptr;
    loop.count = turns.count;
    loop.table = turns.table;
    for (int place = 0; place < program_.count; ++place) {
      const index_t stride = is_source(place) ? operands_.offset(place, turns.source_step)
                                              : operands_.strides[place][turns.axis] * turns.step;
      loop.strides[place] = reverses ? -stride : stride;
      if (reverses) starts_[place] += (turns.count - 1) * stride;
    }
    int level = depth_++;
    for (; level > 0 && magnitude_of(order_[level - 1]->strides[0]) > magnitude_of(loop.strides[0]);
         --level)
      order_[level] = order_[level - 1];
    order_[level] = &loop;
  }

  /// Makes one loop of those that continue one another in every tensor.
  void merge() {
    for (int level = 1; level < depth_;) {
      strided_loop& inner = *order_[level - 1];
      const strided_loop& outer = *order_[level];
      bool continues = inner.table == nullptr && outer.table == nullptr;
      for (int place = 0; continues && place < program_.count; ++place)
        continues = outer.strides[place] == inner.strides[place] * inner.count;
      if (continues) {
        inner.count *= take(level).count;
      } else {
        ++level;
      }
    }
  }

  /// Takes a loop out of the nest.
  LOOMTILE_NOINLINE const strided_loop& take(int level) {
    if (level < 0 || level >= depth_) return single_turn;
    const strided_loop& loop = *order_[level];
    --depth_;
    LOOMTILE_PLAIN_LOOP
    for (; level < depth_; ++level) order_[level] = order_[level + 1];
    return loop;
  }

  /// Rows lie along the output's nearest elements, unless less is staged the other way round.
  void choose_plane() {
    const strided_loop& along = take(0);
    const strided_loop& across = take(level_across(along));
    const plane_shape usual(program_, along, across);
    const plane_shape turned(program_, across, along);
    const bool turns = program_.compute != nullptr && across.count > 1 &&
                       turned.staged_bytes(false) < usual.staged_bytes(false);
    plane_.prepare(turns ? turned : usual);
  }

  /// The loop along the nearest elements of a tensor in another layout, so that it is transposed.
  /// Otherwise it is the output's next loop, or the longest if that is too short.
  int level_across(const strided_loop& along) const {
    int chosen = -1;
    int longest = -1;
    bool transposes = false;
    for (int level = 0; level < depth_; ++level) {
      const strided_loop& loop = *order_[level];
      if (loop.table != nullptr && along.table != nullptr) continue;
      if (longest < 0 || loop.count > order_[longest]->count) longest = level;
      if (chosen < 0) chosen = level;
      for (int place = 1; place < program_.count && !transposes; ++place) {
        transposes = magnitude_of(loop.strides[place]) == 1 &&
                     magnitude_of(along.strides[place]) > 1 && loop.table == nullptr;
        if (transposes) chosen = level;
      }
    }
    // Rows of a cache line or more can be taken in any order.
    const index_t least = along.count >= 16 && !transposes ? 16 * small_plane : small_plane;
    return chosen >= 0 && along.count * order_[chosen]->count < least ? longest : chosen;
  }

  LOOMTILE_KERNEL void run_loops(int depth, std::byte* const* first) {
    if (depth == 0) return plane_.run(first);
    const strided_loop& loop = *order_[depth - 1];
    std::byte* next[max_map_tensors];
    for (index_t turn = 0; turn < loop.count; ++turn) {
      const index_t index = loop.table == nullptr ? turn : loop.table->indices[turn];
      for (int place = 0; place < program_.count; ++place) {
        next[place] =
            first[place] + (is_source(place) ? index : turn) * loop.strides[place] * size_at(place);
      }
      depth == 1 ? plane_.run(next) : run_loops(depth - 1, next);
    }
  }

  map_plane plane_;
  const map_operands& operands_;
  const map_program& program_;
  strided_loop loops_[max_map_loops];
  strided_loop* order_[max_map_loops];  ///< those outside the plane, from the innermost
  int depth_ = 0;
  index_t starts_[max_map_tensors];  ///< the offsets at which reversed loops start
};

/// The driver of a step that is all element-wise.
LOOMTILE_SHARED void run_elementwise(const map_program& program, const step_call& call) {
  const box wanted = box_of(call);
  if (element_count(wanted.shape) == 0) return;
  map_operands operands(program);
  operands.bind_step(call);
  map_turns turns[max_rank];
  const int rank = wanted.shape.rank();
  for (int axis = 0; axis < rank; ++axis) turns[axis] = turns_along(axis, wanted.shape[axis]);
  map_nest nest(operands);
  nest.prepare(turns, rank);
  nest.run(wanted.origin, wanted.origin);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
