// The entry point of the tests that need a GPU. Without one, CTest reports them as skipped.
#define DOCTEST_CONFIG_IMPLEMENT
#include <cuda_runtime_api.h>
#include <doctest/doctest.h>

#include <iostream>

int main(int argc, char** argv) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    std::cout << "SKIPPED: " << cudaGetErrorString(status) << '\n';
    return 77;
  }
  return doctest::Context(argc, argv).run();
}
