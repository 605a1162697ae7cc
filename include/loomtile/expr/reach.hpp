// Bounds inference: the part of an operand that a range of the result needs.
#pragma once

#include "loomtile/expr/access.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How one axis of an operand moves with one of the result, if it does so steadily forwards. The
/// access is then *local* along that axis: a band of the result needs only a band of the operand.
struct axis_reach {
  constexpr axis_reach() = default;

  LOOMTILE_COMPACT constexpr axis_reach(const access_map& map, int result_axis) {
    if (result_axis < 0) return;
    for (const index_term& each : map) {
      if (each.result_axis != result_axis || each.modulus != 0 || each.scale < 1) continue;
      axis = each.axis;
      term = each;
    }
    if (!is_local()) return;
    offset = map.offsets[axis];
    extent = map.operand[axis];
    outputs = map.result[result_axis];
    border = map.border;
    int moves = 0;  // any further term would move the axis too, even one in the same index
    for (const index_term& each : map) {
      if (each.axis != axis) continue;
      if (each.kind == term_kind::reduced) {
        span += (each.modulus - 1) * each.scale;
      } else {
        ++moves;
      }
    }
    is_tied = map.is_tied_to(result_axis);
    if (moves > 1 || (is_tied && border == border_kind::wrap)) axis = -1;
  }

  constexpr bool is_local() const { return axis >= 0; }

  /// Whether each output reads just the input of the same index.
  constexpr bool is_aligned() const {
    return is_local() && term.is_plain() && offset == 0 && span == 1 && !is_tied;
  }

  /// Whether all ranges of one length read equally many inputs.
  constexpr bool is_steady() const { return term.kind == term_kind::affine && term.divisor == 1; }

  /// The indices that a range of outputs reads. What lies outside the operand is its border.
  constexpr interval covered_by(interval part) const {
    return {first_of(part.begin), first_of(part.end - 1) + span};
  }

  /// The operand's own elements that those need. As `part` moves on, neither end ever moves back.
  constexpr interval inputs_for(interval part) const {
    interval read = covered_by(part);
    if (border == border_kind::edge) {
      read = {min_of(read.begin, extent - 1), max_of(read.end, 1)};
    } else if (border == border_kind::reflect) {
      const interval all = covered_by({0, outputs});
      read = {min_of(read.begin, 2 * extent - 1 - all.end), max_of(read.end, 1 - all.begin)};
    }
    return {min_of(max_of(read.begin, 0), extent), max_of(min_of(read.end, extent), 0)};
  }

  int axis = -1;  ///< the operand's
  index_term term;
  index_t offset = 0;
  index_t span = 1;  ///< from the first input of an output to just past its last
  index_t extent = 0;
  index_t outputs = 0;
  border_kind border = border_kind::constant;
  bool is_tied = false;

 private:
  constexpr index_t first_of(index_t output) const {
    return offset + (term.kind == term_kind::resampled
                         ? term.resample(output, extent, outputs).index
                         : term.at(output));
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
