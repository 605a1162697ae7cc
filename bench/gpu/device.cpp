#include "gpu/device.hpp"

#include <algorithm>
#include <stdexcept>

namespace bench::gpu {

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

int attribute(cudaDeviceAttr which) {
  int value = 0;
  require(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

bool runs_kernels() { return attribute(cudaDevAttrMultiProcessorCount) > 0; }

cudaStream_t stream() {
  static const auto own = made_by(cudaStreamCreate, cudaStreamDestroy, require);
  return own.get();
}

std::shared_ptr<void> allocate(std::size_t bytes) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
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
  static const auto start = made_by(cudaEventCreate, cudaEventDestroy, require);
  static const auto stop = made_by(cudaEventCreate, cudaEventDestroy, require);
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
