// How Winograd's algorithm takes a window apart along one axis.
//
// F(m, r) gives m outputs of r adjacent taps from m + r - 1 products, one for each *point*. A
// window with a stride is the sum of its *phases*, which each have no stride on every so-many-th
// input. A long phase is the sum of its *sections*. These *parts* share their points, so their
// products are summed like further channels, and are transformed back only once:
//
//   7 taps with stride 2, for 4 outputs:   taps 0 2 4 6 by F(4, 4), taps 1 3 5 by F(4, 3)
//                                          13 products in place of 28, summed into 7 points
//
// A patch of one output leaves the axis as it is: each tap is a part, and there is one point.
#pragma once

#include "loomtile/expr/window.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The error grows quickly with more of either.
inline constexpr int max_points = 8;
inline constexpr int max_part_taps = 5;

/// A *long* part has `taps` taps, and a *short* one has one fewer and does without the last point.
/// The long ones come first.
struct winograd_axis {
  constexpr winograd_axis(const slide& window, int outputs)
      : patch(outputs),
        size(window.size),
        stride(window.stride),
        sections(static_cast<int>(
            ceil_div(ceil_div(size, stride),
                     patch == 1 ? 1 : min_of(max_part_taps, max_points - patch + 1)))),
        taps(static_cast<int>(ceil_div(size, index_t{stride} * sections))),
        parts(taps == 1 ? size : stride * sections),
        long_parts(size - parts * (taps - 1)),
        points(patch + taps - 1) {}

  int patch;
  int size, stride;  ///< of the window
  int sections;      ///< in each phase
  int taps;
  int parts, long_parts;
  int points;

  constexpr bool is_short(int part) const { return part >= long_parts; }
  constexpr int taps_in(int part) const { return is_short(part) ? taps - 1 : taps; }
  /// A part reads as many inputs as it has points.
  constexpr int points_in(int part) const { return is_short(part) ? points - 1 : points; }
  constexpr int parts_at(int point) const { return point + 1 < points ? parts : long_parts; }

  /// The place in the window of a part's first tap, and so of its first input. The rest follow a
  /// stride apart. Parts take the phases in turn.
  constexpr int first_tap(int part) const {
    int first = part % stride;
    for (int earlier = first; earlier < part; earlier += stride) first += taps_in(earlier) * stride;
    return first;
  }

  /// The products of the parts before this one.
  constexpr int products_before(int part) const {
    return part * points - (is_short(part) ? part - long_parts : 0);
  }
  constexpr int products() const { return products_before(parts); }
  /// The inputs that `patches` neighbours read.
  constexpr index_t span(index_t patches = 1) const {
    return (patches * patch - 1) * stride + size;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
