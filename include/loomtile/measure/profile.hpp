// Times the kernels within one subject, and works out the limit of each.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "loomtile/measure/peak.hpp"
#include "loomtile/measure/recorded_run.hpp"
#include "loomtile/measure/stage_times.hpp"
#include "loomtile/measure/subject.hpp"
#include "loomtile/measure/timing.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Has a pipeline run a recorder's program for as long as this lives.
class recording_scope {
 public:
  recording_scope(timed_pipeline& timed, const run_recorder& recorder) : timed_(timed) {
    timed.use_program(recorder.recording());
  }
  recording_scope(const recording_scope&) = delete;
  recording_scope& operator=(const recording_scope&) = delete;
  ~recording_scope() { timed_.use_program(*timed_.code); }

 private:
  timed_pipeline& timed_;
};

/// Each thread counts as a processor core of its own, with an equal share of the work.
inline void set_limits(bench::stage_time& row, int threads, bool is_cold) {
  const double bytes_each = row.bytes / threads;
  row.compute_seconds = row.operations / threads / bench::peak_operations();
  row.memory_seconds = bytes_each / bench::copy_bandwidth(is_cold ? largest_copy : bytes_each);
}

inline bench::stage_times profile_on(const launcher& threads, const bench::subject& given,
                                     double seconds) {
  constexpr int most_rounds = 100'000;
  constexpr double sample_size = 32;
  timed_pipeline& timed = subject_access::of(given);
  const bool is_cold = subject_access::is_cold(given);
  run_recorder recorder(*timed.code, threads.threads);
  const recording_scope scope(timed, recorder);

  // The first run makes room for the threads and wakes them, so it does not count.
  const recorded_run first(timed, threads, recorder);
  std::vector<std::vector<double>> times(timed.stages.size());
  std::vector<recorded_run> sample;  // spread evenly over the time
  double spent = 0;
  for (int round = 0; round < least_rounds || (spent < seconds && round < most_rounds); ++round) {
    spent += host_seconds_of([&] {
      if (is_cold) timed.evict_caches();
      recorded_run run(timed, threads, recorder);
      for (std::size_t last = 0; last < times.size(); ++last)
        times[last].push_back(run.seconds_of(last));
      if (round == 0 || spent * sample_size >= seconds * static_cast<double>(sample.size()))
        sample.push_back(std::move(run));
    });
  }

  const auto median = sample.begin() + std::ssize(sample) / 2;
  std::ranges::nth_element(sample, median, {}, &recorded_run::seconds);
  bench::stage_times table{
      {}, given.name(), threads.threads, timed.is_on_device, median->as_slices(given.name())};
  for (std::size_t last = 0; last < times.size(); ++last) {
    const kernel_work& work = timed.stages[last];
    if (work.operators.empty()) continue;
    table.rows.push_back({work.operators, quantile(times[last], 0.5), work.operations, work.bytes});
    table.rows.back().result = work.result;
    if (!timed.is_on_device) set_limits(table.rows.back(), threads.threads, is_cold);
  }
  return table;
}

}  // namespace detail

namespace bench {

/// Runs a subject for about `seconds`, on one thread or on its GPU. It gives each kernel's median
/// time within those runs and its limit, and a trace of one run.
inline stage_times profile(const subject& given, double seconds = 0.5) {
  return detail::profile_on({}, given, seconds);
}

/// The same on an executor's threads, for a subject on the CPU.
template <executor Executor>
stage_times profile(const Executor& where, const subject& given, double seconds = 0.5) {
  if constexpr (std::is_same_v<Executor, detail::stream_executor>) {
    static_assert(std::is_void_v<Executor>,
                  "loomtile: a GPU is profiled on its default stream. Write profile(subject)");
    return {};
  } else {
    if (detail::subject_access::of(given).is_on_device)
      detail::fail({"profile: this subject runs on a GPU, so it takes no threads"});
    return detail::profile_on(where.as_launcher(), given, seconds);
  }
}

}  // namespace bench
}  // namespace loomtile::inline LOOMTILE_ISA
