// The processor's mode in which subnormal floats count as zero.
#pragma once

#include <cstdint>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// If it is wanted, this thread flushes subnormals for as long as this lives. It leaves the
/// rounding mode and the exception flags alone. Only x86 and Arm have such a mode.
class subnormal_flush {
 public:
  explicit subnormal_flush(bool is_wanted) : added_(is_wanted ? flush_bits & ~control() : 0) {
    if (added_ != 0) set_control(control() | added_);
  }
  subnormal_flush(const subnormal_flush&) = delete;
  subnormal_flush& operator=(const subnormal_flush&) = delete;
  ~subnormal_flush() {
    if (added_ != 0) set_control(control() & ~added_);
  }

 private:
#if defined(__SSE2__)
  using word = std::uint32_t;
  static constexpr word flush_bits = 0x8040;  ///< of results, and of operands
  static word control() {
    word bits = 0;
    asm volatile("stmxcsr %0" : "=m"(bits));
    return bits;
  }
  static void set_control(word bits) { asm volatile("ldmxcsr %0" : : "m"(bits) : "memory"); }
#elif defined(__aarch64__)
  using word = std::uint64_t;
  static constexpr word flush_bits = word{1} << 24;
  static word control() {
    word bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_control(word bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
  using word = std::uint32_t;
  static constexpr word flush_bits = 0;
  static word control() { return 0; }
  static void set_control(word /*bits*/) {}
#endif

  word added_;
};

/// Any runner of the host, with the flush around each run. Each task of another thread has its own.
template <class Runner>
struct flushing_runner : Runner {
  using Runner::Runner;

  void run(const typename Runner::launcher& threads, auto bound) {
    const subnormal_flush flush(true);
    Runner::run(threads, bound);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
