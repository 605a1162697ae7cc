// The emulator as the device of tests/cuda.
#pragma once

#include "emulator/machine.hpp"
#include "support/oracle.hpp"

namespace test_device {

inline constexpr auto gpu = emulator::target;

template <class T>
class device_array {
 public:
  explicit device_array(std::size_t size)
      : memory_(static_cast<loomtile::index_t>(size * sizeof(T))) {}
  T* data() const { return reinterpret_cast<T*>(memory_.data()); }

 private:
  emulator::gpu::device_buffer<emulator::machine> memory_;
};

/// Both orders of threads, each with both timings of asynchronous copies.
inline constexpr emulator::options schedules[] = {
    {.backwards = false, .copies_land_at_once = false},
    {.backwards = false, .copies_land_at_once = true},
    {.backwards = true, .copies_land_at_once = false},
    {.backwards = true, .copies_land_at_once = true}};

inline void check(const support::recorded_sweep& recorded, support::any_pipeline& net, int line) {
  for (const emulator::options& schedule : schedules) {
    CAPTURE(schedule.backwards);
    CAPTURE(schedule.copies_land_at_once);
    const emulator::scope chosen(schedule);
    recorded.check(net, line);
#if defined(__SANITIZE_ADDRESS__)
    break;  // every schedule touches the same addresses
#endif
  }
}

}  // namespace test_device
