#include "harness/timing.hpp"

#include <loomtile/measure/timing.hpp>

namespace bench {
namespace {

constexpr double turn_seconds = 0.005;
constexpr int least_rounds = 5;

// The other tasks' turns empty the caches, so a turn starts with a call that is not timed. A call
// this long needs none, because refilling the caches is a small part of it.
constexpr double long_call_seconds = 0.02;

turn turn_for(const timed_task& task) {
  const auto [calls, seconds_each] =
      loomtile::detail::size_turn(turn_seconds, [&](int count) { return task({.timed = count}); });
  return {.warm_up = seconds_each < long_call_seconds ? 1 : 0, .timed = calls};
}

}  // namespace

timings time_alternately(std::span<const timed_task> tasks, double seconds) {
  std::vector<turn> turns;
  for (const timed_task& task : tasks) turns.push_back(turn_for(task));
  const auto take_turn = [&](std::size_t task) {
    return tasks[task](turns[task]) / turns[task].timed;
  };
  timings result;
  for (const std::vector<double>& times :
       loomtile::detail::time_in_turns(tasks.size(), {least_rounds, seconds}, take_turn)) {
    result.median_microseconds.push_back(1e6 * loomtile::detail::quantile(times, 0.5));
    result.rounds = static_cast<int>(times.size());
  }
  return result;
}

}  // namespace bench
