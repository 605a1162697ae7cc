// All of loomtile.hpp, and the CUDA target. It needs nvcc and no other library.
#pragma once

#include "loomtile/core/header_begin.inc"

#if !defined(__CUDACC__)
#error "loomtile/cuda.hpp needs nvcc: include it from a .cu file"
#endif

#include "loomtile/loomtile.hpp"
// After the umbrella, for the reason given there.
#include "loomtile/cuda/graph.hpp"
#include "loomtile/cuda/runtime.hpp"
#include "loomtile/cuda/target.hpp"
#include "loomtile/cuda/tensor.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace target {

/// Fused kernels for the current CUDA device, of compute capability 8.0 or later.
inline constexpr detail::cuda_target<detail::gpu::cuda_machine> cuda{};

}  // namespace target

/// Whether there is a driver and a device. Without them, `compile` throws CUDA's message.
inline bool has_cuda_device() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) cudaGetLastError();
  return count > 0;
}

/// Queues a run on this stream, in place of the default one: `net.run(on_stream(s), ...)`.
inline executor auto on_stream(cudaStream_t stream) { return detail::stream_executor{stream}; }

/// A dense tensor that owns its elements in the current device's memory. Bind its `view()`. Its
/// copies to and from the host first wait for all work on the device, and end before they return.
template <element T = float>
using device_tensor = detail::gpu::basic_device_tensor<detail::gpu::cuda_machine, T>;

/// Runs that are recorded once, and then replayed by one call to the driver:
/// `cuda_graph graph([&](auto on) { net.run(on, ...); });`.
using cuda_graph = detail::gpu::basic_graph<detail::gpu::cuda_machine>;

}  // namespace loomtile::inline LOOMTILE_ISA

#include "loomtile/core/header_end.inc"
