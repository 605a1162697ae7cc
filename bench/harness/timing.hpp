// Timing that is fair on a noisy machine.
#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <vector>

namespace bench {

struct timings {
  std::vector<double> median_microseconds;  // of one call, for each task
  int rounds = 0;
};

/// The calls that a task makes before the next task gets the processor.
struct turn {
  int warm_up = 0;
  int timed = 1;
};

/// Takes a turn, and returns the seconds that its timed calls took.
using timed_task = std::function<double(turn)>;

double time_calls(turn calls, const auto& call) {
  for (int count = 0; count < calls.warm_up; ++count) call();
  const auto start = std::chrono::steady_clock::now();
  for (int count = 0; count < calls.timed; ++count) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Gives each task a few milliseconds in turn, round after round, so that a slow spell falls on all
/// of them alike. Takes about `seconds`, or five rounds where those take longer.
timings time_alternately(std::span<const timed_task> tasks, double seconds);

}  // namespace bench
