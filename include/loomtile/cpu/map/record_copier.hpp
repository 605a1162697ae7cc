// Copies the records of one piece by a plan of shuffles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "loomtile/cpu/map/record_shape.hpp"
#include "loomtile/cpu/simd/shuffle_plan.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

#if defined(LOOMTILE_PERMUTES_LANES)
/// A *group* of neighbouring records shares a plan.
class record_copier : record_shape {
 public:
  explicit record_copier(const record_piece& piece)
      : record_shape(piece.shape), piece_(piece), operands_(piece.operands) {}

  /// Returns false if no plan fits.
  LOOMTILE_COMPACT bool prepare() {
    const access_map& map = piece_.map;
    const box& wanted = piece_.wanted;
    take_loops(piece_.turns, piece_.depth);
    index_t offsets[max_bytes];
    offsets[0] = 0;
    index_t length = 1;
    for (int level = 0; level < count_; ++level) {
      const int axis = axes_[level];
      const axis_access access(map, axis);
      for (index_t i = wanted.shape[axis] - 1; i >= 0; --i) {
        const index_t index = wanted.origin[axis] + i;
        const bool leaves = map.border == border_kind::constant && access.is_outside(index);
        repeat(offsets, length, i, leaves ? outside : offset_along(map, operands_, axis, index));
      }
      length *= wanted.shape[axis];
    }
    const index_t most = along_.to == length ? max_of(min_of(room_, 512 / size_) / length, 1) : 1;
    group_ = ceil_div(along_.count, round_up(ceil_div(along_.count, most), streams));
    for (index_t i = 1; i < group_; ++i) repeat(offsets, length, i, i * along_.from);
    return plan(offsets, length * group_);
  }

  void run() const {
    std::byte* const to = operands_.data[0] + operands_.offset(0, piece_.at) * size_;
    const index_t from = operands_.offset(1, piece_.source) + least_;
    size_ == 1   ? run_loops<std::uint8_t>(depth_, to, from)
    : size_ == 2 ? run_loops<std::uint16_t>(depth_, to, from)
                 : run_loops<std::uint32_t>(depth_, to, from);
  }

 private:
  /// Groups that are copied side by side, so that they share the reading of the plan.
  static constexpr int streams = 4;
  /// Stays blank when true offsets are added to it.
  static constexpr index_t outside = shuffle_plan::blank / 2 * 3;

  /// Its strides are in elements.
  struct loop {
    index_t count, to, from;
  };

  /// Groups lie along the output's nearest loop, joined with those that continue it.
  LOOMTILE_COMPACT void take_loops(const map_turns* turns, int count) {
    for (; depth_ < count; ++depth_) {
      const map_turns& own = turns[depth_];
      const loop next{own.count, operands_.strides[0][own.axis] * own.step,
                      operands_.offset(1, own.source_step)};
      int level = depth_;
      for (; level > 0 && magnitude_of(loops_[level - 1].to) < magnitude_of(next.to); --level)
        loops_[level] = loops_[level - 1];
      loops_[level] = next;
    }
    if (depth_ > 0) along_ = loops_[--depth_];
    while (depth_ > 0 && loops_[depth_ - 1].to == along_.to * along_.count &&
           loops_[depth_ - 1].from == along_.from * along_.count)
      along_.count *= loops_[--depth_].count;
  }

  /// Makes the `turn`th run of `length` offsets from the first.
  LOOMTILE_KERNEL static void repeat(index_t* offsets, index_t length, index_t turn,
                                     index_t shift) {
    for (index_t i = 0; i < length; ++i)
      offsets[turn * length + i] = offsets[i] <= shuffle_plan::blank ? outside : offsets[i] + shift;
  }

