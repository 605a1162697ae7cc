// Times subjects against one another.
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

namespace loomtile::inline LOOMTILE_ISA::bench {

/// One subject's result. Its speed in a round is the first subject's time over its own.
struct compared {
  std::string name;      ///< the subject's
  double seconds;        ///< the median time of one run
  double speed;          ///< the median of its speeds in the rounds
  double lowest_speed;   ///< their lower quartile
  double highest_speed;  ///< their upper quartile
};

/// What `compare` gives.
struct comparison {
  /// Prints a table with a line for each subject.
  friend std::ostream& operator<<(std::ostream& out, const comparison& table) {
    std::ostringstream text = detail::plain_stream();
    text << std::fixed << std::setprecision(2) << "microseconds    speed  spread\n";
    for (const compared& row : table.rows) {
      text << std::setw(12) << row.seconds * 1e6 << std::setw(8) << row.speed << "x  "
           << row.lowest_speed << " to " << row.highest_speed << "  " << row.name << '\n';
    }
    return out << text.str();
  }

  std::vector<compared> rows;  ///< in the order of the subjects
};

/// Times the subjects in turns, for about `seconds` in all, so that noise affects them all alike.
/// `progress(share)` is called after each round.
template <std::invocable<double> Progress = void (*)(double)>
comparison compare(
    const std::vector<subject>& subjects, double seconds = 1,
    Progress progress = [](double /*share*/) {}) {
  constexpr double turn_seconds = 2e-3;
  if (subjects.empty()) detail::fail({"compare: there are no subjects"});
  std::vector<int> runs;
  runs.reserve(subjects.size());
  for (const subject& each : subjects)
    runs.push_back(detail::subject_access::runs_for(each, turn_seconds));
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

}  // namespace loomtile::inline LOOMTILE_ISA::bench
