#include "gpu/mock_runtime.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <utility>

namespace {

using mock::runtime;

constexpr std::size_t largest_allocation = std::size_t{2} << 30;
constexpr std::size_t alignment = 256;
constexpr std::size_t most_shared_bytes = std::size_t{227} << 10;

cudaError_t refuse(cudaError_t status) { return runtime.last_error = status; }

cudaError_t attempt(const char* call, auto action) {
  runtime.calls.emplace_back(call);
  if (runtime.fails_after-- == 0) return refuse(runtime.failure);
  action();
  return cudaSuccess;
}

/// For the calls that CUDA forbids during a capture.
cudaError_t attempt_at_once(const char* call, auto action) {
  return runtime.is_capturing ? refuse(cudaErrorStreamCaptureUnsupported) : attempt(call, action);
}

/// For the work that a capture records in place of doing it.
cudaError_t enqueue(const char* call, cudaStream_t stream, auto action) {
  runtime.streams.push_back(stream);
  return attempt(call, [&] {
    if (runtime.is_capturing) {
      ++runtime.captured;
    } else {
      action();
    }
  });
}

template <class Handle>
cudaError_t create(const char* call, Handle** handle) {
  return attempt(call, [&] {
    *handle = static_cast<Handle*>(std::malloc(1));
    ++runtime.handles;
  });
}

cudaError_t destroy(void* handle) {
  if (handle == nullptr) return refuse(cudaErrorInvalidResourceHandle);
  --runtime.handles;
  std::free(handle);
  return cudaSuccess;
}

bool is_on_device(const void* pointer) {
  const auto after = runtime.device_memory.upper_bound(pointer);
  if (after == runtime.device_memory.begin()) return false;
  const auto& [start, bytes] = *std::prev(after);
  return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(start) <
         std::max<std::size_t>(bytes, 1);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  if (runtime.finds_real_device)
    return reinterpret_cast<decltype(&cudaGetDeviceCount)>(dlsym(RTLD_NEXT, __func__))(count);
  *count = 1;
  return cudaSuccess;
}
cudaError_t cudaGetDevice(int* device) {
  if (runtime.finds_real_device)
    return reinterpret_cast<decltype(&cudaGetDevice)>(dlsym(RTLD_NEXT, __func__))(device);
  *device = runtime.device;
  return cudaSuccess;
}
cudaError_t cudaSetDevice(int device) {
  runtime.device = device;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*which*/, int /*device*/) {
  *value = 0;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (bytes > largest_allocation) return refuse(cudaErrorMemoryAllocation);
  return attempt_at_once("allocate", [&] {
    *memory = std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
    runtime.device_memory[std::memset(*memory, 0, bytes)] = bytes;
  });
}
cudaError_t cudaFree(void* memory) {
  runtime.calls.emplace_back("free");
  if (memory != nullptr && runtime.device_memory.erase(memory) != 1) std::abort();
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return attempt_at_once("allocate", [&] {
    *memory = std::malloc(bytes);
    ++runtime.pinned_blocks;
  });
}
cudaError_t cudaFreeHost(void* memory) {
  --runtime.pinned_blocks;
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void* pointer) {
  return attempt("look up", [&] {
    const bool on_device = is_on_device(pointer);
    found->type = on_device ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
    found->devicePointer = on_device ? const_cast<void*>(pointer) : runtime.host_memory_on_device;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return enqueue("copy", stream, [&] { std::memcpy(to, from, bytes); });
}
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}
cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return enqueue("fill", stream, [&] { std::memset(to, value, bytes); });
}
cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  return cudaMemsetAsync(to, value, bytes, nullptr);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return create("create", stream); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return create("create", stream);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  return attempt_at_once("wait", [] {});
}
/// It is never the call that `fails_after` picks, since destructors make it and cannot throw.
cudaError_t cudaDeviceSynchronize() {
  if (runtime.is_capturing) return refuse(cudaErrorStreamCaptureUnsupported);
  runtime.calls.emplace_back("wait");
  runtime.devices_waited_for.insert(runtime.device);
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return create("create", event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventRecord(cudaEvent_t /*event*/, cudaStream_t /*stream*/) {
  return attempt("record", [] {});
}
cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) {
  return attempt_at_once("wait", [] {});
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t /*start*/, cudaEvent_t /*stop*/) {
  return attempt("time", [&] { *milliseconds = 1; });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stream == nullptr) return refuse(cudaErrorStreamCaptureUnsupported);
  return attempt_at_once("begin capture", [] {
    runtime.is_capturing = true;
    runtime.captured = 0;
  });
}
/// The capture ends even if this fails.
cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  *graph = nullptr;
  if (!std::exchange(runtime.is_capturing, false)) return refuse(cudaErrorIllegalState);
  return create("end capture", graph);
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t /*graph*/,
                                 unsigned long long /*flags*/) {
  return create("instantiate", ready);
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) { return destroy(ready); }
cudaError_t cudaGraphLaunch(cudaGraphExec_t /*ready*/, cudaStream_t stream) {
  return enqueue("replay", stream, [] {});
}

cudaError_t cudaFuncSetAttribute(const void* /*kernel*/, cudaFuncAttribute /*which*/,
                                 int /*value*/) {
  return attempt("load", [] {});
}
cudaError_t cudaLaunchKernel(const void* /*kernel*/, dim3 grid, dim3 block, void** /*arguments*/,
                             std::size_t shared_bytes, cudaStream_t stream) {
  const unsigned threads = block.x * block.y * block.z;
  if (grid.x == 0 || threads == 0 || threads > 1024 || shared_bytes > most_shared_bytes)
    return refuse(cudaErrorInvalidConfiguration);
  return enqueue("launch", stream, [] {});
}

// nvcc turns `kernel<<<...>>>(...)` into these four.
unsigned __cudaPushCallConfiguration(dim3 /*grid*/, dim3 /*block*/, std::size_t /*shared_bytes*/,
                                     cudaStream_t /*stream*/) {
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* /*grid*/, dim3* /*block*/, std::size_t* shared_bytes,
                                       cudaStream_t* stream) {
  *shared_bytes = 0;
  *stream = nullptr;
  return cudaSuccess;
}
cudaError_t __cudaGetKernel(cudaKernel_t* /*kernel*/, const void* /*function*/) {
  return cudaSuccess;
}
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaGetLastError() { return std::exchange(runtime.last_error, cudaSuccess); }
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
