// Kernels that read 64 MiB and write as much, beside a copy of those bytes on the device.
#include <algorithm>
#include <cmath>
#include <loomtile/cuda.hpp>
#include <random>

#include "gpu/contest.hpp"

namespace bench::gpu {
namespace {

namespace lt = loomtile;

constexpr int rows = 16384;
constexpr int columns = 1024;
constexpr shape extents{1, 1, rows, columns};

constexpr auto x = lt::input<"x", float, rows, columns>;
constexpr auto scale = lt::param<"scale", float, columns>;
constexpr auto shift = lt::param<"shift", float, columns>;

std::vector<float> random_values(std::size_t count, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-3, 3)(random);
  return values;
}

const std::vector<float> scales = random_values(columns, 1);
const std::vector<float> shifts = random_values(columns, 2);

// Each of these is a definition, which replaces a row with its result.

void chain_of(std::span<float> row) {
  for (float& value : row) value = std::max(value * 1.5F + 0.25F, 0.0F) * value;
}

void softmax_of(std::span<float> row) {
  double sum = 0;
  for (float& value : row) sum += value = std::exp(value);
  for (float& value : row) value = static_cast<float>(value / sum);
}

void layer_norm_of(std::span<float> row) {
  double mean = 0;
  double variance = 0;
  for (const double value : row) mean += value / columns;
  for (const double value : row) variance += (value - mean) * (value - mean) / columns;
  const double gain = 1 / std::sqrt(variance + 1e-5);
  for (std::size_t i = 0; i < row.size(); ++i)
    row[i] = static_cast<float>((row[i] - mean) * gain * scales[i] + shifts[i]);
}

void compare(const label& of, void (*definition)(std::span<float>), auto y, auto... params) {
  std::vector<float> values = random_values(extents.size(), 3);
  const device_tensor input(extents, values);
  for (std::size_t row = 0; row < rows; ++row) definition({&values[row * columns], columns});
  const device_tensor expected(extents, values);
  const device_tensor output(extents, format{});

  auto net = lt::compile(y, lt::target::cuda, params...);
  const auto run = [&] {
    net.run(lt::on_stream(stream()), x = lt::device_view(input.floats(), {rows, columns}),
            y = lt::device_view(output.floats(), {rows, columns}));
  };
  const auto copy = [&] {
    require(cudaMemcpyAsync(output.data(), input.data(), input.bytes(), cudaMemcpyDeviceToDevice,
                            stream()));
  };
  contest both;
  both.enter({"loomtile", "", output, run}, expected, tolerance_of(precision::f32));
  both.enter({"copy", "", output, copy}, input, 0);
  for (const fields& line : both.results()) print_result(of, line);
}

void time_chain(const label& of) {
  compare(of, chain_of, (x * lt::lit<1.5F> + lt::lit<0.25F> | lt::relu()) * x);
}
void time_softmax(const label& of) { compare(of, softmax_of, x | lt::softmax()); }
void time_layer_norm(const label& of) {
  compare(of, layer_norm_of, x | lt::layer_norm(scale, shift), scale = scales, shift = shifts);
}

bool enter_cases() {
  const std::string group = std::to_string(rows) + "x" + std::to_string(columns) + ", f32";
  cases.push_back({{"chain", group}, time_chain});
  cases.push_back({{"softmax", group}, time_softmax});
  cases.push_back({{"layer_norm", group}, time_layer_norm});
  return true;
}

[[maybe_unused]] const bool entered = enter_cases();

}  // namespace
}  // namespace bench::gpu
