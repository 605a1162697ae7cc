#include "emulator/grid.hpp"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "emulator/race_checker.hpp"

namespace emulator {
namespace {

using boost::context::fiber;

/// Where a thread has stopped. At an instruction of the warp, the last lane to come runs it.
enum class stop : std::uint8_t { none, barrier, warp, end };

struct pending_copy {
  std::byte* to;
  std::array<std::byte, 16> data;
  int bytes;
  int group;
};

struct thread_state {
  fiber own;
  fiber scheduler;
  stop stopped = stop::none;
  site where;
  std::vector<pending_copy> copies;
  int groups = 0;  ///< of copies, committed
};

/// What the lanes of a warp hand to one of its instructions, and get from it. The two are apart,
/// because the first lane comes to the next instruction before the last has left this one.
struct warp_exchange {
  struct values {
    for_each_lane<registers<4>> rows;
    for_each_lane<mma_operands> operands;
  };
  values given{};
  values made{};
  int arrived = 0;
};

class grid {
 public:
  grid(std::int64_t blocks, int threads, int shared_bytes)
      : count(blocks),
        threads_(static_cast<std::size_t>(threads)),
        shared_bytes_(static_cast<std::size_t>(shared_bytes)),
        shared_(static_cast<std::byte*>(::operator new(shared_bytes_, std::align_val_t{128}))) {}

  void run_block(std::int64_t number, const std::function<void(float*)>& kernel) {
    block = number;
    std::memset(shared_.get(), 0xFF, shared_bytes_);  // NaN
    races.start_block(shared_bytes_ / 4);
    for (thread_state& each : threads_) start(each, kernel);
    const int size = static_cast<int>(threads_.size());
    const int warps = (size + lanes - 1) / lanes;
    do {
      for (int i = 0; i < warps; ++i) {
        const int first = lanes * (settings.backwards ? warps - 1 - i : i);
        run_warp(first, std::min(lanes, size - first));
      }
    } while (pass_barrier());
  }

  thread_state& self() { return threads_[static_cast<std::size_t>(thread)]; }

  void pause(stop reason, site where) {
    thread_state& own = self();
    own.stopped = reason;
    own.where = where;
    own.scheduler = std::move(own.scheduler).resume();
  }

  /// Returns once the whole warp has come, and `instruction` has run.
  void meet(site where, auto instruction) {
    if (++exchange.arrived == lanes) instruction();
    pause(stop::warp, where);
  }

  /// Fibers cannot throw to the scheduler, so the first fault is kept for it.
  void report(const char* fault, site where) {
    if (fault == nullptr || !fault_.empty()) return;
    fault_ = std::string(fault) + ", in thread " + std::to_string(thread) + " of block " +
             std::to_string(block) + ", at " + where.file + ":" + std::to_string(where.line);
  }

  /// Checks and counts an access of `bytes` by an instruction that moves `width`. Returns whether
  /// it may go ahead.
  bool admit(const void* at, int width, int bytes, space memory, site where) {
    const auto address = reinterpret_cast<std::uintptr_t>(at);
    if (bytes > 0 && (address & static_cast<unsigned>(width - 1)) != 0)
      report("a misaligned access", where);
    if (memory == space::shared && (offset_of(at) >= shared_bytes_ ||
                                    offset_of(at) + static_cast<unsigned>(bytes) > shared_bytes_))
      report("an access outside shared memory", where);
    if (settings.counts) counter_.record(where, memory, width, thread % lanes, address, bytes);
    return fault_.empty();
  }

  void for_each_word(const void* at, int bytes, auto visit) const {
    for (int done = 0; settings.checks_races && done < bytes; done += 4)
      visit((offset_of(at) + static_cast<unsigned>(done)) / 4);
  }

  /// The number of a barrier's place in the source.
  int barrier_at(site where) {
    auto found = std::find(barriers_.begin(), barriers_.end(), where);
    if (found == barriers_.end()) found = barriers_.insert(found, where);
    totals.barriers = std::max(totals.barriers, static_cast<int>(barriers_.size()));
    return static_cast<int>(found - barriers_.begin());
  }

