// Threads that stay together from one stage to the next.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "loomtile/exec/shared_stage.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

using team_clock = std::chrono::steady_clock;

/// Where one task at a time is offered. It has a cache line to itself, on which its thread waits.
class alignas(buffer_alignment) seat {
 public:
  /// The seat must be free.
  void offer(task_set& tasks) {
    tasks_ = &tasks;
    announce(offered);
  }
  void close() { announce(closed); }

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
    return await(offered | closed, microseconds(100), microseconds(1000)) == offered;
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

/// A helper that loses its processor core in the middle of a task holds up the leader for
/// milliseconds. Where that costs more than the helpers save, they rest for a while.
class help_account {
 public:
  using duration = team_clock::duration;

  bool is_resting(team_clock::time_point now) const { return now < rest_end_; }

  /// The leader took `each` for a task, was spared `spared` of them, and then waited until `now`.
  void enter(duration each, int spared, duration waited, team_clock::time_point now) {
    // Shares are uneven, and the leader's own may have been held up, so both count cautiously.
    if (waited > 2 * each) credit_ -= waited - 2 * each;
    credit_ += each * spared / 2;
    if (credit_ > most_credit) credit_ = most_credit;
    if (credit_ >= duration::zero()) return;
    const duration rest = -rest_for_each_loss * std::exchange(credit_, duration::zero());
    rest_end_ = now + (rest < longest_rest ? rest : longest_rest);
  }

 private:
  static constexpr duration most_credit = std::chrono::milliseconds(10);
  static constexpr duration longest_rest = std::chrono::milliseconds(250);
  static constexpr int rest_for_each_loss = 32;

  duration credit_ = most_credit;
  team_clock::time_point rest_end_;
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
    if (!cut_for(stages, crew_of(size_)).is_shared() || account_.is_resting(team_clock::now()))
      return stages.run_alone();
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
    own.account_.enter((idle - start) / done, count - done, end - idle, end);
  }

  seat* seats_;
  int size_;
  /// Only the leader uses it, so it lies apart from what the helpers read.
  alignas(buffer_alignment) mutable help_account account_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
