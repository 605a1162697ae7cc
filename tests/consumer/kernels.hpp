// What kernels.cpp offers, with each thing that could carry a newer instruction to an old
// processor.
#pragma once

#include <memory>
#include <string>
#include <vector>

/// Both sides instantiate it, so the linker has a copy from each to choose from.
template <class T>
[[gnu::noinline]] T sum_of(const std::vector<T>& values) {
  T sum = 0;
  for (const T value : values) sum += value;
  return sum;
}

/// The same for a table of virtual functions.
struct halver {
  virtual ~halver() = default;
  virtual float half_of(float value) const { return value / 2; }
};

inline int calls = 0;
inline thread_local int calls_on_this_thread = 0;
extern float computed_at_start;

std::unique_ptr<halver> make_halver();
/// The sum of the flagship chain's results.
float pooled_sum(const std::vector<float>& image);
std::string explanation();
