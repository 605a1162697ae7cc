// What the targets' cost models share.
#pragma once

#include "loomtile/plan/image_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Each `dyn` extent as in `guess`, and none of them zero.
constexpr image_extents with_guesses(image_extents shape, image_extents guess) {
  const auto known = [](index_t extent, index_t other) {
    return extent == dyn ? other : max_of(extent, 1);
  };
  return {known(shape.n, guess.n), known(shape.c, guess.c), known(shape.h, guess.h),
          known(shape.w, guess.w)};
}

constexpr double larger_of(double a, double b) { return a < b ? b : a; }

}  // namespace loomtile::inline LOOMTILE_ISA::detail
