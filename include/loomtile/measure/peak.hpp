#pragma once

#include <algorithm>

#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/cpu/simd/simd_vector.hpp"
#include "loomtile/measure/subject.hpp"

namespace loomtile::inline LOOMTILE_ISA::bench {

/// The f32 multiplications and additions that one core does in a second, at best. It is measured
/// once.
static inline double peak_operations() {
  using V = detail::vector_for<detail::native_processor, detail::native_processor.lanes>;
  constexpr int sums = detail::native_processor.registers * 3 / 4;
  constexpr int steps = 20'000;
  static const double peak = [] {
    double least = 1;
    for (int trial = 0; trial < 100; ++trial) {
      least =
          std::min(least, detail::host_seconds_of([] {
                     const V factor = V(0.5F).value_barrier();
                     V totals[sums];
                     detail::unroll<sums>([&](int i) LOOMTILE_INLINE {
                       totals[i] = V(static_cast<float>(i)).value_barrier();
                     });
                     for (int step = 0; step < steps; ++step)
                       detail::unroll<sums>([&](int i) LOOMTILE_INLINE {
                         totals[i] = multiply_add(totals[i], factor, factor);
                       });
                     V all(0);
                     detail::unroll<sums>([&](int i) LOOMTILE_INLINE { all = all + totals[i]; });
                     float lanes[V::lanes];
                     all.store(lanes);
                     [[maybe_unused]] const volatile float kept = lanes[0];
                   }));
    }
    return 2.0 * sums * steps * V::lanes / least;
  }();
  return peak;
}

}  // namespace loomtile::inline LOOMTILE_ISA::bench
