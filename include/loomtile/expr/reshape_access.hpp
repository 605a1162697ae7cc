// The access map of a reshape, as splits and merges of axes.
#pragma once

#include "loomtile/expr/access.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

constexpr index_t late_product(index_t product, index_t extent) {
  return product == known_later || extent == dyn ? known_later : product * extent;
}

/// The operand's axes from `first` to before `end` become one axis of the result, whose innermost
/// `divisor` indices are accounted for already.
LOOMTILE_NOINLINE constexpr void merge_axes(access_map& map, int first, int end, int result_axis,
                                            index_t scale = 1, index_t divisor = 1) {
  while (first < end && map.operand[first] == 1) ++first;
  for (int axis = end - 1; axis >= first; --axis) {
    const index_t extent = map.operand[axis] == dyn ? dyn : max_of(map.operand[axis] / scale, 1);
    if (map.operand[axis] == 1) continue;
    map.add({axis, result_axis, scale, divisor, axis == first ? 0 : late_product(1, extent)});
    divisor = late_product(divisor, extent);
    scale = 1;
  }
}

/// Matches the axes of both shapes. `kept` has a bit for each axis that is known to have the same
/// extent in both, even if that is `dyn`. Axes that neither split nor merge, such as those of
/// [6, 4] and [4, 6], may be read at any index.
LOOMTILE_COMPACT constexpr void match_reshaped_axes(access_map& map, unsigned kept) {
  const extents& from = map.operand;
  const extents& to = map.result;
  map.is_in_order = true;
  if (element_count(to) == 0) return;

  int first = 0;
  int result_first = 0;
  while (first < from.rank() && result_first < to.rank()) {
    const bool is_kept = first == result_first && ((kept >> first) & 1U) != 0;
    if (is_kept || (from[first] == to[result_first] && from[first] != dyn)) {
      map.add({first++, result_first++});
    } else if (from[first] == 1 || to[result_first] == 1) {
      ++(from[first] == 1 ? first : result_first);
    } else {
      break;
    }
  }

  // From the back, each term takes the largest factor that both axes have left.
  int axis = from.rank() - 1;
  int result_axis = to.rank() - 1;
  index_t scale = 1;
  index_t divisor = 1;
  while (true) {
    for (; axis >= first && from[axis] == scale; scale = 1) --axis;
    for (; result_axis >= result_first && to[result_axis] == divisor; divisor = 1) --result_axis;
    if (axis < first || result_axis < result_first) return;
    if (result_axis == result_first)
      return merge_axes(map, first, axis + 1, result_axis, scale, divisor);
    const index_t left = from[axis] == dyn ? dyn : from[axis] / scale;
    const index_t wanted = to[result_axis] == dyn ? dyn : to[result_axis] / divisor;
    if (axis == first) {
      map.add({axis, result_axis--, scale, divisor});
      scale = late_product(scale, wanted);
      divisor = 1;
      continue;
    }
    const index_t common = min_of(left, wanted);
    if (common <= 0 || left % common != 0 || wanted % common != 0) break;
    map.add({axis, result_axis, scale, divisor, common == wanted ? 0 : common});
    scale *= common;
    divisor *= common;
  }
  for (; axis >= first; --axis) map.read_any(axis);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
