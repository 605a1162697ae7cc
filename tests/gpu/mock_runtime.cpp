#include "gpu/mock_runtime.hpp"

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <utility>

namespace {

using mock::runtime;

cudaError_t attempt(const char* call, auto action) {
  runtime.calls.emplace_back(call);
  if (runtime.fails_after-- == 0) return runtime.last_error = runtime.failure;
  action();
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker's names
extern "C" {

cudaError_t __real_cudaGetDevice(int* device);
cudaError_t __wrap_cudaGetDevice(int* device) {
  if (runtime.finds_real_device) return __real_cudaGetDevice(device);
  *device = runtime.device;
  return cudaSuccess;
}
cudaError_t __wrap_cudaSetDevice(int device) {
  runtime.device = device;
  return cudaSuccess;
}

cudaError_t __wrap_cudaMalloc(void** memory, std::size_t bytes) {
  return attempt("allocate",
                 [&] { runtime.device_memory[*memory = std::calloc(bytes, 1)] = bytes; });
}
cudaError_t __wrap_cudaFree(void* memory) {
  runtime.calls.emplace_back("free");
  if (runtime.device_memory.erase(memory) != 1) std::abort();
  std::free(memory);
  return cudaSuccess;
}

cudaError_t __wrap_cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return attempt("allocate", [&] {
    *memory = std::malloc(bytes);
    ++runtime.pinned_blocks;
  });
}
cudaError_t __wrap_cudaFreeHost(void* memory) {
  --runtime.pinned_blocks;
  std::free(memory);
  return cudaSuccess;
}

cudaError_t __wrap_cudaMemcpyAsync(void* to, const void* from, std::size_t bytes,
                                   cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  runtime.streams.push_back(stream);
  return attempt("copy", [&] { std::memcpy(to, from, bytes); });
}

cudaError_t __wrap_cudaStreamSynchronize(cudaStream_t /*stream*/) {
  return attempt("wait", [] {});
}
cudaError_t __wrap_cudaDeviceSynchronize() {
  runtime.calls.emplace_back("wait");
  runtime.devices_waited_for.insert(runtime.device);
  return cudaSuccess;
}

cudaError_t __wrap_cudaPointerGetAttributes(cudaPointerAttributes* found, const void* pointer) {
  return attempt("look up", [&] {
    const bool on_device = runtime.device_memory.contains(pointer);
    found->type = on_device ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
    found->devicePointer = on_device ? const_cast<void*>(pointer) : runtime.host_memory_on_device;
  });
}

cudaError_t __wrap_cudaFuncSetAttribute(const void* /*kernel*/, cudaFuncAttribute /*which*/,
                                        int /*value*/) {
  return attempt("load", [] {});
}
cudaError_t __wrap_cudaLaunchKernel(const void* /*kernel*/, dim3 /*grid*/, dim3 /*block*/,
                                    void** /*arguments*/, std::size_t /*shared_bytes*/,
                                    cudaStream_t stream) {
  runtime.streams.push_back(stream);
  return attempt("launch", [] {});
}

cudaError_t __wrap_cudaGetLastError() { return std::exchange(runtime.last_error, cudaSuccess); }
}
// NOLINTEND(readability-identifier-naming)
