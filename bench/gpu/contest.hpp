// Checks several ways to compute one result, and times them in turns.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gpu/cases.hpp"
#include "gpu/tensor.hpp"

namespace bench::gpu {

/// The precision of the products. With f16, every side's tensors are f16 too.
enum class precision : std::uint8_t { f32, tf32, f16 };

inline std::string name_of(precision products) {
  return products == precision::f32 ? "f32" : products == precision::tf32 ? "tf32" : "f16";
}

/// The largest `relative_error` with which a side is timed.
constexpr double tolerance_of(precision products) {
  return products == precision::f32 ? 5e-5 : 3e-3;
}

/// Whether an error is small enough. Any is on a device that runs no kernels.
bool is_within(double error, double tolerance);

/// One way to compute a result, with its own operands and output on the device.
struct contender {
  std::string side;
  std::string method;
  device_tensor output;
  std::function<void()> enqueue;
};

class contest {
 public:
  /// Throws unless a replay of the contender comes within `tolerance` of `expected`.
  void enter(contender entry, const device_tensor& expected, double tolerance);

  /// A line of results for each contender, in the order in which they entered.
  std::vector<fields> results() const;

 private:
  std::vector<contender> entries_;
  std::vector<replay> graphs_;
};

inline constexpr int timed_rounds = 15;

/// Has the median of the times, unless the device runs no kernels.
fields result_of(const std::string& side, const std::string& method,
                 const std::vector<double>& microseconds);

}  // namespace bench::gpu
