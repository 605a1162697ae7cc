// The most multiply-adds that one core can do: a loop that touches no memory.
#pragma once

#include <cstdint>

namespace bench {

/// Runs the loop, and returns how many scalar multiply-adds it did.
std::int64_t run_peak_loop();

}  // namespace bench
