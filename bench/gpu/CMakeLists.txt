set(LOOMTILE_GPU_ROWS "" CACHE STRING "The rows of workloads.hpp to build; empty means all")
set(LOOMTILE_GPU_CASES "" CACHE STRING "In place of row.cu's cases, as in {1,precision::f32}")
set(swept res3x3_56 res3x3_14 res3x3_7 pointwise cifar_block resnet_stem mbv2_block dw_sep
  expand_14 down_28 dense_768 narrow_32 five_40 colour_160 grey_96 depthwise_56)
set(LOOMTILE_GPU_SWEEP "${swept}" CACHE STRING "The rows whose tiles are swept; each must be one launch")
set(LOOMTILE_GPU_TILES 2 CACHE STRING "The tiles that the sweep times for each case")
set(LOOMTILE_GPU_NETWORKS "lenet5;resnet8;ds_cnn" CACHE STRING "Those of small_networks.py to build")
set(LOOMTILE_ONNX_PYTHON "" CACHE FILEPATH "A Python that has tools/onnx-requirements.txt")

# A shared runtime lets a rehearsal put the mock in its place.
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)

add_library(gpu_harness OBJECT
  main.cpp contest.cpp device.cpp side.cpp oracle.cu tensor.cu ../harness/operands.cpp)
target_include_directories(gpu_harness PUBLIC ..)
target_link_libraries(gpu_harness PUBLIC loomtile_strict CUDA::cudart)

# Makes a program of `source`, which is compiled once for each of the rows that follow.
function(add_program_of_rows target source)
  add_executable(${target})
  target_link_libraries(${target} PRIVATE gpu_harness)
  foreach(row IN LISTS ARGN)
    set(file ${row}.cu)
    if(NOT source STREQUAL row.cu)
      set(file ${row}_${source})
    endif()
    # nvcc splits a definition on the command line at its commas.
    file(CONFIGURE OUTPUT ${file} CONTENT [[
#define LOOMTILE_BENCH_ROW @row@
#define LOOMTILE_BENCH_ROW_NAME "@row@"
#cmakedefine LOOMTILE_GPU_CASES @LOOMTILE_GPU_CASES@
#include "gpu/@source@"
]] @ONLY)
    target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${file}")
  endforeach()
endfunction()

set(rows ${LOOMTILE_GPU_ROWS})
if(NOT rows)
  include(../rows.cmake)
  set(rows ${main_rows})
  list(FILTER rows EXCLUDE REGEX "_u8$")
endif()
add_program_of_rows(gpu_bench row.cu ${rows})

# PyTorch's copy has no link without a version.
find_path(CUDNN_INCLUDE cudnn.h HINTS "${CUDNN_ROOT}/include" ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 NAMES_PER_DIR HINTS "${CUDNN_ROOT}/lib" "${CUDAToolkit_LIBRARY_DIR}")
if(CUDNN_INCLUDE AND CUDNN_LIBRARY)
  target_sources(gpu_bench PRIVATE cudnn.cpp)
  target_include_directories(gpu_bench SYSTEM PRIVATE "${CUDNN_INCLUDE}")
  target_link_libraries(gpu_bench PRIVATE "${CUDNN_LIBRARY}")
  target_sources(gpu_mock PRIVATE mock_cudnn.cpp)
  target_include_directories(gpu_mock SYSTEM PRIVATE "${CUDNN_INCLUDE}")
endif()

# The rest takes minutes to compile, so it is built only by name.
add_program_of_rows(gpu_sweep sweep.cu ${LOOMTILE_GPU_SWEEP})
target_compile_definitions(gpu_sweep PRIVATE LOOMTILE_GPU_TILES=${LOOMTILE_GPU_TILES})
add_executable(gpu_bandwidth bandwidth.cu)
target_link_libraries(gpu_bandwidth PRIVATE gpu_harness)
set_target_properties(gpu_sweep gpu_bandwidth PROPERTIES EXCLUDE_FROM_ALL ON)

add_custom_target(gpu_networks)
if(NOT LOOMTILE_ONNX_PYTHON)
  return()
endif()
file(GLOB_RECURSE importer "${PROJECT_SOURCE_DIR}/tools/loomtile_onnx/*.py")
foreach(name IN LISTS LOOMTILE_GPU_NETWORKS)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/networks/${name}")
  add_custom_command(OUTPUT "${folder}/model.hpp" VERBATIM
    DEPENDS small_networks.py ../networks/builder.py ../networks/classifiers.py ${importer}
    COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench/networks"
            "${LOOMTILE_ONNX_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/small_networks.py" ${name} "${folder}"
    COMMAND "${LOOMTILE_ONNX_PYTHON}" "${PROJECT_SOURCE_DIR}/tools/loomtile_import.py"
            "${folder}/model.onnx" --target cuda --out "${folder}")
  add_executable(gpu_${name} EXCLUDE_FROM_ALL network.cu "${folder}/model.hpp")
  set_target_properties(gpu_${name} PROPERTIES OUTPUT_NAME network RUNTIME_OUTPUT_DIRECTORY "${folder}")
  target_include_directories(gpu_${name} PRIVATE "${folder}")
  target_compile_definitions(gpu_${name} PRIVATE "LOOMTILE_NETWORK_NAME=\"${name}\"")
  target_link_libraries(gpu_${name} PRIVATE gpu_harness)
  add_dependencies(gpu_networks gpu_${name})
endforeach()
