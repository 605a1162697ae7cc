#include "harness/cores.hpp"

#include <cerrno>
#include <fstream>
#include <optional>
#include <string>
#include <system_error>

#if defined(__linux__)
#include <sched.h>
#endif

namespace bench {
namespace {

std::optional<std::size_t> second_core;

#if defined(__linux__)
void pin_to(std::size_t core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot pin the thread");
  }
}

std::string hardware_threads_of(std::size_t core) {
  std::string list;
  std::ifstream("/sys/devices/system/cpu/cpu" + std::to_string(core) +
                "/topology/thread_siblings_list") >>
      list;
  return list;
}

/// Prefers another physical core to another hardware thread of the first.
std::optional<std::size_t> choose_second_core(std::size_t first) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::nullopt;
  std::optional<std::size_t> chosen;
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (core == first || !CPU_ISSET(core, &allowed)) continue;
    chosen = core;
    if (hardware_threads_of(core) != hardware_threads_of(first)) break;
  }
  return chosen;
}
#else
void pin_to(std::size_t /*core*/) {}
#endif

}  // namespace

void pin_to_one_core() {
#if defined(__linux__)
  const auto first = static_cast<std::size_t>(sched_getcpu());
  second_core = choose_second_core(first);
  pin_to(first);
#endif
}

bool has_second_core() { return second_core.has_value(); }

second_thread::second_thread() : thread_([this] { serve(); }) {}

second_thread::~second_thread() {
  state_ = state::stopping;
  state_.notify_one();
  thread_.join();
}

void second_thread::wake() {
  state_ = state::waking;
  state_.notify_one();
  while (state_ != state::idle) std::this_thread::yield();  // a new thread starts on this core
}

void second_thread::park() { state_ = state::parked; }

void second_thread::spin_until_idle() const {
  while (state_.load(std::memory_order_acquire) != state::idle) {
  }
}

void second_thread::serve() {
  pin_to(second_core.value());
  for (;;) {
    const state now = state_.load(std::memory_order_acquire);
    if (now == state::stopping) return;
    if (now == state::parked) state_.wait(state::parked);
    if (now == state::working) call_(task_);
    if (now == state::working || now == state::waking) {
      state_.store(state::idle, std::memory_order_release);
    }
  }
}

}  // namespace bench
