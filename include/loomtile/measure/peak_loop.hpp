// The loop that shows a processor core's peak rate of multiply-adds: it touches no memory.
// The benchmarks' harness uses this too, so it must not include the rest of the library.
#pragma once

#include <cstdint>
#include <utility>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Runs the loop on `V`, a vector of `Lanes` floats of which the processor has `Registers`, and
/// returns how many scalar multiply-adds it did. `multiply_add(a, b, c)` is `a * b + c`.
template <class V, int Lanes, int Registers, class MultiplyAdd>
std::int64_t run_peak_loop(MultiplyAdd multiply_add) {
  // Enough independent sums to hide the latency on every port, and few enough to stay in registers.
  constexpr int sum_count = Registers * 3 / 4;
  constexpr int iterations = 20'000;
  // These are volatile so that the compiler can neither work out the sums nor drop them.
  const volatile float source = 0.5F;
  [[maybe_unused]] volatile float sink = 0;

  const V total = [&]<int... Sum>(std::integer_sequence<int, Sum...> /*sums*/) {
    const V factor(source);
    V sums[] = {V(source + static_cast<float>(Sum))...};
    for (int iteration = 0; iteration < iterations; ++iteration)
      ((sums[Sum] = multiply_add(sums[Sum], factor, factor)), ...);
    return (sums[Sum] + ...);
  }(std::make_integer_sequence<int, sum_count>{});

  float lanes[Lanes];
  __builtin_memcpy(lanes, &total, sizeof lanes);
  for (const float lane : lanes) sink = lane;
  return std::int64_t{iterations} * sum_count * Lanes;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
