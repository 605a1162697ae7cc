// Shares a stage out among threads: by items of the batch, by bands of rows, by strips of
// columns, or by channels.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>

#include "loomtile/exec/stage.hpp"
#include "loomtile/plan/work.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A stage cut into tasks. Task `i` has its own scratch memory, whichever thread runs it.
class shared_stage {
 public:
  shared_stage(const stage& work, int threads, std::byte* scratch, index_t scratch_each)
      : stage_(work), scratch_(scratch), scratch_each_(scratch_each), output_(work.size()) {
    const staged_step& step = work.code.steps[work.last];
    granule_ = work.granule();
    const auto allowed = [&](dim axis) {
      return step.parallel == 0 || ((step.parallel >> static_cast<unsigned>(axis)) & 1U) != 0;
    };
    // Waking a thread costs microseconds, so each must get enough to do, unless a schedule insists.
    const index_t most = step.is_indivisible ? 1
                         : step.parallel != 0
                             ? threads
                             : min_of(threads, 1 + estimated_time() / least_task_time);

    if (!allowed(dim::h)) granule_ = output_.h;
    const index_t bands = ceil_div(output_.h, granule_);
    each_item_ = !allowed(dim::n);
    const index_t places = (each_item_ ? 1 : output_.n) * bands;
    const index_t blocks = ceil_div(output_.c, step.channel_granule);
    // Split by channels, every thread reads the whole input. Split any other way, every thread
    // reads all the weights. So channels are chosen where the weights are larger, or where there
    // are too few bands.
    by_channels_ = allowed(dim::c) && step.axes[dim::c] >= 0 &&
                   (places < most ? blocks > places
                                  : step.parallel == 0 && output_.n < most && blocks >= most &&
                                        weights_dominate()) &&
                   (step.parallel != 0 || !work.is_chain());
    // A signal has one long row. Its strips are kept wide, since each has a halo of its own.
    const index_t strips = output_.w / (step.parallel != 0 ? strip_granule : 4 * strip_granule);
    by_columns_ = allowed(dim::w) && step.has_strips && places < most && strips > places &&
                  (!by_channels_ || (strips >= min_of(most, blocks) && !weights_dominate()));
    by_channels_ = by_channels_ && !by_columns_;
    tasks_ = static_cast<int>(min_of(most, by_columns_ ? strips : by_channels_ ? blocks : places));
  }

  int tasks() const { return tasks_; }

  /// Runs one task. An exception is saved for `rethrow`, since it must not unwind through the
  /// caller's thread pool.
  LOOMTILE_SHARED void run(index_t task) noexcept {
    try {
      if (task < 0 || task >= tasks_)
        fail({"threads: a task was called with the index ", task, ", not one below ", tasks_});
      run_share({task, tasks_}, scratch_ + task * scratch_each_);
    } catch (...) {
      if (!failed_.exchange(true)) fault_ = std::current_exception();
    }
    finished_.fetch_add(1, std::memory_order_release);
  }

  /// Throws any task's exception. Call it once the caller's `parallel_for` has returned.
  void rethrow() const {
    const int finished = finished_.load(std::memory_order_acquire);
    if (finished != tasks_) {
      fail({"threads: the function returned when ", finished, " of ", tasks_,
            " tasks had run. It must call task(i) once for each i below count, and wait"});
    }
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  /// The least `estimated_time` that is worth waking a thread for.
  static constexpr index_t least_task_time = 1 << 19;
  static constexpr index_t strip_granule = 16;

  /// The work of a step's core. A step without one only writes its results.
  node_work work_in(int number) const {
    const step_links& links = stage_.code.links[number];
    if (links.core < 0)
      return {.results = element_count(stage_.tensors[links.output].shape), .terms = 0};
    return work_of(stage_.code.graph, links.core, extents_in{stage_.tensors});
  }

  /// The unit is one multiply-add. Writing an element costs about 8 of those, and reading one 4.
  LOOMTILE_SHARED index_t estimated_time() const {
    index_t time = 0;
    bool has_weights = false;
    for (int number = stage_.last; number >= 0; number = stage_.code.steps[number].previous) {
      const node_work work = work_in(number);
      time += min_of(work.results, index_t{1} << 31) * min_of(8 + work.terms, index_t{1} << 24) +
              4 * work.inputs;
      has_weights = has_weights || work.weights > 0;
    }
    // A stage without weights mostly moves data, and gains less from threads, because that data
    // must then travel between the caches of two processor cores.
    return has_weights ? time : time / 4;
  }

  bool weights_dominate() const {
    const node_work work = work_in(stage_.last);
    return work.weights > work.inputs;
  }

  /// Runs one task's share. The bands of all items are numbered end to end, so a share is up to
  /// three calls: the end of one item, some whole items, and the start of another.
  void run_share(share part, std::byte* scratch) const {
    const interval all_items{0, output_.n};
    if (by_channels_) return stage_.run({all_items, {0, output_.h}, {0, output_.w}, part}, scratch);
    if (by_columns_) {
      const interval own = part.of(ceil_div(output_.w, strip_granule));
      return stage_.run({all_items,
                         {0, output_.h},
                         {own.begin * strip_granule, min_of(own.end * strip_granule, output_.w)},
                         {}},
                        scratch);
    }
    const index_t bands = ceil_div(output_.h, granule_);
    const auto rows = [&](index_t first, index_t end) {
      return interval{first * granule_, min_of(end * granule_, output_.h)};
    };
    interval left = part.of((each_item_ ? 1 : output_.n) * bands);
    if (each_item_)
      return stage_.run({all_items, rows(left.begin, left.end), {0, output_.w}, {}}, scratch);
    while (!left.empty()) {
      const index_t item = left.begin / bands;
      const index_t first = left.begin % bands;
      const index_t whole_items = first == 0 ? left.size() / bands : 0;
      const index_t end = min_of(bands, first + left.size());
      stage_.run({{item, item + max_of(whole_items, 1)}, rows(first, end), {0, output_.w}, {}},
                 scratch);
      left.begin += whole_items > 0 ? whole_items * bands : end - first;
    }
  }

  const stage& stage_;
  std::byte* scratch_;
  index_t scratch_each_;
  image_extents output_;
  index_t granule_ = 1;
  bool each_item_ = false;  ///< every task takes its rows of all the items
  bool by_channels_ = false;
  bool by_columns_ = false;
  int tasks_ = 1;
  std::atomic<int> finished_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr fault_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
