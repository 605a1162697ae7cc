// A row's definition, summed in double by a kernel that shares nothing with loomtile.
#include <cmath>

#include "gpu/side.hpp"

namespace bench::gpu {
namespace {

__global__ void apply_layer(layer step, long count, const float* in, const float* weights,
                            const float* bias, float* out) {
  const long place = long{blockIdx.x} * blockDim.x + threadIdx.x;
  if (place >= count) return;
  const shape from = step.input;
  const shape to = step.output;
  const long channel = place / (to.h * to.w) % to.c;
  const long item = place / (to.h * to.w) / to.c;
  const bool convolves = step.kind == operation::conv;
  const int inputs = convolves ? from.c / step.groups : 1;
  const long first_input = convolves ? channel / (to.c / step.groups) * inputs : channel;

  double value = convolves ? bias[channel] : step.kind == operation::max_pool ? -INFINITY : 0;
  for (int input = 0; input < inputs; ++input) {
    for (int tap = 0; tap < step.window * step.window; ++tap) {
      const long row = place / to.w % to.h * step.stride - step.padding + tap / step.window;
      const long column = place % to.w * step.stride - step.padding + tap % step.window;
      if (row < 0 || row >= from.h || column < 0 || column >= from.w) continue;
      const double seen =
          in[((item * from.c + first_input + input) * from.h + row) * from.w + column];
      if (convolves) {
        value += seen * weights[(channel * inputs + input) * step.window * step.window + tap];
      } else {
        value = step.kind == operation::max_pool ? fmax(value, seen)
                                                 : value + seen / (step.window * step.window);
      }
    }
  }
  out[place] = static_cast<float>(step.has_relu ? fmax(value, 0.0) : value);
}

}  // namespace

row_data::row_data(const workload& of) : row(of), host(make_operands(of)) {
  values.emplace_back(row.input(), host.input);
  auto parameters = host.layers.begin();
  for (const layer& step : row.layers()) {
    const device_tensor weights(step.weights(), parameters->weights);
    const device_tensor bias({1, step.output.c, 1, 1}, parameters++->bias);
    const device_tensor next(step.output, format{});
    const auto count = static_cast<long>(step.output.size());
    apply_layer<<<static_cast<unsigned>(count / 256 + 1), 256, 0, stream()>>>(
        step, count, values.back().floats(), weights.floats(), bias.floats(), next.floats());
    require(cudaGetLastError());
    require(cudaStreamSynchronize(stream()));
    values.push_back(next);
  }
}

}  // namespace bench::gpu
