cmake_minimum_required(VERSION 3.25)
project(loomtile DESCRIPTION "Fused tensor kernels from C++20 expressions" LANGUAGES CXX)

# All off, so that a consumer gets the library and nothing else. The presets turn them on.
option(LOOMTILE_BUILD_TESTS "Build the tests (needs doctest and Eigen)" OFF)
option(LOOMTILE_BUILD_EXAMPLES "Build the examples (needs CLI11)" OFF)
option(LOOMTILE_BUILD_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)

include(cmake/dependencies.cmake)
loomtile_require_xsimd()

add_library(loomtile INTERFACE)
add_library(loomtile::loomtile ALIAS loomtile)
target_include_directories(loomtile INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(loomtile INTERFACE cxx_std_20)
target_link_libraries(loomtile INTERFACE xsimd)

if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(loomtile PROPERTIES SYSTEM ON)
endif()

if(LOOMTILE_BUILD_TESTS OR LOOMTILE_BUILD_EXAMPLES OR LOOMTILE_BUILD_BENCHMARKS)
  include(cmake/development.cmake)
endif()
if(LOOMTILE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LOOMTILE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(LOOMTILE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