  std::int64_t count;
  std::int64_t block = 0;
  int thread = 0;
  race_checker races;
  warp_exchange exchange;
  traffic counted;

 private:
  struct releaser {
    void operator()(std::byte* memory) const { ::operator delete(memory, std::align_val_t{128}); }
  };

  std::size_t offset_of(const void* at) const {
    return reinterpret_cast<std::uintptr_t>(at) - reinterpret_cast<std::uintptr_t>(shared_.get());
  }

  void start(thread_state& each, const std::function<void(float*)>& kernel) {
    static boost::context::pooled_fixedsize_stack stacks(std::size_t{256} << 10);
    each.stopped = stop::none;
    each.groups = 0;
    each.copies.clear();
    each.own = fiber(std::allocator_arg, stacks, [this, &each, &kernel](fiber&& scheduler) {
      each.scheduler = std::move(scheduler);
      kernel(reinterpret_cast<float*>(shared_.get()));
      each.stopped = stop::end;
      return std::move(each.scheduler);
    });
  }

  /// Until each lane is at a barrier or has finished.
  void run_warp(int first, int size) {
    for (bool goes_on = true; goes_on;) {
      exchange.arrived = 0;
      for (int i = 0; i < size; ++i) {
        thread = first + (settings.backwards ? size - 1 - i : i);
        if (self().stopped == stop::none || self().stopped == stop::warp)
          self().own = std::move(self().own).resume();
      }
      goes_on = exchange.arrived > 0;
      if (goes_on && exchange.arrived < lanes)
        report("only part of a warp came to its instruction", self().where);
    }
    counter_.add_to(counted);
  }

  /// Returns false when every thread has finished, and throws then if there was a fault.
  bool pass_barrier() {
    const thread_state& first = threads_.front();
    bool waiting = false;
    for (const thread_state& each : threads_) {
      waiting = waiting || each.stopped == stop::barrier;
      if (each.stopped != first.stopped ||
          (each.stopped == stop::barrier && each.where != first.where))
        report("only part of a block came to a barrier",
               each.stopped == stop::barrier ? each.where : first.where);
    }
    if (!waiting && !fault_.empty()) throw kernel_error(fault_);
    for (thread_state& each : threads_) {
      if (each.stopped == stop::barrier) each.stopped = stop::none;
    }
    races.pass_barrier();
    return waiting;
  }

