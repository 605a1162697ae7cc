// Merges a schedule for conv, bias and relu with one for the pool, into one CUDA launch.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <loomtile/cuda.hpp>
#include <random>
#include <vector>

namespace lt = loomtile;
using lt::dim;

// What to compute.
constexpr auto x = lt::input<"x", float, lt::dyn, 1, 28, 28>;
constexpr auto w = lt::param<"w", float, 6, 1, 3, 3>;
constexpr auto b = lt::param<"b", float, 6>;
constexpr auto r = x | lt::conv2d(w) | lt::bias_add(b) | lt::relu();
constexpr auto y = r | lt::avg_pool2d(lt::window<2>);

// How. One part gives each thread 4 pixels of all the channels, and the other each block an image.
constexpr auto conv_part = lt::at(r, lt::tile<dim::c, 6>, lt::thread_tile<4, 8>);
constexpr auto pool_part =
    lt::at(y, lt::tile<dim::n, 1>, lt::tile<dim::h, 13>, lt::tile<dim::w, 13>);
constexpr auto merged = conv_part + pool_part;

static_assert(lt::plan_of(y, lt::target::cuda, merged).kernels == 1);

static std::vector<float> random_values(std::size_t count) {
  static std::mt19937 engine;
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(engine);
  return values;
}

int main() {
  std::cout << lt::explain(y, lt::target::cuda, merged) << '\n';
  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices); status != cudaSuccess) {
    std::cout << "Not run, for want of a GPU: " << cudaGetErrorString(status) << '\n';
    return 77;
  }

  const std::vector<float> weights = random_values(6 * 3 * 3);
  const std::vector<float> bias = random_values(6);
  const std::vector<float> images = random_values(64 * 28 * 28);
  auto gpu = lt::compile(y, lt::target::cuda, merged, w = weights, b = bias);
  auto reference = lt::compile(y, lt::target::reference, w = weights, b = bias);

  // Data on the host is copied there and back. Bind a device_view to keep it on the device.
  const bool agree = std::ranges::equal(gpu(x = images), reference(x = images),
                                        [](float p, float q) { return std::abs(p - q) <= 1e-5F; });
  std::cout << "The GPU " << (agree ? "agrees" : "DISAGREES")
            << " with the reference on 64 images.\n";
  return agree ? 0 : 1;
}
