# Third-party code: an installed package where there is one, else a pinned release.
# Either way its headers are system headers, outside our warnings.
include(FetchContent)

# Defines TARGET for a header-only PACKAGE. INCLUDE is the include folder of the archive at URL.
function(loomtile_require_headers)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "PACKAGE;TARGET;URL;INCLUDE" "")
  if(NOT TARGET ${arg_TARGET})
    find_package(${arg_PACKAGE} CONFIG QUIET)
  endif()
  if(TARGET ${arg_TARGET})
    return()
  endif()

  message(STATUS "${arg_PACKAGE} is not installed: falling back on ${arg_URL}")
  string(TOLOWER ${arg_PACKAGE} content)
  # A SOURCE_SUBDIR that does not exist keeps the package's own targets and options out.
  FetchContent_Declare(${content} URL ${arg_URL} SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${content})
  add_library(${arg_TARGET} INTERFACE IMPORTED)
  target_include_directories(${arg_TARGET} INTERFACE "${${content}_SOURCE_DIR}/${arg_INCLUDE}")
endfunction()

function(loomtile_require_xsimd)
  loomtile_require_headers(PACKAGE xsimd TARGET xsimd INCLUDE include
    URL https://github.com/xtensor-stack/xsimd/archive/refs/tags/14.2.0.tar.gz)
  # Debian's package names xtl, which it neither needs nor defines, so the linker would get -lxtl.
  get_target_property(links xsimd INTERFACE_LINK_LIBRARIES)
  if(links STREQUAL "xtl" AND NOT TARGET xtl)
    set_property(TARGET xsimd PROPERTY INTERFACE_LINK_LIBRARIES "")
  endif()
endfunction()

function(loomtile_require_doctest)
  loomtile_require_headers(PACKAGE doctest TARGET doctest::doctest INCLUDE .
    URL https://github.com/doctest/doctest/archive/refs/tags/v2.4.11.tar.gz)
endfunction()

function(loomtile_require_eigen)
  loomtile_require_headers(PACKAGE Eigen3 TARGET Eigen3::Eigen INCLUDE .
    URL https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz)
endfunction()

function(loomtile_require_cli11)
  loomtile_require_headers(PACKAGE CLI11 TARGET CLI11::CLI11 INCLUDE include
    URL https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz)
endfunction()

function(loomtile_require_google_benchmark)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  set(BENCHMARK_ENABLE_WERROR OFF)
  FetchContent_Declare(benchmark SYSTEM
    URL https://github.com/google/benchmark/archive/refs/tags/v1.8.3.tar.gz
    FIND_PACKAGE_ARGS CONFIG)
  FetchContent_MakeAvailable(benchmark)
endfunction()
