// Times several tasks in turns, so that a slow spell of the machine falls on all of them alike.
// The benchmarks' harnesses use this too, so it must not include the rest of the library.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <vector>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

double host_seconds_of(auto action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The value with about `share` of the others below it. The median has the share 0.5.
inline double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(
      std::lround(share * static_cast<double>(values.size() - 1)))];
}

/// How many runs of a task make a turn of a given length, and the seconds that one of them takes.
struct turn_size {
  int runs;
  double seconds_each;
};

/// Sizes a turn of about `seconds`, by trying ever more runs. `seconds_for(runs)` times them.
turn_size size_turn(double seconds, auto seconds_for) {
  constexpr int most_runs = 1 << 20;
  int runs = 1;
  double taken = seconds_for(runs);
  while (taken < seconds / 2 && runs < most_runs) taken = seconds_for(runs *= 2);
  const double each = taken / runs;
  return {static_cast<int>(std::clamp(seconds / each, 1.0, double{most_runs})), each};
}

/// The fewest rounds that a median is taken of.
inline constexpr int least_rounds = 9;

/// Timing goes on until it has taken both this many rounds and this many seconds.
struct timing_length {
  int rounds;
  double seconds;
};

/// Calls `take_turn(task)` for each task below `tasks`, round after round, and returns the times
/// that it gave, by task and then by round. `progress(share)` is called after each round.
template <class Progress = void (*)(double)>
std::vector<std::vector<double>> time_in_turns(
    std::size_t tasks, timing_length least, auto take_turn,
    Progress progress = [](double /*share*/) {}) {
  std::vector<std::vector<double>> times(tasks);
  double spent = 0;
  for (int round = 1; round <= least.rounds || spent < least.seconds; ++round) {
    spent += host_seconds_of([&] {
      for (std::size_t task = 0; task < tasks; ++task) times[task].push_back(take_turn(task));
    });
    progress(std::min({1.0, static_cast<double>(round) / least.rounds,
                       least.seconds > 0 ? spent / least.seconds : 1}));
  }
  return times;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
