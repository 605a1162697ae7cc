// Timing that is fair on a noisy machine.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace bench {

struct timings {
  std::vector<double> median_microseconds;  // of one call, for each task
  int rounds = 0;
};

/// Keeps this thread on the core that it is on. Does nothing outside Linux.
void pin_to_one_core();

/// Gives each task a few milliseconds in turn, round after round, so that a slow spell falls on all
/// of them alike. Takes about `seconds`, or five rounds where those take longer.
timings time_alternately(std::span<const std::function<void()>> tasks, double seconds);

}  // namespace bench
