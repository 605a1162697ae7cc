// Decides, by the clock, when a team's leader is better off without its helpers.
#pragma once

#include <chrono>
#include <utility>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

using team_clock = std::chrono::steady_clock;

/// How long a helper stays awake without a task.
inline constexpr std::chrono::microseconds helper_patience{1000};

class help_account {
 public:
  using duration = team_clock::duration;
  using time_point = team_clock::time_point;

  /// What the leader saw of one set of tasks.
  struct entry {
    duration each;     ///< that it took for a task
    int spared = 0;    ///< the tasks that helpers did
    int unhelped = 0;  ///< the helpers' tasks that it did itself
    duration waited{};
  };

  /// A helper that loses its processor core in the middle of a task holds up the leader for
  /// milliseconds, and one that never gets a core leaves it work that was cut up for nothing. Where
  /// that costs more than the helpers save, they rest for a while.
  void enter(const entry& seen, time_point now) {
    // Shares are uneven, and the leader's own may have been held up, so all count cautiously.
    if (seen.waited > 2 * seen.each) credit_ -= seen.waited - 2 * seen.each;
    credit_ += seen.each * (2 * seen.spared - seen.unhelped) / 4;
    if (credit_ > most_credit) credit_ = most_credit;
    if (credit_ >= duration::zero()) return;
    const duration rest = shortest_rest - rest_for_each_loss * std::exchange(credit_, fresh_credit);
    rest_end_ = now + (rest < longest_rest ? rest : longest_rest);
  }

  bool is_resting(time_point now) const { return now < rest_end_; }

  /// Asked for each brief stage that finds the helpers asleep. Waking them takes the leader some
  /// microseconds, which only a long enough series of such stages repays.
  bool is_worth_waking(time_point now) {
    if (now - std::exchange(last_asked_, now) > helper_patience) first_asked_ = now;
    return now - first_asked_ >= long_series;
  }

 private:
  static constexpr duration most_credit = std::chrono::milliseconds(10);
  /// After a rest. It covers the time that helpers take to wake.
  static constexpr duration fresh_credit = std::chrono::microseconds(200);
  static constexpr duration shortest_rest = std::chrono::milliseconds(20);
  static constexpr duration longest_rest = std::chrono::milliseconds(250);
  static constexpr int rest_for_each_loss = 32;
  static constexpr duration long_series = std::chrono::microseconds(200);

  duration credit_ = most_credit;
  time_point rest_end_;
  time_point first_asked_;
  time_point last_asked_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
