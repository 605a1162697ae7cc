// The arguments of a run's kernels, kept for the next run with the same extents. On a block of one
// sample, working them out again would take half as long as the kernels do.
#pragma once

#include <span>

#include "loomtile/exec/stage_sequence.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Calls refer to tensors by node, so they stay valid when those move.
class kept_calls {
 public:
  kept_calls() = default;
  explicit kept_calls(const program& code) : calls_(code.step_count) {}

  /// Call it whenever the runner `has_new_layouts`, as a fresh copy of one does.
  void clear() { count_ = -1; }

  /// Runs all stages on this thread. `before` is as for a `stage_sequence`.
  void run(const stage& before, workspace<host_memory>& room) {
    if (count_ < 0) list(before, room);
    for (const kept& own : std::span(calls_.data(), static_cast<std::size_t>(count_)))
      own.kernel != nullptr ? own.kernel(own.call) : run_anew(before, room, own.last);
  }

 private:
  struct kept {
    void (*kernel)(const step_call&) = nullptr;  ///< null if the stage needs more than a call
    step_call call{};
    int last = 0;
  };

  LOOMTILE_COMPACT void list(stage work, const workspace<host_memory>& room) {
    const program& code = work.code;
    count_ = 0;
    for (work.last = 0; work.last < code.step_count; ++work.last) {
      if (!is_launched(code, work.last) || work.is_empty()) continue;
      kept& own = calls_[count_++] = {.last = work.last};
      if (work.is_chain() || code.steps[work.last].producer >= 0 ||
          code.timings[work.last].weights == packing::each_run ||
          !code.buffers[code.links[work.last].output].needed_in.is_whole())
        continue;
      own.kernel = code.kernels[work.last]->run;
      own.call = work.with_call(work.last, [](const step_call& call) { return call; });
      own.call.scratch = room.scratch(work.last);
      own.call.wanted = work.whole();
      work.scans.give(own.call, work.last);
    }
  }

  LOOMTILE_NOINLINE static void run_anew(stage before, workspace<host_memory>& room, int last) {
    before.last = last - 1;
    stage_sequence one(before, last + 1, room);
    if (one.advance()) one.run_alone();
  }

  table<kept> calls_;
  int count_ = -1;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
