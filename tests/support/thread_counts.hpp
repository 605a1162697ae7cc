// Checks that a result does not depend on how its work is shared out.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "loomtile/loomtile.hpp"

namespace support {

namespace lt = loomtile;

/// A `parallel_for` with no threads. A task that needs an earlier one's work fails here every time.
inline constexpr auto in_reverse = [](int count, auto task) {
  while (count > 0) task(--count);
};

template <class T>
bool same_bits(const lt::tensor<T>& one, const lt::tensor<T>& other) {
  return one.extents() == other.extents() &&
         (one.empty() || std::memcmp(one.data(), other.data(), one.size() * sizeof(T)) == 0);
}

/// Runs `net`, whose result is `y`, alone and then on each count of threads. Returns the most tasks
/// that any stage was cut into.
int check_thread_counts(std::initializer_list<int> counts, auto&& parallel_for, auto& net, auto y,
                        const auto&... inputs) {
  const auto alone = net(inputs...);
  int most = 1;
  for (const int count : counts) {
    CAPTURE(count);
    const auto counting = [&](int tasks, auto task) {
      CHECK(tasks <= count);
      most = std::max(most, tasks);
      parallel_for(tasks, task);
    };
    // Recycled memory might hold the right values where no task writes.
    auto shared = alone;
    std::fill(shared.begin(), shared.end(), 12345);
    net.run(lt::threads(count, counting), inputs..., y = shared);
    CHECK(same_bits(shared, alone));
  }
  return most;
}

}  // namespace support