  std::vector<thread_state> threads_;
  std::size_t shared_bytes_;
  std::unique_ptr<std::byte, releaser> shared_;
  warp_counter counter_;
  std::vector<site> barriers_;
  std::string fault_;
};

grid* running = nullptr;

std::size_t lane() { return static_cast<std::size_t>(running->thread % lanes); }

void land(const pending_copy& copy) {
  std::memcpy(copy.to, copy.data.data(), static_cast<std::size_t>(copy.bytes));
}

}  // namespace

void launch(std::int64_t blocks, int threads, int shared_bytes,
            const std::function<void(float*)>& kernel) {
  if (blocks < 1 || blocks > 0x7FFFFFFF || threads < 1 || threads > 1024 ||
      shared_bytes > 163 * 1024)
    throw kernel_error("a launch that sm_80 would refuse");
  ++totals.launches;
  grid own(blocks, threads, shared_bytes);
  running = &own;
  const std::int64_t sampled =
      settings.sampled_blocks == 0 ? blocks : std::min(blocks, settings.sampled_blocks);
  for (std::int64_t i = 0; i < sampled; ++i) {
    const std::int64_t turn = settings.backwards ? sampled - 1 - i : i;
    own.run_block(turn * (blocks - 1) / std::max<std::int64_t>(sampled - 1, 1), kernel);
  }
  for (const auto count :
       {&traffic::useful_bytes, &traffic::sectors, &traffic::passes, &traffic::ideal_passes})
    totals.counted.*count += own.counted.*count * blocks / sampled;
}

int thread() { return running->thread; }
unsigned block() { return static_cast<unsigned>(running->block); }
unsigned blocks() { return static_cast<unsigned>(running->count); }

void barrier(site where) {
  if (running->barrier_at(where) != settings.planted.skipped_barrier)
    running->pause(stop::barrier, where);
}

word exchange(word own, int distance, site where) {
  warp_exchange& all = running->exchange;
  all.given.rows[lane()][0] = own;
  running->meet(where, [&] { all.made.rows = all.given.rows; });
  return all.made.rows[lane() ^ static_cast<unsigned>(distance)][0];
}

void load(void* to, const void* from, int bytes, space memory, site where) {
  if (!running->admit(from, bytes, bytes, memory, where)) return;
  if (memory == space::shared) {
    running->for_each_word(from, bytes, [&](std::size_t place) {
      running->report(running->races.read(place, thread()), where);
    });
  }
  std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

void store(void* to, const void* from, int bytes, space memory, site where) {
  if (!running->admit(to, bytes, bytes, memory, where)) return;
  if (memory == space::shared) {
    running->for_each_word(to, bytes, [&](std::size_t place) {
      running->report(running->races.write(place, thread()), where);
    });
  } else {
    totals.stored_bytes += bytes;
  }
  std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

void copy_async(void* to, const void* from, int bytes, int valid, site where) {
  if (reinterpret_cast<std::uintptr_t>(from) % static_cast<unsigned>(bytes) != 0)
    running->report("a misaligned copy", where);
  if (!running->admit(from, bytes, valid, space::global, where) ||
      !running->admit(to, bytes, bytes, space::shared, where))
    return;
  running->for_each_word(to, bytes, [&](std::size_t place) {
    running->report(running->races.start_copy(place, thread()), where);
  });
  pending_copy copy{static_cast<std::byte*>(to), {}, bytes, running->self().groups};
  std::memcpy(copy.data.data(), from, static_cast<std::size_t>(valid));
  if (settings.copies_land_at_once) land(copy);
  running->self().copies.push_back(copy);
}

void commit_copies() { ++running->self().groups; }

void wait_for_copies(int pending) {
  if (settings.planted.skips_waits) return;
  thread_state& own = running->self();
  std::erase_if(own.copies, [&](const pending_copy& copy) {
    if (copy.group >= own.groups - pending) return false;
    if (!settings.copies_land_at_once) land(copy);
    running->for_each_word(copy.to, copy.bytes,
                           [](std::size_t place) { running->races.finish_copy(place, thread()); });
    return true;
  });
}

registers<4> load_matrices(const void* row, site where) {
  // Each lane reads the row that it gives, which is how the banks see it too.
  registers<4> own{};
  load(own.data(), row, sizeof own, space::shared, where);
  warp_exchange& exchange = running->exchange;
  exchange.given.rows[lane()] = own;
  running->meet(where, [&] {
    for (int each = 0; each < lanes; ++each) {
      for (int place = 0; place < 4; ++place) {
        const cell from = matrix_source(each, place);
        exchange.made.rows[static_cast<std::size_t>(each)][static_cast<std::size_t>(place)] =
            exchange.given
                .rows[static_cast<std::size_t>(from.row)][static_cast<std::size_t>(from.column)];
      }
    }
  });
  own = exchange.made.rows[lane()];
  if (settings.planted.swaps_fragments) std::swap(own[1], own[2]);
  return own;
}

std::array<float, 4> multiply(void (*instruction)(for_each_lane<mma_operands>&),
                              const mma_operands& own, site where) {
  warp_exchange& exchange = running->exchange;
  exchange.given.operands[lane()] = own;
  running->meet(where, [&] {
    exchange.made.operands = exchange.given.operands;
    instruction(exchange.made.operands);
  });
  return exchange.made.operands[lane()].sums;
}

}  // namespace emulator
