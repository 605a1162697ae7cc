// Shares a stage out among threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>

#include "loomtile/exec/cut_search.hpp"
#include "loomtile/exec/subnormals.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The tasks of a stage, or of one of its steps. They may run in any order, and all at once.
/// Every thread reads this, so it shares no cache line with the rest of its maker's stack.
class alignas(buffer_alignment) task_set {
 public:
  /// `step` is null for the whole stage.
  task_set(const stage& work, const stage_graph::member* step, const stage_cut& cut,
           std::byte* scratch, index_t scratch_each)
      : work_(work),
        step_(step),
        cut_(cut),
        whole_(step == nullptr ? work.whole() : step->range()),
        granule_(cut.keeps_rows    ? whole_.rows.size()
                 : step == nullptr ? work.granule()
                                   : work.code.steps[step->step].row_granule),
        scratch_(scratch),
        scratch_each_(scratch_each) {}

  int size() const { return cut_.tasks(); }

  /// Runs one task, in the scratch of the thread with this number. An exception is saved for
  /// `rethrow`, since it must not unwind through a thread pool.
  LOOMTILE_SHARED void run(index_t task, index_t thread) noexcept {
    const subnormal_flush flush(work_.code.flushes_subnormals);
    try {
      if (task < 0 || task >= size())
        fail({"threads: a task was called with the index ", task, ", not one below ", size()});
      std::byte* const scratch = scratch_ + thread * scratch_each_;
      for_each_range(cut_, static_cast<int>(task), whole_, granule_, [&](const output_range& part) {
        if (step_ == nullptr) return work_.run(part, scratch);
        work_.run_step(step_->step, part, scratch, step_->reads_band, step_->comes_padded);
      });
    } catch (...) {
      if (!failed_.exchange(true)) fault_ = std::current_exception();
    }
  }

  /// Throws any task's exception. Call it once all have ended.
  void rethrow() const {
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  stage work_;
  const stage_graph::member* step_;
  stage_cut cut_;
  output_range whole_;
  index_t granule_;
  std::byte* scratch_;
  index_t scratch_each_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr fault_;
};

/// The threads of a run, whatever they are.
struct crew {
  /// Runs the present stage.
  LOOMTILE_SHARED void run(const stage_sequence& stages) const {
    const stage_cut& cut = cut_for(stages, size);
    if (!cut.is_shared()) return stages.run_alone();
    if (cut.in_steps) return run_in_steps(stages);
    finish({stages.work(), nullptr, cut, stages.scratch(), stages.scratch_each()});
  }

  /// The values between the steps come first in the threads' scratch, and each keeps a part of the
  /// rest.
  void run_in_steps(const stage_sequence& stages) const {
    std::byte* const end = stages.scratch() + stages.scratch_each() * size.threads;
    band_driver::for_each_whole_step(
        stages.work(), stages.scratch(),
        [&](const stage& work, const stage_graph::member& step, std::byte* free) {
          const index_t each = (end - free) / size.threads / buffer_alignment * buffer_alignment;
          finish({work, &step, stages.cut_of(step.step), free, each});
        });
  }

  void finish(task_set&& tasks) const {  // NOLINT(*-rvalue-reference-param-not-moved)
    tasks.size() == 1 ? tasks.run(0, 0) : run_all(threads, tasks);
    tasks.rethrow();
  }

  crew_size size;
  const void* threads;
  /// Returns when every task has ended.
  void (*run_all)(const void* threads, task_set&);
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
