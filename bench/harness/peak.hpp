// Measures the most multiply-adds that one processor core can do, with a loop that touches no
// memory.
#pragma once

#include <cstdint>

namespace bench {

/// Runs the loop, and returns how many scalar multiply-adds it did.
std::int64_t run_peak_loop();

}  // namespace bench
