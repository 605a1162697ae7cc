// What loomtile's rows and cuDNN hand to the GPU benchmark.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gpu/tensor.hpp"
#include "harness/operands.hpp"

namespace bench::gpu {

/// The precision of the products. loomtile's tensors are always f32, and with f16 cuDNN's tensors
/// are f16 too.
enum class precision : std::uint8_t { f32, tf32, f16 };

/// The largest `relative_error` with which a side is timed.
constexpr double tolerance_of(precision products) {
  return products == precision::f32 ? 5e-5 : 3e-3;
}

/// A row's operands and its expected results.
struct row_data {
  explicit row_data(const workload& of);

  workload row;
  operands host;
  std::vector<device_tensor> values;  ///< the input, and then each layer's result
};

/// One way to compute a row, with its own input, weights and output on the device.
struct contender {
  std::string method;
  bool is_planar;  ///< whether its input and its output are both planar
  device_tensor output;
  std::function<void()> enqueue;
};

struct row_case {
  std::string name;
  workload row;
  precision products;
  std::vector<contender (*)(const row_data&)> forms;  ///< loomtile's, in different layouts
};

inline std::vector<row_case> cases;

/// Empty if the program was built without cuDNN.
inline std::function<contender(const row_data&, precision, bool planar)> prepare_cudnn;
inline std::size_t (*cudnn_version)() = nullptr;

}  // namespace bench::gpu
