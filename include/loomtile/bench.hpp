// Measuring, profiling and tuning pipelines. Link Google Benchmark.
#pragma once

#include "loomtile/core/header_begin.inc"

#include <benchmark/benchmark.h>

#include <fstream>  // for programs that rely on this header to bring it in
#include <optional>
#include <string>

#include "loomtile/loomtile.hpp"
// After the umbrella, for the reason given there.
#include "loomtile/measure/chart.hpp"
#include "loomtile/measure/peak.hpp"
#include "loomtile/measure/profile.hpp"
#include "loomtile/measure/trace.hpp"
#include "loomtile/measure/tune.hpp"

/// Measuring, comparing, profiling and tuning pipelines.
namespace loomtile::inline LOOMTILE_ISA::bench {

/// Registers a subject with Google Benchmark. It takes the arguments of `subject`, and copies any
/// bound data at once. The counters are operations and bytes a second, and on the CPU the share of
/// one processor core's f32 peak.
template <class... Arguments>
auto* add(const std::string& name, Arguments... arguments) {
  std::optional<subject> at_once;
  if constexpr ((detail::refers_to_data<Arguments> || ...)) at_once.emplace(name, arguments...);
  const auto measure = [=](benchmark::State& state) {
    try {
      const subject ready = at_once ? *at_once : subject(name, arguments...);
      double seconds = 0;
      const int runs = detail::subject_access::runs_for(ready, 50e-6);
      while (state.KeepRunningBatch(runs)) {
        const double taken = ready.seconds_for(runs);
        state.SetIterationTime(taken);
        seconds += taken;
      }
      const auto count = static_cast<double>(state.iterations());
      state.counters["operations/s"] = ready.operations() * count / seconds;
      state.counters["bytes/s"] = ready.bytes() * count / seconds;
      if (!detail::subject_access::of(ready).is_on_device)
        state.counters["of peak"] = ready.operations() * count / seconds / peak_operations();
    } catch (const error& fault) {
      state.SkipWithError(fault.what());
    }
  };
  return benchmark::RegisterBenchmark(name.c_str(), measure)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace loomtile::inline LOOMTILE_ISA::bench

#include "loomtile/core/header_end.inc"
