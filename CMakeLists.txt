cmake_minimum_required(VERSION 3.25)

file(STRINGS include/loomtile/version.hpp loomtile_version REGEX "^#define LOOMTILE_VERSION_")
list(TRANSFORM loomtile_version REPLACE ".* " "")
list(JOIN loomtile_version . loomtile_version)
project(loomtile VERSION ${loomtile_version} LANGUAGES CXX
  DESCRIPTION "Fused tensor kernels from C++20 expressions")

# All off, so that a consumer gets the library and nothing else. The presets turn them on.
option(LOOMTILE_BUILD_TESTS "Build the tests (needs doctest and Eigen)" OFF)
option(LOOMTILE_BUILD_EXAMPLES "Build the examples (needs CLI11)" OFF)
option(LOOMTILE_BUILD_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)
option(LOOMTILE_BUILD_CUDA "Build the tests, example and benchmark that need nvcc" OFF)
option(LOOMTILE_USE_XSIMD "Find xsimd; a project that includes loomtile only from .cu files need not" ON)
option(LOOMTILE_INSTALL "Install the headers, the CMake package and the importer" ${PROJECT_IS_TOP_LEVEL})

include(cmake/dependencies.cmake)
include(cmake/dispatch/dispatch.cmake)
include(precompiled/precompiled.cmake)
include(cmake/model/add_model.cmake)
set_property(GLOBAL PROPERTY _LOOMTILE_IMPORTER_FOLDER "${PROJECT_SOURCE_DIR}/tools")

add_library(loomtile INTERFACE)
add_library(loomtile::loomtile ALIAS loomtile)
target_include_directories(loomtile INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(loomtile INTERFACE cxx_std_20)
# CMake 3.25 cannot derive nvcc's flag from that feature.
target_compile_options(loomtile INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
if(LOOMTILE_BUILD_TESTS OR LOOMTILE_BUILD_EXAMPLES OR LOOMTILE_BUILD_BENCHMARKS OR LOOMTILE_BUILD_CUDA)
  set(loomtile_builds ON)
endif()
# Merely installing needs no xsimd.
if(LOOMTILE_USE_XSIMD AND (loomtile_builds OR NOT PROJECT_IS_TOP_LEVEL))
  loomtile_require_xsimd()
  target_link_libraries(loomtile INTERFACE "$<BUILD_INTERFACE:xsimd>")
endif()

# precompiled.cmake adds its library. Of io.hpp it has only `detail`, which takes none of a user's names.
add_library(loomtile_precompiled INTERFACE)
add_library(loomtile::precompiled ALIAS loomtile_precompiled)
set_target_properties(loomtile_precompiled PROPERTIES EXPORT_NAME precompiled)
target_link_libraries(loomtile_precompiled INTERFACE loomtile::loomtile)
foreach(header IN ITEMS
    loomtile.hpp core/header_begin.inc io/npz.hpp io/output_file.hpp io/safetensors.hpp core/header_end.inc)
  target_precompile_headers(loomtile_precompiled INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:<loomtile/${header}$<ANGLE-R>>")
endforeach()

if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(loomtile PROPERTIES SYSTEM ON)
endif()

if(LOOMTILE_INSTALL)
  include(cmake/install.cmake)
endif()

if(loomtile_builds)
  include(cmake/development.cmake)
  enable_testing()
endif()
if(LOOMTILE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(LOOMTILE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(LOOMTILE_BUILD_CUDA)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_subdirectory(tests/gpu)
  add_subdirectory(bench/gpu)
endif()
if(LOOMTILE_BUILD_EXAMPLES OR LOOMTILE_BUILD_CUDA)
  add_subdirectory(examples)
endif()
