#pragma once

#include "loomtile/expr/window.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A step's footprint along one axis: the core's window, then the epilogue's pool. Cells are
/// counted from the start of the padding.
struct sweep {
  placed_slide window;
  slide pool;
  index_t outputs = 0;

  /// The cells from one output's first to the next one's.
  constexpr index_t pitch() const { return index_t{window.stride} * pool.stride; }
  /// The cells from an output's first to the first of one member of its pool window.
  constexpr index_t member(index_t place) const { return place * pool.dilation * window.stride; }
  /// The cells that one output needs.
  constexpr index_t reach() const { return member(pool.size - 1) + window.reach(); }
  /// The cells that `count` outputs need.
  constexpr index_t span(index_t count) const { return (count - 1) * pitch() + reach(); }

  /// The outputs that need no padding.
  constexpr interval interior() const {
    const index_t room = window.extent + window.before - reach();
    return {ceil_div(window.before, pitch()), room < 0 ? 0 : min_of(room / pitch() + 1, outputs)};
  }

  constexpr bool meets_padding(interval part) const {
    return part.begin * pitch() < window.before || span(part.end) > window.extent + window.before;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
