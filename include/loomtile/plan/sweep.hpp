#pragma once

#include "loomtile/expr/window.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Says which inputs a step's outputs need along one axis. It composes two windows: the core's, and
/// then that of the pool in its epilogue, which has no padding of its own.
struct sweep {
  placed_slide window;
  slide pool;
  index_t outputs = 0;

  /// The distance in the input between the footprints of neighbouring outputs.
  constexpr index_t pitch() const { return index_t{window.stride} * pool.stride; }
  /// The distance in the input from the start of a footprint to the window of one member of the
  /// pool.
  constexpr index_t member(index_t place) const { return place * pool.dilation * window.stride; }
  /// The length of input, with padding, that `count` consecutive outputs need.
  constexpr index_t span(index_t count) const { return window.span(pool.span(count)); }
  /// The same for one output.
  constexpr index_t reach() const { return span(1); }
  /// The inverse of `span`: how many outputs can be computed from `length` inputs.
  constexpr index_t outputs_in(index_t length) const {
    return pool.windows_in(window.windows_in(length));
  }

  /// The inputs that a range of outputs needs. What lies outside the image is padding.
  constexpr interval inputs_for(interval part) const {
    const index_t first = part.begin * pool.stride;
    return window.inputs_for({first, first + pool.span(part.size())});
  }

  /// The outputs that need no padding.
  constexpr interval interior() const {
    return {ceil_div(window.before, pitch()),
            min_of(outputs_in(window.before + window.extent), outputs)};
  }

  constexpr bool meets_padding(interval part) const {
    const interval needed = inputs_for(part);
    return needed.begin < 0 || needed.end > window.extent;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
