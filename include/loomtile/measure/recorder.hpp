// Records which thread ran which part of each kernel, and when. A runner finds its kernels in a
// `program`, which is plain data, so the recorder gives it a copy whose entries read the clock
// around the real ones. The runner and the executors know nothing of this, and other runs pay
// nothing for it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "loomtile/exec/stage.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A stretch of one thread's time.
struct run_event {
  using clock = std::chrono::steady_clock;

  enum class kind : std::uint8_t {
    start,  ///< of a stage, on the calling thread; it lasts while weights are packed
    stage,  ///< a range of a whole stage
    step,   ///< a range of one step, where threads share a stage out step by step
    call,   ///< of a back end
  };

  kind is = kind::start;
  int number = 0;  ///< of the step, of the stage's last step, or of the call's region
  output_range range{};
  std::thread::id thread{};
  clock::time_point begin{};
  clock::time_point end{};
};

/// A kernel's arguments have no room for a recorder, so there is only one at a time, and the next
/// waits for it. Two profiles at once would spoil each other's times anyway.
class run_recorder {
 public:
  /// For runs of `code` on up to this many threads.
  run_recorder(const program& code, int threads) : real_(code), recording_(code) {
    // A step has a start, and for each thread a task of up to three ranges.
    const index_t each_step = 1 + 3 * index_t{threads};
    events_.resize(static_cast<std::size_t>(code.step_count * each_step + code.graph.region_count));
    kernels_.reserve(static_cast<std::size_t>(code.step_count));
    for (int number = 0; number < code.step_count; ++number) {
      // A prologue has no kernel of its own, so nothing calls its entry here either.
      kernels_.push_back(code.kernels[number] != nullptr ? *code.kernels[number] : kernel_entry{});
      kernels_.back().run = &run_kernel;
      entries_.push_back(&kernels_.back());
    }
    recording_.kernels = entries_.data();
    recording_.packer = &packer_;
    if (code.chains != nullptr) {
      chains_ = *code.chains;
      chains_.run = &run_chain;
      recording_.chains = &chains_;
    }
    active = this;
  }
  run_recorder(const run_recorder&) = delete;
  run_recorder& operator=(const run_recorder&) = delete;
  ~run_recorder() { active = nullptr; }

  /// What a runner must run in place of the real program.
  const program& recording() const { return recording_; }

  /// Any thread may call this and `record`. They neither lock nor allocate.
  void add(const run_event& event) {
    // There are too many only if the caller's `parallel_for` repeats tasks, and then the run
    // throws.
    if (const std::size_t place = count_++; place < events_.size()) events_[place] = event;
  }

  void record(run_event::kind is, int number, const output_range& range, auto action) {
    const auto begin = run_event::clock::now();
    action();
    const auto end = run_event::clock::now();
    add({is, number, range, std::this_thread::get_id(), begin, end});
  }

  /// For a device, which gives only the `seconds` of each stage, at the index of its last step.
  void add_end_to_end(const std::vector<double>& seconds) {
    run_event::clock::time_point end;
    for (int last = 0; last < real_.step_count; ++last) {
      const std::chrono::duration<double> length(seconds[static_cast<std::size_t>(last)]);
      if (length.count() == 0) continue;
      const auto begin = end;
      end += std::chrono::round<run_event::clock::duration>(length);
      add({run_event::kind::stage, last, {}, {}, begin, end});
    }
  }

  /// The events of the run that has just ended. The next starts afresh.
  std::vector<run_event> take_events() {
    const std::size_t count = std::min(count_.exchange(0), events_.size());
    return {events_.data(), events_.data() + count};
  }

 private:
  static void run_kernel(const step_call& call) {
    const program& code = active->real_;
    const auto number = static_cast<int>(call.links - code.links);
    const bool is_alone = code.steps[code.steps[number].last].previous < 0;
    active->record(is_alone ? run_event::kind::stage : run_event::kind::step, number, call.wanted,
                   [&] { code.kernels[number]->run(call); });
  }

  /// The chain's many calls of its kernels, band by band, go to the real ones.
  static void run_chain(const stage& work, const output_range& wanted, std::byte* scratch) {
    const auto& [code, tensors, last, packed, queue, setups, scans] = work;
    const stage real{active->real_, tensors, last, packed, queue, setups, scans};
    active->record(run_event::kind::stage, last, wanted, [&] { real.run(wanted, scratch); });
  }

  static index_t packing_bytes(const stage& work) {
    const run_time_packer* const real = active->real_.packer;
    return real == nullptr ? 0 : real->bytes(work);
  }

  /// Each stage begins with a call of the packer, even if it has nothing to pack.
  static void start_stage(const stage& work, std::byte* room) {
    if (const run_time_packer* const real = active->real_.packer)
      return active->record(run_event::kind::start, work.last, {}, [&] { real->pack(work, room); });
    const auto now = run_event::clock::now();
    active->add({run_event::kind::start, work.last, {}, std::this_thread::get_id(), now, now});
  }

  static inline std::mutex turn;
  static inline run_recorder* active = nullptr;

  std::scoped_lock<std::mutex> has_turn_{turn};
  const program& real_;
  program recording_;
  std::vector<kernel_entry> kernels_;
  std::vector<const kernel_entry*> entries_;
  chain_driver chains_{};
  run_time_packer packer_{&packing_bytes, &start_stage};
  std::vector<run_event> events_;
  /// Every thread writes this, so it lies apart from what they read.
  alignas(buffer_alignment) std::atomic<std::size_t> count_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
