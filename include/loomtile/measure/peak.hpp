#pragma once

#include <algorithm>
#include <cstdint>

#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/measure/peak_loop.hpp"
#include "loomtile/measure/subject.hpp"

namespace loomtile::inline LOOMTILE_ISA::bench {

/// The most f32 multiplications and additions that one processor core can do in a second. It is
/// measured on the first call.
static inline double peak_operations() {
  using V = detail::vector_for<detail::native_processor, detail::native_processor.lanes>;
  static const double peak = [] {
    std::int64_t multiply_adds = 0;
    const auto run = [&] {
      multiply_adds = detail::run_peak_loop<V, V::lanes, detail::native_processor.registers>(
          [](V a, V b, V c) LOOMTILE_INLINE { return multiply_add(a, b, c); });
    };
    double least = 1;
    for (int trial = 0; trial < 100; ++trial) least = std::min(least, detail::host_seconds_of(run));
    return 2 * static_cast<double>(multiply_adds) / least;
  }();
  return peak;
}

}  // namespace loomtile::inline LOOMTILE_ISA::bench
