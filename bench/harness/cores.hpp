// Pins every side to one processor core, and offers a second one to the sides that use two.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace bench {

/// Keeps this thread, and the processes that it starts, on the core that it is on. Does nothing
/// outside Linux.
void pin_to_one_core();

/// Whether this process may use a processor core beside the one that `pin_to_one_core` took.
bool has_second_core();

/// A thread on the second core. It spins from `wake` to `park`, and otherwise sleeps.
class second_thread {
 public:
  second_thread();
  ~second_thread();

  /// Returns once the thread is spinning.
  void wake();
  void park();

  /// Calls `task(0)` here and `task(1)` there, and waits for both. The thread must be awake.
  template <class Task>
  void run_both(const Task& task) {
    task_ = &task;
    call_ = [](const void* erased) { (*static_cast<const Task*>(erased))(1); };
    state_.store(state::working, std::memory_order_release);
    task(0);
    spin_until_idle();
  }

 private:
  enum class state : std::uint32_t { parked, waking, idle, working, stopping };

  void serve();
  void spin_until_idle() const;

  alignas(64) std::atomic<state> state_ = state::parked;
  const void* task_ = nullptr;
  void (*call_)(const void*) = nullptr;
  std::thread thread_;
};

}  // namespace bench
