// Threads that stay together from one stage to the next.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "loomtile/exec/help_account.hpp"
#include "loomtile/exec/shared_stage.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Where one task at a time is offered. It has a cache line to itself, on which its thread waits.
class alignas(buffer_alignment) seat {
 public:
  /// The seat must be free.
  void offer(task_set& tasks) {
    tasks_ = &tasks;
    announce(offered);
  }
  void close() { announce(closed); }

  bool is_asleep() const { return (state_.load(std::memory_order_relaxed) & has_sleeper) != 0; }

  /// Runs the task of this number if it is still on offer, and returns whether it was.
  bool take(int task, int thread) {
    std::uint32_t seen = state_.load(std::memory_order_relaxed);
    if (seen != offered || !state_.compare_exchange_strong(seen, taken, std::memory_order_acquire))
      return false;
    tasks_->run(task, thread);
    announce(vacant);
    return true;
  }

  /// Returns false if the seat is closed instead. Nothing waits for an idle helper, so it soon lets
  /// any other thread have its processor core.
  bool await_offer() {
    return await(offered | closed, microseconds(100), helper_patience) == offered;
  }

  /// The leader does not yield, since a busy process would then keep its processor core for long.
  void await_vacancy() { await(vacant, microseconds(200), microseconds(200)); }

 private:
  using microseconds = std::chrono::microseconds;

  static constexpr std::uint32_t vacant = 1, offered = 2, taken = 4, closed = 8;
  static constexpr std::uint32_t has_sleeper = 16;  ///< beside any of those

  static void spin() {
#if defined(__x86_64__) || defined(__i386__)
    asm volatile("pause");
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  void announce(std::uint32_t state) {
    if ((state_.exchange(state) & has_sleeper) != 0) state_.notify_all();
  }

  /// Spins, then yields, and then sleeps, until the state is among `wanted`.
  std::uint32_t await(std::uint32_t wanted, microseconds spin_until, microseconds yield_until) {
    for (auto start = team_clock::now();;) {
      std::uint32_t seen = state_.load(std::memory_order_acquire);
      if ((seen & wanted) != 0) return seen & wanted;
      const auto waited = team_clock::now() - start;
      if (waited < spin_until) {
        spin();
      } else if (waited < yield_until) {
        std::this_thread::yield();
      } else if (state_.compare_exchange_strong(seen, seen | has_sleeper)) {
        state_.wait(seen | has_sleeper);
        start = team_clock::now();
      }
    }
  }

  std::atomic<std::uint32_t> state_ = vacant;
  task_set* tasks_ = nullptr;
};

/// The thread of a run is the *leader*, with the number 0, and the others are its *helpers*. Each
/// takes the task with its own number, and then those that nobody has begun. So the leader never
/// waits for a helper that is asleep, or has no processor core, or was never started.
class team {
 public:
  /// There is a seat for each thread.
  team(seat* seats, int size) : seats_(seats), size_(size) {}

  /// Helpers are awake, so a task costs only the cache lines that travel with it.
  static crew_size crew_of(int threads) { return {threads, 1 << 18}; }

  /// The leader calls this for each stage.
  void run(const stage_sequence& stages) const {
    if (!wants_help(cut_for(stages, crew_of(size_)))) return stages.run_alone();
    crew{crew_of(size_), this, &run_all}.run(stages);
  }

  /// A helper calls this. It returns after `dismiss`.
  void help(int own) const {
    while (seats_[own].await_offer()) {
      int task = own;
      while (task < size_ && seats_[task].take(task, own)) ++task;
    }
  }

  void dismiss() const {
    for (int helper = 1; helper < size_; ++helper) seats_[helper].close();
  }

 private:
  bool wants_help(const stage_cut& cut) const {
    if (!cut.is_shared()) return false;
    const auto now = team_clock::now();
    return !account_.is_resting(now) &&
           (!cut.is_brief || !seats_[1].is_asleep() || account_.is_worth_waking(now));
  }

  static void run_all(const void* self, task_set& tasks) {
    const team& own = *static_cast<const team*>(self);
    const int count = tasks.size();
    for (int task = 1; task < count; ++task) own.seats_[task].offer(tasks);
    const auto start = team_clock::now();
    tasks.run(0, 0);
    int done = 1;
    for (int task = 1; task < count; ++task) done += own.seats_[task].take(task, 0) ? 1 : 0;
    const auto idle = team_clock::now();
    for (int task = 1; task < count; ++task) own.seats_[task].await_vacancy();
    const auto end = team_clock::now();
    own.account_.enter({(idle - start) / done, count - done, done - 1, end - idle}, end);
  }

  seat* seats_;
  int size_;
  /// Only the leader uses it, so it lies apart from what the helpers read.
  alignas(buffer_alignment) mutable help_account account_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
