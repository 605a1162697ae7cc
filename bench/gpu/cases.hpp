// What every GPU benchmark is made of: cases that enter themselves, and lines of results.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench::gpu {

/// Names a line of the report. The cases of a group are averaged.
struct label {
  std::string name;
  std::string group;
};

struct bench_case {
  label of;
  std::function<void(const label&)> run;  ///< prints its results, and throws if it fails
};

/// main.cpp runs these in order.
inline std::vector<bench_case> cases;

using fields = std::vector<std::pair<std::string, std::string>>;

/// Prints `result`, each `key=value` and `end`, with tabs between them, and flushes the line.
void print_result(const label& of, const fields& values);

}  // namespace bench::gpu
