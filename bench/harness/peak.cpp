#include "harness/peak.hpp"

#include <loomtile/measure/peak_loop.hpp>
#include <xsimd/xsimd.hpp>

namespace bench {

std::int64_t run_peak_loop() {
  using vector = xsimd::batch<float>;
#if defined(__AVX512F__) || defined(__aarch64__)
  constexpr int registers = 32;
#else
  constexpr int registers = 16;
#endif
  return loomtile::detail::run_peak_loop<vector, vector::size, registers>(
      [](vector a, vector b, vector c) { return xsimd::fma(a, b, c); });
}

}  // namespace bench
