# Settings for our own tests, examples and benchmarks. None of this reaches a consumer.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_program(LOOMTILE_CCACHE ccache)
if(LOOMTILE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these settings and flags ccache passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env
    CCACHE_SLOPPINESS=pch_defines,time_macros "${LOOMTILE_CCACHE}")
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fpch-preprocess>"
    "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# g++ first collects its garbage at 2 GB, and not at 256 MB. The code that it makes is the same.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>--param=ggc-min-heapsize=1048576")
endif()

set(LOOMTILE_TEST_FILES "" CACHE STRING "The tests to build, as in cpu/conv_test.cpp; empty means all")

# Lists the files under tests/ that match the patterns, but only those of LOOMTILE_TEST_FILES.
function(loomtile_find_tests result)
  set(tests "${PROJECT_SOURCE_DIR}/tests")
  list(TRANSFORM ARGN PREPEND "${tests}/" OUTPUT_VARIABLE patterns)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE "${tests}" ${patterns})
  set(found "")
  foreach(name IN LISTS names)
    if(NOT LOOMTILE_TEST_FILES OR name IN_LIST LOOMTILE_TEST_FILES)
      list(APPEND found "${tests}/${name}")
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# The library with the warnings that all of our code is held to.
add_library(loomtile_strict INTERFACE)
target_link_libraries(loomtile_strict INTERFACE loomtile::loomtile)
target_compile_options(loomtile_strict INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Werror>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
# On a borrowed GPU, another compiler's warning must not cost the whole run.
if(LOOMTILE_LENIENT)
  set_property(TARGET loomtile_strict PROPERTY INTERFACE_COMPILE_OPTIONS "")
endif()

# CMake's prologue would make system headers of ours, and so silence their warnings.
set(CMAKE_PCH_PROLOGUE "")

# Precompiles HEADERS with the flags that LINK brings. A target that uses them must have the same.
function(loomtile_add_precompiled_headers name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK;HEADERS")
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  target_precompile_headers(${name} PRIVATE ${arg_HEADERS})
endfunction()

# In a precompiled header g++ forgets our pragma, and warns that the library shadows a program's globals.
add_library(loomtile_local_shadows INTERFACE)
target_compile_options(loomtile_local_shadows INTERFACE
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-shadow>" "$<$<CXX_COMPILER_ID:GNU>:-Wshadow=local>")

function(loomtile_use_precompiled_headers target precompiled)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${precompiled})
    target_link_libraries(${target} PRIVATE loomtile_local_shadows)
  endif()
endfunction()
