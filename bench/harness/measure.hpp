#pragma once

#include <string>
#include <vector>

#include "workload.hpp"

namespace bench {

/// Checks each of the named sides that is available against the file of expected values, times
/// them, and prints the JSON that tools/devtools/bench_results.py reads.
void measure(const workload& row, const std::vector<std::string>& side_names,
             const std::string& expected_path, double seconds);

}  // namespace bench
