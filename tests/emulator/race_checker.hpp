// Finds accesses to a word of shared memory that no barrier orders, whatever order they came in.
#pragma once

#include <cstddef>
#include <vector>

namespace emulator {

/// Each access returns what is wrong with it, or null.
class race_checker {
 public:
  void start_block(std::size_t words) { words_.assign(words, {}); }
  void pass_barrier() { ++epoch_; }

  const char* read(std::size_t place, int thread) {
    history& own = words_[place];
    if (own.in_flight) return "a read of a word whose copy was not waited for";
    if (own.written.epoch == 0) return "a read of a word that nothing wrote";
    if (own.written.races(thread, epoch_))
      return "a read after another thread's write, with no barrier";
    own.read = {epoch_, own.read.races(thread, epoch_) ? several : thread};
    return nullptr;
  }

  const char* write(std::size_t place, int thread) {
    history& own = words_[place];
    if (own.in_flight) return "a write to a word whose copy was not waited for";
    if (own.read.races(thread, epoch_))
      return "a write after another thread's read, with no barrier";
    if (own.written.races(thread, epoch_))
      return "a write after another thread's write, with no barrier";
    own.written = {epoch_, thread};
    return nullptr;
  }

  /// An asynchronous copy may land at any time from its start to its thread's wait.
  const char* start_copy(std::size_t place, int thread) {
    const char* fault = write(place, thread);
    words_[place].in_flight = true;
    return fault;
  }
  void finish_copy(std::size_t place, int thread) {
    words_[place].in_flight = false;
    words_[place].written = {epoch_, thread};
  }

 private:
  static constexpr int several = -1;

  struct use {
    bool races(int other, int now) const { return epoch == now && thread != other; }
    int epoch = 0;
    int thread = 0;
  };
  struct history {
    use written;
    use read;
    bool in_flight = false;
  };

  std::vector<history> words_;
  int epoch_ = 1;
};

}  // namespace emulator
