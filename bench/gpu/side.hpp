// What loomtile's rows and cuDNN hand to the GPU benchmark.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gpu/device.hpp"
#include "harness/operands.hpp"

namespace bench::gpu {

/// Of the products. Tensors are always f32.
enum class precision : std::uint8_t { f32, tf32, f16 };

/// One way to compute a row, with its weights on the device.
struct contender {
  std::string method;
  bool input_is_planar;
  bool output_is_planar;
  std::function<void(const float* input, float* output)> enqueue;
};

struct row_case {
  std::string name;
  workload row;
  precision products;
  contender (*prepare)(const workload& row, const operands& data);
};

inline std::vector<row_case> cases;

/// Empty if the program was built without cuDNN.
inline std::function<contender(const workload&, const operands&, precision, bool planar)>
    prepare_cudnn;
inline std::size_t (*cudnn_version)() = nullptr;

/// The row's definition, summed in double by a kernel that shares nothing with loomtile.
std::vector<float> planar_output_of(const workload& row, const operands& data);

}  // namespace bench::gpu
