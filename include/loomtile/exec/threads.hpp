// Executors: the caller's threads. Only a `thread_pool` starts any.
#pragma once

#include <atomic>
#include <concepts>
#include <exception>
#include <string_view>
#include <type_traits>
#include <utility>

#include "loomtile/exec/shared_stage.hpp"

#if defined(_OPENMP)
#include <omp.h>

#include "loomtile/exec/team.hpp"
#endif

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// How a run launches its stages, whatever the type of its executor.
struct launcher {
  LOOMTILE_SHARED static void on_this_thread(const launcher& /*self*/, stage_sequence& stages) {
    while (stages.advance()) stages.run_alone();
  }

  int threads = 1;
  const void* executor = nullptr;
  void (*launch)(const launcher&, stage_sequence&) = &on_this_thread;
};

/// Counts the tasks that have run, to check the caller's `parallel_for`.
struct counted_tasks {
  void require_finished() const {
    const int count = finished.load(std::memory_order_acquire);
    if (count == tasks.size()) return;
    fail({"threads: the function returned when ", count, " of ", tasks.size(),
          " tasks had run. It must call task(i) once for each i below count, and wait"});
  }

  task_set& tasks;
  std::atomic<int> finished = 0;
};

/// The task that the caller's `parallel_for` is given. It is as small as a pointer, so a
/// `std::function` holds it without allocating, and it never throws.
struct task {
  void operator()(std::integral auto index) const noexcept {
    work->tasks.run(static_cast<index_t>(index), static_cast<index_t>(index));
    work->finished.fetch_add(1, std::memory_order_release);
  }
  counted_tasks* work;
};

/// `ParallelFor` is a reference where the caller passed an lvalue.
template <class ParallelFor>
struct thread_executor {
  /// Each call may have to wake its threads, which takes microseconds.
  static constexpr int least_task_time = 1 << 19;

  launcher as_launcher() const { return {count, this, &launch}; }

  static void launch(const launcher& self, stage_sequence& stages) {
    const crew threads{{self.threads, least_task_time}, self.executor, &run_all};
    while (stages.advance()) threads.run(stages);
  }

  static void run_all(const void* self, task_set& tasks) {
    counted_tasks counted{tasks};
    static_cast<const thread_executor*>(self)->held.parallel_for(tasks.size(), task{&counted});
    counted.require_finished();
  }

  struct holder {
    ParallelFor parallel_for;
  };

  int count;
  mutable holder held;
};

/// What `on_stream` gives. Null is the default stream.
struct stream_executor {
  stream_executor as_launcher() const { return *this; }
  void* stream = nullptr;
  /// If set, each launch is waited for, and its seconds are added here, by step.
  double* stage_seconds = nullptr;
  bool is_capturing = false;  ///< for a `cuda_graph`, which replays the run on some other stream
};

template <class T>
struct is_executor : std::false_type {};
template <>
struct is_executor<stream_executor> : std::true_type {};
template <class ParallelFor>
struct is_executor<thread_executor<ParallelFor>> : std::true_type {};

inline constexpr int max_threads = 4096;

int checked_count(std::string_view who, std::integral auto count) {
  if (std::cmp_less(count, 1) || std::cmp_greater(count, max_threads))
    fail({who, ": the count is ", count, ", and must be from 1 to ", max_threads});
  return static_cast<int>(count);
}

}  // namespace detail

/// A `thread_pool`, or what `threads`, `openmp`, `onetbb` and `on_stream` give: the first argument
/// of a run, which says where its kernels go.
template <class T>
concept executor = detail::is_executor<std::remove_cvref_t<T>>::value;

/// Up to `count` of the caller's threads. `parallel_for(n, task)` must call `task(i)` once for each
/// `i` below `n`, on any threads and in any order, and return when all have. An lvalue is referred
/// to, not copied. Results are the same, bit for bit, for every count.
template <std::invocable<int, detail::task> ParallelFor>
auto threads(std::integral auto count, ParallelFor&& parallel_for) {
  return detail::thread_executor<ParallelFor>{detail::checked_count("threads", count),
                                              {std::forward<ParallelFor>(parallel_for)}};
}

#if defined(_OPENMP)
namespace detail {

struct openmp_executor {
  /// Its seats are on the stack.
  static constexpr int largest_team = 256;

  launcher as_launcher() const {
    return {static_cast<int>(min_of(count, largest_team)), nullptr, &launch};
  }

  /// A region opens at the first stage that is shared, so a small pipeline has none.
  static void launch(const launcher& self, stage_sequence& stages) {
    for (bool has_more = stages.advance(); has_more;) {
      if (cut_for(stages, team::crew_of(self.threads)).is_shared()) {
        has_more = run_region(self.threads, stages);
      } else {
        stages.run_alone();
        has_more = stages.advance();
      }
    }
  }

  /// It ends before an operator's own kernel, which may want to open a region itself. Returns
  /// whether one follows.
  LOOMTILE_NOINLINE static bool run_region(int size, stage_sequence& stages) {
    seat seats[largest_team];
    const team members(seats, size);
    bool has_more = true;
    std::exception_ptr fault;
#pragma omp parallel num_threads(size)
    if (omp_get_thread_num() > 0) {
      members.help(omp_get_thread_num());
    } else {
      try {
        for (; has_more && !stages.work().is_indivisible(); has_more = stages.advance())
          members.run(stages);
      } catch (...) {
        fault = std::current_exception();
      }
      members.dismiss();
    }
    if (fault) std::rethrow_exception(fault);
    return has_more;
  }

  int count;
};

template <>
struct is_executor<openmp_executor> : std::true_type {};

}  // namespace detail

/// OpenMP's threads: all of them, or up to `count`. A run is one parallel region.
inline auto openmp(int count = omp_get_max_threads()) {
  return detail::openmp_executor{detail::checked_count("threads", count)};
}
#else
template <class Count = int>
auto openmp(Count /*count*/ = 1) {
  static_assert(!std::is_same_v<Count, Count>,
                "loomtile: openmp() needs OpenMP. Compile and link with -fopenmp");
  return threads(1, [](int /*count*/, detail::task /*each*/) {});
}
#endif

}  // namespace loomtile::inline LOOMTILE_ISA
