#include "harness/timing.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <string>
#include <system_error>

#if defined(__linux__)
#include <sched.h>
#endif

namespace bench {
namespace {

using clock = std::chrono::steady_clock;

constexpr double turn_seconds = 0.005;
constexpr int min_rounds = 5;

// The other tasks' turns empty the caches. Refilling them is a small part of a call this long.
constexpr double long_call_seconds = 0.02;

double seconds_since(clock::time_point start) {
  return std::chrono::duration<double>(clock::now() - start).count();
}

double estimate_call_seconds(const std::function<void()>& task) {
  const auto start = clock::now();
  int calls = 0;
  do {
    task();
    ++calls;
  } while (seconds_since(start) < turn_seconds);
  return seconds_since(start) / calls;
}

void register_turn(const std::function<void()>& task, std::size_t index) {
  const double call_seconds = estimate_call_seconds(task);
  const auto turn = [&task, call_seconds](benchmark::State& state) {
    if (call_seconds < long_call_seconds) task();
    for ([[maybe_unused]] const auto iteration : state) task();
  };
  benchmark::RegisterBenchmark(std::to_string(index).c_str(), turn)
      ->Iterations(std::max(1, static_cast<int>(turn_seconds / call_seconds)))
      ->UseRealTime()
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

void pin_to_one_core() {
#if defined(__linux__)
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot pin the thread");
  }
#endif
}

timings time_alternately(std::span<const std::function<void()>> tasks, double seconds) {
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
