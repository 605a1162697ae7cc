// What loomtile's rows and cuDNN hand to the GPU benchmark.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gpu/contest.hpp"
#include "harness/operands.hpp"

namespace bench::gpu {

/// A row's operands and its expected results.
struct row_data {
  explicit row_data(const workload& of);

  workload row;
  operands host;
  std::vector<device_tensor> values;  ///< the input, and then each layer's result
};

/// Keeps the data for the next call with the same name and batch, and no longer.
const row_data& data_of(const std::string& name, const workload& row);

/// One side's way to compute a row in one pair of layouts.
struct row_form {
  bool is_planar;  ///< whether its input and its output are both planar
  std::function<contender(const row_data&)> prepare;
};

/// Adds the case that times these forms of loomtile's beside cuDNN.
void enter_row(const std::string& name, const workload& row, precision products,
               const std::vector<row_form>& ours);

/// Null if the program was built without cuDNN.
inline contender (*prepare_cudnn)(const row_data&, precision, bool planar) = nullptr;

}  // namespace bench::gpu
