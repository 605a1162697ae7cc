// The most that one processor core can compute and copy in a second.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/measure/peak_loop.hpp"
#include "loomtile/measure/subject.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Bandwidth is measured for copies that move from 2^14 to 2^28 bytes. A smaller one would mostly
/// time the call, and the largest outgrows the caches.
inline constexpr int smallest_copy_power = 14;
inline constexpr int largest_copy_power = 28;
inline constexpr double largest_copy = 1 << largest_copy_power;

/// The best rate of `memcpy` over a few trials, where a copy reads and writes `bytes` in all.
inline double measure_copies(index_t bytes) {
  const aligned_buffer memory(bytes);
  const auto half = static_cast<std::size_t>(bytes / 2);
  std::memset(memory.data(), 1, 2 * half);
  std::byte* const volatile start = memory.data();  // or the copies would be dropped
  const index_t copies = max_of((index_t{1} << 24) / bytes, 1);
  const auto run = [&] {
    for (index_t copy = 0; copy < copies; ++copy) std::memcpy(start + half, start, half);
  };
  double least = host_seconds_of(run);
  for (int trial = 0; trial < 5; ++trial) least = std::min(least, host_seconds_of(run));
  return static_cast<double>(bytes * copies) / least;
}

}  // namespace detail

namespace bench {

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

/// The bytes that one processor core reads and writes in a second, when it copies the same data
/// again and again, and a copy moves about `bytes` in all. That size decides which cache holds the
/// data. It is rounded down to a power of two, and each is measured on its first call.
inline double copy_bandwidth(double bytes) {
  static std::atomic<double> measured[detail::largest_copy_power + 1];
  int power = detail::smallest_copy_power;
  while (power < detail::largest_copy_power && bytes >= std::ldexp(2, power)) ++power;
  if (measured[power] == 0) measured[power] = detail::measure_copies(index_t{1} << power);
  return measured[power];
}

}  // namespace bench
}  // namespace loomtile::inline LOOMTILE_ISA
