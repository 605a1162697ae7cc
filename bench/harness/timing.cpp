#include "harness/timing.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <string>

namespace bench {
namespace {

using clock = std::chrono::steady_clock;

constexpr double turn_seconds = 0.005;
constexpr int min_rounds = 5;

// The other tasks' turns empty the caches. Refilling them is a small part of a call this long.
constexpr double long_call_seconds = 0.02;

double estimate_call_seconds(const timed_task& task) {
  for (int calls = 1;; calls *= 2) {
    const double seconds = task({.timed = calls});
    if (seconds >= turn_seconds / 2) return seconds / calls;
  }
}

void register_turn(const timed_task& task, std::size_t index) {
  const double call_seconds = estimate_call_seconds(task);
  const turn calls{.warm_up = call_seconds < long_call_seconds ? 1 : 0,
                   .timed = std::max(1, static_cast<int>(turn_seconds / call_seconds))};
  const auto take_turn = [&task, calls](benchmark::State& state) {
    while (state.KeepRunningBatch(calls.timed)) state.SetIterationTime(task(calls));
  };
  benchmark::RegisterBenchmark(std::to_string(index).c_str(), take_turn)
      ->Iterations(calls.timed)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

/// Keeps each turn's time for one call, in place of printing it.
class turn_collector : public benchmark::BenchmarkReporter {
 public:
  explicit turn_collector(std::size_t tasks) : microseconds_(tasks) {}

  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>& turns) override {
    for (const Run& turn : turns) {
      microseconds_[std::stoul(turn.run_name.function_name)].push_back(turn.GetAdjustedRealTime());
    }
  }

  std::vector<double> medians() {
    std::vector<double> result;
    for (std::vector<double>& times : microseconds_) {
      std::sort(times.begin(), times.end());
      result.push_back((times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2);
    }
    return result;
  }

 private:
  std::vector<std::vector<double>> microseconds_;
};

}  // namespace

timings time_alternately(std::span<const timed_task> tasks, double seconds) {
  const auto start = clock::now();
  for (std::size_t index = 0; index < tasks.size(); ++index) register_turn(tasks[index], index);
  turn_collector collector(tasks.size());
  int rounds = 0;
  for (; rounds < min_rounds || seconds_since(start) < seconds; ++rounds) {
    benchmark::RunSpecifiedBenchmarks(&collector, "all");
  }
  benchmark::ClearRegisteredBenchmarks();
  return {collector.medians(), rounds};
}

}  // namespace bench
