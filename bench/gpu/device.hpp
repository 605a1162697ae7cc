// Memory and timing on the GPU, for every side.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace bench::gpu {

/// Throws CUDA's message.
void require(cudaError_t status);

/// Where all work is queued.
cudaStream_t stream();

class device_floats {
 public:
  explicit device_floats(std::size_t size = 0);
  explicit device_floats(std::span<const float> values);

  float* data() const { return memory_.get(); }
  std::size_t bytes() const { return size_ * sizeof(float); }
  /// Waits for the device.
  std::vector<float> values() const;

 private:
  std::shared_ptr<float> memory_;
  std::size_t size_;
};

/// Of the work that `enqueue` queues.
double microseconds_of(const std::function<void()>& enqueue);

/// About a millisecond of calls in a CUDA graph, so that the host's share of a launch is not timed.
class replay {
 public:
  explicit replay(const std::function<void()>& enqueue);

  /// For one call, from one launch of the graph.
  double microseconds() const;

 private:
  void capture(const std::function<void()>& enqueue, int calls);

  std::shared_ptr<CUgraphExec_st> graph_;
  int calls_ = 0;
};

}  // namespace bench::gpu
