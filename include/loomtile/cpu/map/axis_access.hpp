// Finds the stretches of an axis on which an access map is a nest of strided loops.
#pragma once

#include <utility>

#include "loomtile/cpu/map/nest.hpp"
#include "loomtile/expr/access.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An affine access along one axis of the result.
class axis_access {
 public:
  LOOMTILE_COMPACT axis_access(const access_map& map, int axis) : map_(map), axis_(axis) {
    for (const index_term& term : map) {
      if (term.result_axis != axis) continue;
      shift_ = term.shift;
      add_period(term.divisor);
      add_period(term.divisor * term.modulus);
      int sharing = 0;
      for (const index_term& other : map) sharing += other.axis == term.axis ? 1 : 0;
      if (sharing == 1 && term.scale == 1 && term.modulus == 0) bounded_ = &term;
    }
  }

  /// Whether the result's `index` reads past the operand's edge.
  bool is_outside(index_t index) const {
    return bounded_ != nullptr && (place_of(index) < 0 || place_of(index) >= extent());
  }

  /// `source`, moved as the result's `index` moves it, and then by the border's rule.
  LOOMTILE_COMPACT position moved(position source, index_t index) const {
    for (const index_term& term : map_) {
      if (term.result_axis == axis_) source[term.axis] += term.at(index);
    }
    if (is_outside(index) && map_.border != border_kind::constant)
      source[bounded_->axis] = border_source(map_.border, place_of(index), extent());
    return source;
  }

  /// Adds the loops of the longest piece from `index` to at most `end`, and returns its length.
  LOOMTILE_COMPACT index_t add_loops(index_t index, index_t end, const position& source,
                                     map_turns*& next) const {
    end = min_of(end, next_turning(index));
    const position first = moved(source, index);
    for (int level = 0;; ++level) {
      const index_t period = periods_[level];
      index_t count = (end - index) / period;
      bool is_last = level + 1 == levels_;
      if (!is_last) {
        const index_t left = periods_[level + 1] - (index + shift_) % periods_[level + 1];
        is_last = left < periods_[level + 1] || count * period < left;
        count = min_of(count, left / period);
      }
      if (count > 1) {
        *next = {count, axis_, period, moved(source, index + period)};
        for (int axis = 0; axis < max_rank; ++axis) next->source_step[axis] -= first[axis];
        ++next;
      }
      if (is_last) return count * period;
    }
  }

 private:
  LOOMTILE_COMPACT void add_period(index_t period) {
    int level = 0;
    while (level < levels_ && periods_[level] < period) ++level;
    if (period == 0 || (level < levels_ && periods_[level] == period)) return;
    for (++levels_; level < levels_; ++level) std::swap(period, periods_[level]);
  }

  index_t extent() const { return map_.operand[bounded_->axis]; }
  index_t place_of(index_t index) const {
    return map_.offsets[bounded_->axis] + bounded_->at(index);
  }

  /// The next index at which the access enters or leaves the operand, wraps, or is reflected.
  index_t next_turning(index_t index) const {
    if (bounded_ == nullptr) return max_elements;
    const index_t place = place_of(index);
    index_t next = place < 0 ? 0 : extent();
    if (is_outside(index) && map_.border >= border_kind::reflect && extent() > 1) {
      const index_t run = map_.border == border_kind::wrap ? extent() : extent() - 1;
      next = place + run - (place % run + run) % run;
    } else if (place >= extent()) {
      return max_elements;
    }
    return (next - map_.offsets[bounded_->axis]) * bounded_->divisor - shift_;
  }

  const access_map& map_;
  int axis_;
  const index_term* bounded_ = nullptr;  ///< the term that may lead outside the operand
  index_t shift_ = 0;
  /// The steps of the index at which some term changes or starts again. Each divides the next.
  index_t periods_[2 * max_rank + 1]{1};
  int levels_ = 1;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
