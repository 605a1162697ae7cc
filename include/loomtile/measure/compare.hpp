// Times subjects against one another, and the kernels within one subject.
#pragma once

#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "loomtile/measure/plain_stream.hpp"
#include "loomtile/measure/subject.hpp"
#include "loomtile/measure/timing.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

inline constexpr int least_rounds = 9;
inline constexpr double turn_seconds = 2e-3;

}  // namespace detail

namespace bench {

/// One subject's result. Its speed is the first subject's time over its own in the same round.
/// `speed` is the median over the rounds, and the other two are the lower and upper quartiles.
struct compared {
  std::string name;
  double seconds;  ///< of one run: the median
  double speed, lowest_speed, highest_speed;
};

struct comparison {
  friend std::ostream& operator<<(std::ostream& out, const comparison& table) {
    std::ostringstream text = detail::plain_stream();
    text << std::fixed << std::setprecision(2) << "microseconds    speed  spread\n";
    for (const compared& row : table.rows) {
      text << std::setw(12) << row.seconds * 1e6 << std::setw(8) << row.speed << "x  "
           << row.lowest_speed << " to " << row.highest_speed << "  " << row.name << '\n';
    }
    return out << text.str();
  }

  std::vector<compared> rows;
};

/// Times the subjects in turns, for about `seconds` in all, so that noise affects them all alike.
/// `progress(share)` is called after each round.
template <std::invocable<double> Progress = void (*)(double)>
comparison compare(
    const std::vector<subject>& subjects, double seconds = 1,
    Progress progress = [](double /*share*/) {}) {
  if (subjects.empty()) detail::fail({"compare: there are no subjects"});
  std::vector<int> runs;
  runs.reserve(subjects.size());
  for (const subject& each : subjects)
    runs.push_back(detail::subject_access::runs_for(each, detail::turn_seconds));
  const auto take_turn = [&](std::size_t i) {
    // The other subjects have just run, so a warm one must first refill the caches.
    if (!detail::subject_access::is_cold(subjects[i])) subjects[i].seconds_for(1);
    return subjects[i].seconds_for(runs[i]) / runs[i];
  };
  const auto times = detail::time_in_turns(subjects.size(), {detail::least_rounds, seconds},
                                           take_turn, std::move(progress));
  comparison table;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    std::vector<double> speeds = times[0];
    for (std::size_t round = 0; round < speeds.size(); ++round) speeds[round] /= times[i][round];
    table.rows.push_back({subjects[i].name(), detail::quantile(times[i], 0.5),
                          detail::quantile(speeds, 0.5), detail::quantile(speeds, 0.25),
                          detail::quantile(speeds, 0.75)});
  }
  return table;
}

struct stage_time {
  std::string operators;
  double seconds;
  double operations;  ///< counted as by `subject`
};

/// The times of a pipeline's kernels, in the order of `explain`. Calls of back ends are not among
/// them.
struct stage_times {
  friend std::ostream& operator<<(std::ostream& out, const stage_times& table) {
    double total = 0;
    for (const stage_time& row : table.rows) total += row.seconds;
    std::ostringstream text = detail::plain_stream();
    text << std::fixed << "microseconds   share  G ops/s  kernel\n";
    int number = 0;
    for (const stage_time& row : table.rows) {
      text << std::setprecision(2) << std::setw(12) << row.seconds * 1e6 << std::setprecision(1)
           << std::setw(7) << (total > 0 ? 100 * row.seconds / total : 0) << '%' << std::setw(9)
           << (row.seconds > 0 ? row.operations / row.seconds / 1e9 : 0) << "  " << ++number << ": "
           << row.operators << '\n';
    }
    return out << text.str();
  }

  std::vector<stage_time> rows;
};

/// Each kernel's median time within whole runs.
inline stage_times profile(const subject& given, double seconds = 0.5) {
  detail::timed_pipeline& timed = detail::subject_access::of(given);
  std::vector<std::vector<double>> times(timed.stages.size());
  double spent = 0;
  for (int round = 0; round < detail::least_rounds || (spent < seconds && round < 100'000);
       ++round) {
    std::vector<double> one_run(times.size() + 1);
    spent += detail::host_seconds_of([&] {
      if (detail::subject_access::is_cold(given)) timed.evict_caches();
      timed.time_stages(one_run.data());
    });
    for (std::size_t step = 0; step < times.size(); ++step) times[step].push_back(one_run[step]);
  }
  stage_times table;
  for (std::size_t step = 0; step < times.size(); ++step) {
    if (!timed.stages[step].empty())
      table.rows.push_back(
          {timed.stages[step], detail::quantile(times[step], 0.5), timed.stage_operations[step]});
  }
  return table;
}

}  // namespace bench
}  // namespace loomtile::inline LOOMTILE_ISA
