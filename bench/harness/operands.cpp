#include "harness/operands.hpp"

#include <cmath>
#include <random>

namespace bench {
namespace {

// The standard fixes mt19937's sequence but not its distributions', and expected outputs are kept
// between builds with different compilers.
std::vector<float> uniform(std::size_t count, float limit, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = (static_cast<float>(random() >> 8) * 0x1p-23f - 1) * limit;
  return values;
}

/// Transposes each of the consecutive `rows` by `columns` matrices.
std::vector<float> transpose_each(std::span<const float> source, int rows, int columns) {
  std::vector<float> result(source.size());
  const float* from = source.data();
  for (float* to = result.data(); to != result.data() + result.size(); to += rows * columns) {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) to[column * rows + row] = *from++;
    }
  }
  return result;
}

float weight_limit(const layer& conv) { return std::sqrt(6 / static_cast<float>(conv.fan_in())); }

void make_whole(const layer& conv, layer_parameters& parameters) {
  const float limit = weight_limit(conv);
  for (float& weight : parameters.weights) weight = std::round(weight / limit * 63);
  for (float& bias : parameters.bias) bias = std::round(bias * 64);
  const float scale =
      std::exp2(-std::round(std::log2(60 * std::sqrt(static_cast<float>(conv.fan_in())))));
  parameters.scales.assign(parameters.bias.size(), scale);
}

}  // namespace

operands make_operands(const workload& row) {
  std::mt19937 random;
  operands data{uniform(row.input().size(), 1, random), {}};
  for (const layer& each : row.layers()) {
    layer_parameters& parameters = data.layers.emplace_back();
    if (!each.is_conv()) continue;
    parameters.weights = uniform(each.weights().size(), weight_limit(each), random);
    parameters.bias = uniform(static_cast<std::size_t>(each.output.c), 0.5f, random);
    if (row.is_in_bytes()) make_whole(each, parameters);
  }
  if (row.is_in_bytes()) {
    for (float& value : data.input) value = std::floor((value + 1) * 128);
  }
  return data;
}

std::vector<float> to_channels_last(std::span<const float> planar, shape extents) {
  return transpose_each(planar, extents.c, extents.h * extents.w);
}

std::vector<float> to_planar(std::span<const float> channels_last, shape extents) {
  return transpose_each(channels_last, extents.h * extents.w, extents.c);
}

}  // namespace bench
