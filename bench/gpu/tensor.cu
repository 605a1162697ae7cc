#include <cuda_fp16.h>

#include <cmath>

#include "gpu/tensor.hpp"

namespace bench::gpu {
namespace {

constexpr unsigned blocks = 1024;
constexpr unsigned threads = 256;

/// A tensor for kernels. They number its elements in planar order.
struct elements {
  explicit elements(const device_tensor& tensor)
      : data(tensor.data()),
        stored(tensor.stored),
        channels(tensor.extents.c),
        plane(long{tensor.extents.h} * tensor.extents.w),
        count(static_cast<long>(tensor.extents.size())) {}

  __device__ long offset_of(long number) const {
    if (stored.is_planar) return number;
    const long item = number / plane / channels;
    return (item * plane + number % plane) * channels + number / plane % channels;
  }
  __device__ float get(long number) const {
    return stored.has_halves ? __half2float(static_cast<__half*>(data)[offset_of(number)])
                             : static_cast<float*>(data)[offset_of(number)];
  }
  __device__ void set(long number, float value) const {
    if (stored.has_halves) {
      static_cast<__half*>(data)[offset_of(number)] = __float2half(value);
    } else {
      static_cast<float*>(data)[offset_of(number)] = value;
    }
  }

  void* data;
  format stored;
  long channels, plane, count;
};

__global__ void copy_elements(elements from, elements to) {
  for (long i = blockIdx.x * threads + threadIdx.x; i < from.count; i += blocks * threads)
    to.set(i, from.get(i));
}

struct squared_norms {
  double error, expected;
};

__global__ void add_squares(elements actual, elements expected, squared_norms* total) {
  squared_norms own{};
  for (long i = blockIdx.x * threads + threadIdx.x; i < actual.count; i += blocks * threads) {
    const double wanted = expected.get(i);
    const double error = actual.get(i) - wanted;
    own.error += error * error;
    own.expected += wanted * wanted;
  }
  atomicAdd(&total->error, own.error);
  atomicAdd(&total->expected, own.expected);
}

}  // namespace

device_tensor::device_tensor(shape of, format as)
    : extents(of), stored(as), memory(allocate(bytes())) {}

device_tensor::device_tensor(shape of, std::span<const float> values)
    : device_tensor(of, format{}) {
  require(cudaMemcpyAsync(data(), values.data(), values.size_bytes(), cudaMemcpyDefault, stream()));
  require(cudaStreamSynchronize(stream()));
}

device_tensor device_tensor::as(format wanted) const {
  const device_tensor result(extents, wanted);
  copy_elements<<<blocks, threads, 0, stream()>>>(elements(*this), elements(result));
  require(cudaGetLastError());
  require(cudaStreamSynchronize(stream()));
  return result;
}

void device_tensor::poison() const { require(cudaMemsetAsync(data(), 0xFF, bytes(), stream())); }

double relative_error(const device_tensor& actual, const device_tensor& expected) {
  squared_norms total{};
  const auto on_device = std::static_pointer_cast<squared_norms>(allocate(sizeof total));
  require(cudaMemsetAsync(on_device.get(), 0, sizeof total, stream()));
  add_squares<<<blocks, threads, 0, stream()>>>(elements(actual), elements(expected),
                                                on_device.get());
  require(cudaGetLastError());
  require(cudaMemcpyAsync(&total, on_device.get(), sizeof total, cudaMemcpyDefault, stream()));
  require(cudaStreamSynchronize(stream()));
  return std::sqrt(total.error / total.expected);
}

}  // namespace bench::gpu
