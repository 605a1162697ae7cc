// A pool of threads that the caller owns. A program that includes this links the system's threads.
#pragma once

#include "loomtile/core/header_begin.inc"

#include <atomic>
#include <concepts>
#include <system_error>
#include <thread>

#include "loomtile/exec/team.hpp"
#include "loomtile/exec/threads.hpp"

#if defined(__linux__)
#include <sched.h>
#endif

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The processor cores that this thread, and so any that it starts, may run on.
inline int usable_cores() {
#if defined(__linux__)
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  const unsigned count = std::thread::hardware_concurrency();
  return count > 0 ? static_cast<int>(count) : max_threads;
}

/// A team whose helpers have threads of their own, for as long as it lives.
class standing_team {
 public:
  explicit standing_team(int size) : seats_(size), helpers_(size - 1), team_(seats_.data(), size) {
    try {
      for (int own = 1; own < size; ++own)
        helpers_[own - 1] = std::thread([this, own] { team_.help(own); });
    } catch (const std::exception& refusal) {
      stop();
      fail({"thread_pool: a thread could not be started: ", refusal.what()});
    }
  }
  standing_team(const standing_team&) = delete;
  standing_team& operator=(const standing_team&) = delete;
  ~standing_team() { stop(); }

  int size() const { return seats_.size(); }
  launcher as_launcher() const { return {size(), this, &launch}; }

 private:
  static void launch(const launcher& self, stage_sequence& stages) {
    const auto& own = *static_cast<const standing_team*>(self.executor);
    if (own.size() == 1 || own.is_busy_.exchange(true, std::memory_order_acquire))
      return launcher::on_this_thread(self, stages);
    const struct lease {
      ~lease() { is_busy.store(false, std::memory_order_release); }
      std::atomic<bool>& is_busy;
    } held{own.is_busy_};
    while (stages.advance()) own.team_.run(stages);
  }

  void stop() {
    team_.dismiss();
    for (int helper = 0; helper < helpers_.size(); ++helper) {
      if (helpers_[helper].joinable()) helpers_[helper].join();
    }
  }

  table<seat> seats_;
  table<std::thread> helpers_;
  team team_;
  mutable std::atomic<bool> is_busy_ = false;
};

}  // namespace detail

/// An executor with threads of its own: `net.run(pool, x = image, y = out)`. They sleep while it is
/// idle. Any number of pipelines may use it, and it must outlive their runs. It serves one run at a
/// time, and a run that finds it busy does not wait, but computes on its own thread alone.
class thread_pool {
 public:
  /// Has a thread for each processor core that the calling thread may run on.
  thread_pool() : thread_pool(detail::max_threads) {}
  /// Has up to `count` of those. The thread that calls `run` is one of them.
  explicit thread_pool(std::integral auto count)
      : team_(static_cast<int>(
            detail::min_of(detail::checked_count("thread_pool", count), detail::usable_cores()))) {}

  /// The threads that a run can use.
  int size() const { return team_.size(); }

  /// How a pipeline reaches the threads. A program has no need to call it.
  detail::launcher as_launcher() const { return team_.as_launcher(); }

 private:
  detail::standing_team team_;
};

template <>
struct detail::is_executor<thread_pool> : std::true_type {};

}  // namespace loomtile::inline LOOMTILE_ISA

#include "loomtile/core/header_end.inc"
