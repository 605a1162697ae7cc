// Runners that use two cores.
#pragma once

#include <memory>
#include <utility>

#include "harness/cores.hpp"
#include "row/loomtile_side.hpp"

namespace bench {

/// One pipeline on two threads. `run` needs the second awake, as it is within a turn.
template <class Runner>
class two_threads_runner final : public Runner {
 public:
  explicit two_threads_runner(Runner&& single) : Runner(std::move(single)) {}

  void run() override {
    this->run_on(lt::threads(2, [this](int count, const auto& task) {
      second_.run_both([count, task](int thread) {
        for (int index = thread; index < count; index += 2) task(index);
      });
    }));
  }

  double take_turn(turn calls) override {
    second_.wake();
    const double seconds = Runner::take_turn(calls);
    second_.park();
    return seconds;
  }

 private:
  second_thread second_;
};

/// Two pipelines that share nothing, one on each core: the most that two threads can hope for.
class two_copies_runner final : public runner {
 public:
  two_copies_runner(std::unique_ptr<runner> here, std::unique_ptr<runner> there)
      : copies_{std::move(here), std::move(there)} {}

  void run() override { take_turn({}); }

  /// The copies do not wait for each other between calls, and the slower one's time counts.
  double take_turn(turn calls) override {
    double seconds[2]{};
    second_.wake();
    second_.run_both([&](int thread) { seconds[thread] = copies_[thread]->take_turn(calls); });
    second_.park();
    return std::max(seconds[0], seconds[1]);
  }

  std::vector<float> planar_output() override { return copies_[1]->planar_output(); }

 private:
  std::unique_ptr<runner> copies_[2];
  second_thread second_;
};

}  // namespace bench
