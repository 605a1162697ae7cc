#include "gpu/device.hpp"

#include <algorithm>
#include <stdexcept>

namespace bench::gpu {
namespace {

template <class Handle>
std::shared_ptr<Handle> made_by(cudaError_t (*create)(Handle**), cudaError_t (*destroy)(Handle*)) {
  Handle* handle = nullptr;
  require(create(&handle));
  return {handle, destroy};
}

}  // namespace

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

cudaStream_t stream() {
  static const auto own = made_by(cudaStreamCreate, cudaStreamDestroy);
  return own.get();
}

device_floats::device_floats(std::size_t size) : size_(size) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, bytes()));
  memory_.reset(static_cast<float*>(memory), cudaFree);
}

device_floats::device_floats(std::span<const float> values) : device_floats(values.size()) {
  require(cudaMemcpyAsync(data(), values.data(), bytes(), cudaMemcpyHostToDevice, stream()));
  require(cudaStreamSynchronize(stream()));
}

std::vector<float> device_floats::values() const {
  std::vector<float> copy(size_);
  require(cudaStreamSynchronize(stream()));
  require(cudaMemcpy(copy.data(), data(), bytes(), cudaMemcpyDeviceToHost));
  return copy;
}

replay::replay(const std::function<void()>& enqueue) {
  enqueue();  // a first call may load code or allocate, which a capture forbids
  capture(enqueue, 1);
  microseconds();
  capture(enqueue, std::clamp(static_cast<int>(1000 / std::max(1.0, microseconds())), 1, 100));
  microseconds();
}

void replay::capture(const std::function<void()>& enqueue, int calls) {
  cudaGraph_t graph = nullptr;
  require(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed));
  try {
    for (int call = 0; call < calls; ++call) enqueue();
  } catch (...) {
    cudaStreamEndCapture(stream(), &graph);
    throw;
  }
  require(cudaStreamEndCapture(stream(), &graph));
  const std::shared_ptr<CUgraph_st> owner(graph, cudaGraphDestroy);
  cudaGraphExec_t ready = nullptr;
  require(cudaGraphInstantiate(&ready, graph, 0));
  graph_.reset(ready, cudaGraphExecDestroy);
  calls_ = calls;
}

double microseconds_of(const std::function<void()>& enqueue) {
  static const auto start = made_by(cudaEventCreate, cudaEventDestroy);
  static const auto stop = made_by(cudaEventCreate, cudaEventDestroy);
  require(cudaEventRecord(start.get(), stream()));
  enqueue();
  require(cudaEventRecord(stop.get(), stream()));
  require(cudaEventSynchronize(stop.get()));
  float milliseconds = 0;
  require(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
  return 1000.0 * milliseconds;
}

double replay::microseconds() const {
  return microseconds_of([&] { require(cudaGraphLaunch(graph_.get(), stream())); }) / calls_;
}

}  // namespace bench::gpu
