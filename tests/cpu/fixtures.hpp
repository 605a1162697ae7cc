// What the CPU target's sweeps share. Each distinct kernel is slow to compile, so the tests vary
// sizes, values and strides at run time, and spread the static choices over their cases.
#pragma once

#include <doctest/doctest.h>

#include <limits>

#include "loomtile/loomtile.hpp"
#include "support/oracle.hpp"
#include "support/processors.hpp"

namespace cpu_test {

namespace lt = loomtile;

using lt::dim;
using lt::dyn;
using lt::target::cpu;
using support::awkward_images;
using support::four_lanes;
using support::oracle;
using support::sixteen_lanes;
using support::tiny_cache;

inline constexpr int lanes = lt::detail::native_processor.lanes;
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

template <int Channels>
inline constexpr auto images = lt::input<"x", float, dyn, Channels, dyn, dyn>;

template <int... Extents>
inline constexpr auto weights = lt::param<"w", float, Extents...>;

template <int Channels>
inline constexpr auto bias = lt::param<"b", float, Channels>;

/// The direct core with vectors of channels, in a register tile of the given size. `node` is the
/// core, or the pool in its epilogue.
template <int Channels, int Columns>
constexpr auto along_channels(auto node) {
  return lt::at(node, lt::algorithm::direct, lt::vectorize<dim::c>, lt::tile<dim::c, Channels>,
                lt::tile<dim::w, Columns>);
}

/// The same with vectors of columns.
template <int Channels, int Columns>
constexpr auto along_width(auto node) {
  return lt::at(node, lt::algorithm::direct, lt::vectorize<dim::w>, lt::tile<dim::c, Channels>,
                lt::tile<dim::w, Columns>);
}

}  // namespace cpu_test
