// The host functions of simt.hpp's `Machine`, on the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>

#include "loomtile/cuda/ptx.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Kernel>
inline constexpr int resident_blocks_of = 1;
template <class Kernel>
  requires(Kernel::resident_blocks > 1)
inline constexpr int resident_blocks_of<Kernel> = Kernel::resident_blocks;

template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads, resident_blocks_of<Kernel>)
    entry(const __grid_constant__ typename Kernel::arguments arguments) {
  extern __shared__ quad shared_quads[];
  Kernel::run(arguments, reinterpret_cast<float*>(shared_quads));
}

struct cuda_machine : ptx {
  using stream_type = cudaStream_t;

  static void* allocate(index_t bytes) {
    void* memory = nullptr;
    require(cudaMalloc(&memory, static_cast<std::size_t>(bytes)),
            {"allocate ", bytes, " bytes on the device"});
    return memory;
  }
  static void release(void* memory, int device) noexcept {
    free_when_idle(cudaFree, memory, device);
  }

  static void* allocate_mapped(index_t bytes) {
    void* memory = nullptr;
    require(cudaHostAlloc(&memory, static_cast<std::size_t>(bytes), cudaHostAllocMapped),
            {"allocate ", bytes, " pinned bytes"});
    return memory;
  }
  static void release_mapped(void* memory, int device) noexcept {
    free_when_idle(cudaFreeHost, memory, device);
  }

  static void copy(void* to, const void* from, index_t bytes, void* stream) {
    require(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDefault,
                            static_cast<cudaStream_t>(stream)),
            {"copy ", bytes, " bytes"});
  }
  static void wait(void* stream) {
    require(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), {"finish its work"});
  }

  static void wait_for_all() { require(cudaDeviceSynchronize(), {"finish its work"}); }

  static int current_device() {
    int device = 0;
    require(cudaGetDevice(&device), {"find a device"});
    return device;
  }

  static reach reach_of(const void* pointer) {
    cudaPointerAttributes found{};
    require(cudaPointerGetAttributes(&found, pointer), {"look up a pointer"});
    // Kernels are given this very pointer, so another address for the same memory is of no use.
    return {.host = found.type != cudaMemoryTypeDevice,
            .device = pointer != nullptr && found.devicePointer == pointer};
  }

  /// Sets a kernel's shared memory. That also loads its code, which CUDA would otherwise do, and
  /// wait for, at the first launch.
  template <class Kernel>
  static void load_kernel() {
    load_code(address_of<Kernel>(), Kernel::shared_bytes);
  }

  template <class Kernel>
  static void launch(index_t blocks, void* stream, const typename Kernel::arguments& arguments) {
    launch(address_of<Kernel>(), blocks, Kernel::threads, Kernel::shared_bytes, stream, &arguments);
  }

  /// Times the work that `enqueue` queues, with a pair of events.
  static double seconds_of(void* stream, auto enqueue) {
    const auto recorded = [&] {
      cudaEvent_t event = nullptr;
      require(cudaEventCreate(&event), {"create an event"});
      std::shared_ptr<CUevent_st> owner(event, cudaEventDestroy);
      require(cudaEventRecord(event, static_cast<cudaStream_t>(stream)), {"record an event"});
      return owner;
    };
    const auto start = recorded();
    enqueue();
    const auto stop = recorded();
    float milliseconds = 0;
    require(cudaEventSynchronize(stop.get()), {"finish its work"});
    require(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), {"time its work"});
    return milliseconds / 1e3;
  }

  using graph_type = std::shared_ptr<CUgraphExec_st>;

  /// Records the work that `enqueue(stream)` queues, in place of running it. That stream is tied to
  /// no other, so other threads may go on using the default one.
  static graph_type capture(auto enqueue) {
    cudaStream_t stream = nullptr;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), {"create a stream"});
    const std::shared_ptr<CUstream_st> recorder(stream, cudaStreamDestroy);
    require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), {"start a graph"});
    cudaGraph_t graph = nullptr;
    try {
      enqueue(stream);
    } catch (...) {
      if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
      cudaGetLastError();
      throw;
    }
    require(cudaStreamEndCapture(stream, &graph), {"capture a graph"});
    const std::shared_ptr<CUgraph_st> owner(graph, cudaGraphDestroy);
    cudaGraphExec_t ready = nullptr;
    require(cudaGraphInstantiate(&ready, graph, 0), {"prepare a graph"});
    return {ready, cudaGraphExecDestroy};
  }
  static void replay(const graph_type& graph, stream_type stream) {
    require(cudaGraphLaunch(graph.get(), stream), {"launch a graph"});
  }

  static void check_launch() { require(cudaGetLastError(), {"launch an operator's own kernel"}); }

 private:
  template <class Kernel>
  static const void* address_of() {
    return reinterpret_cast<const void*>(&entry<Kernel>);
  }

  LOOMTILE_COMPACT static void load_code(const void* kernel, int shared_bytes) {
    require(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
            {"load a kernel with ", shared_bytes, " bytes of shared memory"});
  }

  LOOMTILE_COMPACT static void launch(const void* kernel, index_t blocks, int threads,
                                      int shared_bytes, void* stream, const void* arguments) {
    if (blocks > most_blocks)
      fail({"a launch needs ", blocks, " blocks, and may have ", most_blocks});
    void* all[] = {const_cast<void*>(arguments)};
    require(cudaLaunchKernel(
                kernel, dim3(static_cast<unsigned>(blocks)), dim3(static_cast<unsigned>(threads)),
                all, static_cast<std::size_t>(shared_bytes), static_cast<cudaStream_t>(stream)),
            {"launch ", blocks, " blocks of ", threads, " threads"});
  }

  /// Freeing alone does not promise to wait for kernels that use the memory. They run on `device`,
  /// which need not be the current one.
  static void free_when_idle(cudaError_t (*free)(void*), void* memory, int device) noexcept {
    int current = device;
    cudaGetDevice(&current);
    if (current != device) cudaSetDevice(device);
    cudaDeviceSynchronize();
    if (free(memory) != cudaSuccess) cudaGetLastError();
    if (current != device) cudaSetDevice(current);
  }

  LOOMTILE_COMPACT static void require(cudaError_t status, phrases action) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // clears the error, so that the caller's next check does not find it
    fail({"CUDA could not ", join(action), ": ", cudaGetErrorString(status), " (",
          cudaGetErrorName(status), ")",
          status == cudaErrorStreamCaptureUnsupported
              ? ". A run in a graph cannot allocate or wait: reserve first, and give any if_else a "
                "condition from the host"
              : ""});
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
