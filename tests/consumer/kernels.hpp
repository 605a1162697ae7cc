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

/// These say which file's copy the linker has chosen.
[[gnu::noinline]] inline int widest_vector() {
#if defined(__AVX512F__)
  return 64;
#elif defined(__AVX2__)
  return 32;
#else
  return 16;
#endif
}

struct teller {
  virtual ~teller() = default;
  virtual int widest() const { return widest_vector(); }
};

inline int calls = 0;
inline thread_local int calls_on_this_thread = 0;
extern float computed_at_start;

extern const char* const greeting;
extern std::string empty_at_start;

std::unique_ptr<teller> make_teller();
/// The sum of the flagship chain's results.
float pooled_sum(const std::vector<float>& image);
std::string explanation();
