// Memory and timing on the GPU, for every side.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

namespace bench::gpu {

/// Throws CUDA's message if `status` is a failure.
void require(cudaError_t status);

int attribute(cudaDeviceAttr which);

/// False on the mock runtime, where no result is right and no time means anything.
bool runs_kernels();

/// Where all work is queued.
cudaStream_t stream();

/// Allocates memory on the device, which the last copy of the pointer frees.
std::shared_ptr<void> allocate(std::size_t bytes);

/// Owns a handle of CUDA's or cuDNN's. `check` throws where a status is a failure.
template <class Handle, class Status>
std::shared_ptr<Handle> made_by(Status (*create)(Handle**), Status (*destroy)(Handle*),
                                void (*check)(Status)) {
  Handle* handle = nullptr;
  check(create(&handle));
  return {handle, destroy};
}

/// Times the work that `enqueue` queues, with a pair of events.
double microseconds_of(const std::function<void()>& enqueue);

/// About a millisecond of calls in a CUDA graph, so that the host's share of a launch is not timed.
class replay {
 public:
  explicit replay(const std::function<void()>& enqueue);

  /// Launches the graph once, and returns the time for one call.
  double microseconds() const;

 private:
  void capture(const std::function<void()>& enqueue, int calls);

  std::shared_ptr<CUgraphExec_st> graph_;
  int calls_ = 0;
};

}  // namespace bench::gpu
