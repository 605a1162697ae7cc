// Runs a grid of blocks on the host, with a fiber for each thread. The functions after `launch` are
// for a kernel to call.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>

#include "emulator/traffic.hpp"

namespace emulator {

/// Mistakes that the emulator can make on a kernel's behalf, to show that tests would notice them.
struct planted_faults {
  int skipped_barrier =
      -1;  ///< counts a launch's barriers by their place in the source, as they are met
  bool skips_waits = false;
  bool swaps_fragments = false;  ///< the second and third register of `load_matrices`
};

struct options {
  bool backwards = false;            ///< the order of blocks, warps and lanes
  bool copies_land_at_once = false;  ///< or else when they are waited for
  bool checks_races = true;
  bool counts = false;
  /// Which of a grid's blocks run: these many, evenly spread from the first to the last; 0 for all.
  std::int64_t sampled_blocks = 0;
  planted_faults planted{};
};

struct statistics {
  int launches = 0;
  int barriers = 0;               ///< the most places in the source at which one launch met one
  std::int64_t stored_bytes = 0;  ///< to global memory
  traffic counted;                ///< with `options::counts`, and scaled up to all blocks
};

inline options settings;
inline statistics totals;

/// Uses these settings and fresh totals while it lives.
class scope {
 public:
  explicit scope(const options& chosen = {}) {
    settings = chosen;
    totals = {};
  }
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  ~scope() { settings = {}; }
};

/// A race, a divergent barrier, or an access that is misaligned or outside shared memory.
struct kernel_error : std::logic_error {
  using std::logic_error::logic_error;
};

void launch(std::int64_t blocks, int threads, int shared_bytes,
            const std::function<void(float*)>& kernel);

int thread();
unsigned block();
unsigned blocks();
void barrier(site where);
word exchange(word own, int distance, site where);

void load(void* to, const void* from, int bytes, space memory, site where);
void store(void* to, const void* from, int bytes, space memory, site where);

void copy_async(void* to, const void* from, int bytes, int valid, site where);
void commit_copies();
void wait_for_copies(int pending);

registers<4> load_matrices(const void* row, site where);
std::array<float, 4> multiply(void (*instruction)(for_each_lane<mma_operands>&),
                              const mma_operands& own, site where);

}  // namespace emulator
