set(LOOMTILE_GPU_ROWS "" CACHE STRING "The rows of workloads.hpp to build; empty means all")
set(LOOMTILE_GPU_CASES "" CACHE STRING "In place of row.cu's cases, as in {1,precision::f32}")

add_executable(gpu_bench main.cpp device.cpp oracle.cu tensor.cu ../harness/operands.cpp)
target_include_directories(gpu_bench PRIVATE ..)
target_link_libraries(gpu_bench PRIVATE loomtile_strict CUDA::cudart_static)

# PyTorch's copy has no link without a version.
find_path(CUDNN_INCLUDE cudnn.h HINTS "${CUDNN_ROOT}/include" ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 NAMES_PER_DIR HINTS "${CUDNN_ROOT}/lib" "${CUDAToolkit_LIBRARY_DIR}")
if(CUDNN_INCLUDE AND CUDNN_LIBRARY)
  target_sources(gpu_bench PRIVATE cudnn.cpp)
  target_include_directories(gpu_bench SYSTEM PRIVATE "${CUDNN_INCLUDE}")
  target_link_libraries(gpu_bench PRIVATE "${CUDNN_LIBRARY}")
endif()

set(rows ${LOOMTILE_GPU_ROWS})
if(NOT rows)
  include(../rows.cmake)
  set(rows ${main_rows})
  list(FILTER rows EXCLUDE REGEX "_u8$")
endif()
foreach(row IN LISTS rows)
  # nvcc splits a definition on the command line at its commas.
  file(CONFIGURE OUTPUT ${row}.cu CONTENT [[
#define LOOMTILE_BENCH_ROW @row@
#define LOOMTILE_BENCH_ROW_NAME "@row@"
#cmakedefine LOOMTILE_GPU_CASES @LOOMTILE_GPU_CASES@
#include "gpu/row.cu"
]] @ONLY)
  target_sources(gpu_bench PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${row}.cu")
endforeach()