  /// The last vector overlaps the one before it.
  LOOMTILE_KERNEL bool plan(const index_t* offsets, index_t length) {
    const index_t lanes = shuffle_plan::vector_bytes / size_;
    index_t largest = shuffle_plan::blank;
    least_ = -shuffle_plan::blank;
    for (index_t i = 0; i < length; ++i) {
      largest = max_of(largest, offsets[i]);
      if (offsets[i] > shuffle_plan::blank) least_ = min_of(least_, offsets[i]);
    }
    if (largest < least_ + lanes - 1 || length < lanes) return false;
    plan_.start(size_, largest + 1 - least_);
    last_vector_ = length - lanes;
    for (index_t next = 0; next < length; next += lanes) {
      const index_t* const own = offsets + min_of(next, last_vector_);
      index_t picked[shuffle_plan::vector_bytes];
      std::uint64_t stored = 0;
      for (index_t lane = 0; lane < lanes; ++lane) {
        const bool is_picked = own[lane] > shuffle_plan::blank;
        has_holes_ = has_holes_ || (!is_picked && piece_.constant == nullptr);
        picked[lane] = is_picked ? own[lane] - least_ : outside;
        stored |= std::uint64_t{is_picked || piece_.constant != nullptr} << lane;
      }
      stored_[plan_.vectors()] = masked_lanes::select(stored, size_);
      if (!plan_.add(picked)) return false;
    }
    return 3 * plan_.windows() <= length;  // or single moves would be as quick
  }

  /// The last group overlaps the one before it.
  template <class T>
  LOOMTILE_KERNEL void run_loops(int depth, std::byte* to, index_t from) const {
    if (depth > 0) {
      const loop& outer = loops_[depth_ - depth];
      for (index_t turn = 0; turn < outer.count; ++turn)
        run_loops<T>(depth - 1, to + turn * outer.to * size_, from + turn * outer.from);
      return;
    }
    T constant = 0;
    if (piece_.constant != nullptr) std::memcpy(&constant, piece_.constant, sizeof constant);
    const masked_lanes::raw filled = masked_lanes::filled(constant);
    const T* const source = reinterpret_cast<const T*>(operands_.data[1]) + from;
    const auto [count, to_stride, from_stride] = along_;  // local copies cannot alias the stores
    const index_t group = group_;
    const index_t vectors = plan_.vectors();
    const index_t last_vector = last_vector_;
    const bool has_holes = has_holes_;
    const index_t share = round_up(ceil_div(count, streams), group);
    for (index_t i = 0; i < share; i += group) {
      T* targets[streams];
      const T* sources[streams];
      LOOMTILE_UNROLLED
      for (int k = 0; k < streams; ++k) {
        const index_t first = min_of(i + k * share, count - group);
        targets[k] = reinterpret_cast<T*>(to) + first * to_stride;
        sources[k] = source + first * from_stride;
      }
      shuffle_plan::reader plan(plan_);
      LOOMTILE_PLAIN_LOOP
      for (index_t vector = 0; vector < vectors; ++vector) {
        masked_lanes::raw values[streams]{filled, filled, filled, filled};
        plan.pick(values, sources);
        const index_t first = min_of(vector * index_t{sizeof filled / sizeof(T)}, last_vector);
        if (has_holes) {
          const masked_lanes::selection stored = stored_[vector];
          LOOMTILE_UNROLLED
          for (int k = 0; k < streams; ++k)
            masked_lanes::store(targets[k] + first, stored, values[k]);
        } else {
          LOOMTILE_UNROLLED
          for (int k = 0; k < streams; ++k) masked_lanes::store(targets[k] + first, values[k]);
        }
      }
    }
  }

  shuffle_plan plan_;
  masked_lanes::selection stored_[max_bytes / shuffle_plan::vector_bytes];  ///< by vector
  const record_piece& piece_;
  const map_operands& operands_;
  loop along_{1, 0, 0};
  loop loops_[max_map_loops];  ///< the others, from the outermost
  int depth_ = 0;
  index_t group_ = 1;
  index_t last_vector_ = 0;  ///< where it starts in a group
  bool has_holes_ = false;   ///< for other operands to fill
  index_t least_ = 0;        ///< the offset that the plan's count from
};

/// Returns false, having copied nothing, if no plan fits.
LOOMTILE_SHARED bool copy_records(const record_piece& piece) {
  record_copier copier(piece);
  const bool fits = copier.prepare();
  if (fits) copier.run();
  return fits;
}

inline constexpr bool has_record_copier = true;
#else
inline bool copy_records(const record_piece& /*piece*/) { return false; }

inline constexpr bool has_record_copier = false;
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
