// Stands in for the one header that needs the CUDA toolkit, so that clang can read cuda.hpp as C++.
#pragma once

using cudaStream_t = struct CUstream_st*;
enum cudaError_t { cudaSuccess };
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetLastError();

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {
struct cuda_machine {};
}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
