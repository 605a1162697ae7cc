// A formula's access maps. Each covers all the reads of one operand.
#pragma once

#include "loomtile/formula/bounds.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Indices that lie within `around` of `advance * (variable / period)`.
struct index_band {
  int variable = -1;  ///< of the result; -1 if none moves them
  repetition motion;
  index_range around;
  bool is_unknown = false;  ///< `around` depends on a `dyn` extent
  bool is_any = false;      ///< they may be anywhere on the axis
};

LOOMTILE_COMPACT constexpr index_band band_of(const formula_view& formula, int index,
                                              const variable_extents& extents) {
  const formula_node& node = formula[index];
  const variable_set moving = node.variables & variables_below(formula.rank);
  index_band band;
  band.is_any = !node.is_index() || std::popcount(moving) > 1;
  if (band.is_any) return band;
  variable_ranges box = extents.ranges();
  if (moving != 0) {
    band.variable = std::countr_zero(moving);
    band.motion = repetition_of(formula, index, band.variable);
    box[band.variable] = {0, band.motion.period - 1};
    band.is_any = band.motion.advance < 1 || (has_bit(node.tangled, band.variable) &&
                                              band.motion.period > longest_searched_period);
  }
  band.around = range_of(formula, index, box);
  band.is_unknown = (node.variables & ~moving & extents.with_extent(dyn)) != 0;
  return band;
}

LOOMTILE_COMPACT constexpr void formula_access(access_map& map, const formula_view& formula,
                                               int place, const variable_extents& extents) {
  const operand_border& border = formula.operands[place].border;
  map.border = border.kind;
  for (int axis = 0; axis < map.operand.rank(); ++axis) {
    index_band all;
    bool is_first = true;
    for_each_index(formula, [&](index_use use) {
      if (use.place != place || use.axis != axis) return;
      const index_band own = band_of(formula, use.index, extents);
      if (std::exchange(is_first, false)) all = own;
      all.is_any =
          all.is_any || own.is_any || own.variable != all.variable || own.motion != all.motion;
      all.is_unknown = all.is_unknown || own.is_unknown;
      all.around = all.around.with(own.around);
    });
    if (all.is_any) {
      map.read_any(axis);
      continue;
    }
    map.offsets[axis] = all.around.low - border.before[axis];
    if (all.variable >= 0) map.add({axis, all.variable, all.motion.advance, all.motion.period});
    if (all.is_unknown || all.around.size() > 1)
      map.reduce(axis, all.is_unknown ? dyn : all.around.size());
    if (all.variable >= 0 && border.added(axis) > 0) map.indivisible |= 1U << all.variable;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
