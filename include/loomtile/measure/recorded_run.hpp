// Turns the events of a run into its kernels' times, and into the slices of a trace.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "loomtile/measure/recorder.hpp"
#include "loomtile/measure/stage_times.hpp"
#include "loomtile/measure/subject.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class recorded_run {
  using clock = run_event::clock;
  using kind = run_event::kind;
  using slices = std::vector<bench::trace_slice>;

 public:
  /// Runs the pipeline once. It must have been given the recorder's program.
  recorded_run(timed_pipeline& timed, const launcher& threads, run_recorder& recorder)
      : timed_(&timed), threads_(threads.threads), kernels_(timed.stages.size()) {
    whole_.begin = clock::now();
    timed.run_recorded(threads, recorder);
    whole_.end = clock::now();
    events_ = recorder.take_events();
    if (timed.is_on_device && !events_.empty()) whole_ = {events_[0].begin, events_.back().end};
    for (const run_event& event : events_) {
      if (event.is == kind::call) continue;
      period& kernel = kernels_[stage_of(event)];
      kernel = {std::min(kernel.begin, event.begin), std::max(kernel.end, event.end)};
    }
  }

  double seconds() const { return whole_.seconds(); }
  /// The time of the stage that ends with this step: from its start to the end of its last task.
  double seconds_of(std::size_t last) const { return kernels_[last].seconds(); }

  slices as_slices(const std::string& name) const {
    slices all{slice_of("run", name, whole_, {"", timed_->operations, timed_->bytes})};
    std::vector<int> row_of(kernels_.size());
    int row = 0;
    for (std::size_t last = 0; last < kernels_.size(); ++last) {
      const kernel_work& work = timed_->stages[last];
      if (!work.operators.empty()) row_of[last] = ++row;
      if (kernels_[last].is_empty()) continue;
      all.push_back(slice_of("kernel", work.operators, kernels_[last], work));
      all.back().kernel = row_of[last];
    }

    std::vector<std::thread::id> threads{std::this_thread::get_id()};
    for (const run_event& event : events_) {
      if (event.is == kind::start && !packs_weights(event.number)) continue;
      if (event.is == kind::stage && timed_->is_on_device) continue;
      const auto thread = std::ranges::find(threads, event.thread) - threads.begin();
      if (thread == std::ssize(threads)) threads.push_back(event.thread);
      all.push_back(slice_of(event));
      all.back().thread = static_cast<int>(thread);
      if (event.is != kind::call) all.back().kernel = row_of[stage_of(event)];
    }
    // A viewer hides a track that has no slice.
    for (auto thread = static_cast<int>(threads.size()); thread < threads_; ++thread) {
      all.push_back(slice_of("idle", "idle", whole_, {}));
      all.back().thread = thread;
    }
    return all;
  }

 private:
  struct period {
    bool is_empty() const { return end < begin; }
    double seconds() const {
      return is_empty() ? 0 : std::chrono::duration<double>(end - begin).count();
    }

    clock::time_point begin = clock::time_point::max();
    clock::time_point end = clock::time_point::min();
  };

  std::size_t stage_of(const run_event& event) const {
    return static_cast<std::size_t>(timed_->code->steps[event.number].last);
  }

  bool packs_weights(int last) const {
    const program& code = *timed_->code;
    for (int number = last; number >= 0; number = code.steps[number].previous) {
      if (code.timings[number].weights == packing::each_run) return true;
    }
    return false;
  }

  bench::trace_slice slice_of(const char* category, std::string name, period time,
                              const kernel_work& work) const {
    return {.category = category,
            .name = std::move(name),
            .begin = period{whole_.begin, time.begin}.seconds(),
            .end = period{whole_.begin, time.end}.seconds(),
            .operations = work.operations,
            .bytes = work.bytes};
  }

  bench::trace_slice slice_of(const run_event& event) const {
    const period time{event.begin, event.end};
    if (event.is == kind::start) return slice_of("packing", "packing weights", time, {});
    if (event.is == kind::call) {
      const region_info& region = timed_->code->graph.regions[event.number];
      return slice_of("call", join({region.name().view(), " on ", region.back_end}), time, {});
    }
    const auto number = static_cast<std::size_t>(event.number);
    const kernel_work& work = (event.is == kind::step ? timed_->steps : timed_->stages)[number];
    double whole = 0;
    for (const run_event& other : events_)
      whole += other.is == event.is && other.number == event.number ? volume_of(other.range) : 0;
    const double part = whole > 0 ? volume_of(event.range) / whole : 0;
    bench::trace_slice task =
        slice_of("task", work.operators, time, {"", part * work.operations, part * work.bytes});
    task.part = described(event.range);
    return task;
  }

  static double volume_of(const output_range& range) {
    return static_cast<double>(range.items.size() * range.rows.size() * range.columns.size()) /
           static_cast<double>(range.channels.count);
  }

  static std::string described(const output_range& range) {
    const auto text_of = [](interval part) { return join({"[", part.begin, ", ", part.end, ")"}); };
    const auto [index, count] = range.channels;
    return join({"items ", text_of(range.items), ", rows ", text_of(range.rows), ", columns ",
                 text_of(range.columns),
                 count == 1 ? "" : join({", channels: part ", index + 1, " of ", count})});
  }

  const timed_pipeline* timed_;
  int threads_;
  period whole_;
  std::vector<period> kernels_;  ///< by last step
  std::vector<run_event> events_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
