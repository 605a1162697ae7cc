// The data that every side of a row computes with.
#pragma once

#include <span>
#include <vector>

#include "workload.hpp"

namespace bench {

/// Weights are O, I, H, W. A pool has neither weights nor a bias.
struct layer_parameters {
  std::vector<float> weights;
  std::vector<float> bias;
};

struct operands {
  std::vector<float> input;              // N, C, H, W
  std::vector<layer_parameters> layers;  // one for each of the workload's
};

/// Zero-mean values, the same on every call, scaled so that each layer's output is of order one.
operands make_operands(const workload& row);

/// N, C, H, W to N, H, W, C.
std::vector<float> to_channels_last(std::span<const float> planar, shape extents);

/// N, H, W, C to N, C, H, W.
std::vector<float> to_planar(std::span<const float> channels_last, shape extents);

}  // namespace bench
