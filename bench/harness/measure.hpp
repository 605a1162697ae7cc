#pragma once

#include "workload.hpp"

namespace bench {

/// The body of a row's program, which takes `EXPECTED_FILE SECONDS`. Checks every linked side
/// against the file, times them, and prints the JSON that tools/devtools/bench_report.py reads.
int measure_row(const workload& row, int argc, char** argv);

}  // namespace bench
