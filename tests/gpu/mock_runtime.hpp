// Stands in for the shared CUDA runtime, in a program that links or preloads it. Kernels are not
// run, and its device has no multiprocessors.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace mock {

struct runtime_state {
  std::vector<std::string> calls;
  std::vector<cudaStream_t> streams;  ///< of the copies and launches
  std::map<const void*, std::size_t> device_memory;
  int pinned_blocks = 0;
  int handles = 0;  ///< the streams, events and graphs that exist
  bool is_capturing = false;
  int captured = 0;  ///< the copies and launches in the last graph
  int device = 0;
  std::set<int> devices_waited_for;
  void* host_memory_on_device = nullptr;  ///< the address that the device has for it
  int fails_after = -1;                   ///< calls that may fail; then one gives `failure`
  cudaError_t failure = cudaSuccess;
  cudaError_t last_error = cudaSuccess;
  bool finds_real_device = false;
};

inline runtime_state runtime;

}  // namespace mock
