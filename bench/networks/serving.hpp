// A side that is a C++ function, and speaks as children.py describes.
#pragma once

#include <chrono>
#include <iostream>
#include <string>

namespace serving {

/// The mean time of `count` runs, after one that is not timed.
double seconds_of(const auto& run, int count) {
  run();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
}

/// Answers requests until they end. `save` writes the results of the last run.
void serve(const auto& run, const auto& save) {
  run();
  std::cout << "ready" << std::endl;
  for (std::string request; std::cin >> request;) {
    if (request == "save") {
      save();
      std::cout << "saved" << std::endl;
    } else {
      std::cout << seconds_of(run, std::stoi(request)) << std::endl;
    }
  }
}

}  // namespace serving
