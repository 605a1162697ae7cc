// The data that every side of a row computes with.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "workload.hpp"

namespace bench {

/// Weights are O, I, H, W. A pool has neither weights nor a bias.
struct layer_parameters {
  std::vector<float> weights;
  std::vector<float> bias;
  std::vector<float> scales;  // of the weights, for each output channel, in a row in bytes
};

struct operands {
  std::vector<float> input;              // N, C, H, W
  std::vector<layer_parameters> layers;  // one for each of the workload's
};

/// Zero-mean values, the same on every call, scaled so that each layer's output is of order one.
///
/// For a row in bytes, inputs and weights are whole numbers, activations have the scale 1 and the
/// weights' scales are powers of two, so every side must give the very same bytes. Weights are
/// within 63 of zero, where oneDNN's kernels without VNNI do not saturate.
operands make_operands(const workload& row);

template <class T>
std::vector<T> converted(const auto& values) {
  std::vector<T> result(values.size());
  std::transform(values.begin(), values.end(), result.begin(),
                 [](auto value) { return static_cast<T>(value); });
  return result;
}

/// N, C, H, W to N, H, W, C.
std::vector<float> to_channels_last(std::span<const float> planar, shape extents);

/// N, H, W, C to N, C, H, W.
std::vector<float> to_planar(std::span<const float> channels_last, shape extents);

}  // namespace bench
