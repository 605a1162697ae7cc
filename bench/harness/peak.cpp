#include "harness/peak.hpp"

#include <cstddef>
#include <utility>
#include <xsimd/xsimd.hpp>

namespace bench {
namespace {

using vector = xsimd::batch<float>;

// Enough independent sums to hide the latency on every port, and few enough to stay in registers.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr std::size_t sum_count = 24;
#else
constexpr std::size_t sum_count = 12;
#endif
constexpr std::size_t step_count = 20'000;

// Volatile, so that the compiler can neither work out the sums nor drop them.
volatile float source = 0.5f;
volatile float sink;

template <std::size_t... Sum>
void multiply_add(std::index_sequence<Sum...>) {
  const vector factor(source);
  const vector term(source);
  vector sums[] = {vector(source + static_cast<float>(Sum))...};
  for (std::size_t step = 0; step < step_count; ++step) {
    ((sums[Sum] = xsimd::fma(sums[Sum], factor, term)), ...);
  }
  float lanes[vector::size];
  (sums[Sum] + ...).store_unaligned(lanes);
  for (const float lane : lanes) sink = lane;
}

}  // namespace

std::int64_t run_peak_loop() {
  multiply_add(std::make_index_sequence<sum_count>{});
  return step_count * sum_count * vector::size;
}

}  // namespace bench
