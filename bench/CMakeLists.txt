set(LOOMTILE_BENCH_PEERS "onednn;ncnn;eigen" CACHE STRING
  "The peers to link into the program; one that is not installed is left out")
set(LOOMTILE_BENCH_NCNN_PYTHON "" CACHE FILEPATH "A Python that has the package ncnn")
set(LOOMTILE_BENCH_REBUILT_SIDE "rebuilt" CACHE STRING "The name of row/rebuilt.cpp's side")
set(LOOMTILE_BENCH_HEADERS "" CACHE PATH "Another commit's include folder, in place of ours")

if(LOOMTILE_BENCH_HEADERS)
  set_property(TARGET loomtile PROPERTY INTERFACE_INCLUDE_DIRECTORIES
    "$<BUILD_INTERFACE:${LOOMTILE_BENCH_HEADERS}>")
  add_compile_definitions(LOOMTILE_BENCH_EACH_LAYOUT)
endif()

find_package(Threads REQUIRED)

# The harness includes only the library's timing and peak loop, and a peer none of it, so a change
# to a kernel rebuilds neither.
add_library(bench_headers INTERFACE)
target_include_directories(bench_headers INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bench_headers INTERFACE loomtile_strict)

add_library(bench_operands OBJECT harness/operands.cpp)
target_link_libraries(bench_operands PUBLIC bench_headers)

# It exports the harness to the modules that it loads.
add_executable(bench_program main.cpp harness/child_process.cpp harness/cores.cpp
  harness/measure.cpp harness/peak.cpp harness/side.cpp harness/timing.cpp)
set_target_properties(bench_program PROPERTIES ENABLE_EXPORTS ON)
target_include_directories(bench_program PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(bench_program PRIVATE
  bench_operands Threads::Threads ${CMAKE_DL_LIBS})

function(add_peer name)
  add_library(peer_${name} OBJECT peers/${name}.cpp)
  target_link_libraries(peer_${name} PRIVATE bench_headers ${ARGN})
  target_compile_definitions(peer_${name} PRIVATE NDEBUG)
  target_link_libraries(bench_program PRIVATE peer_${name})
endfunction()

if("onednn" IN_LIST LOOMTILE_BENCH_PEERS)
  find_package(dnnl 3 CONFIG QUIET)
  if(dnnl_FOUND)
    add_peer(onednn DNNL::dnnl ${CMAKE_DL_LIBS})
    # conda-forge's build needs the newer libstdc++ beside it, which the run path finds.
    target_link_options(peer_onednn INTERFACE
      "$<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>")
    # For the linter. `tools/dev bench --cliffs` builds it as a user would.
    add_library(onednn_matmul OBJECT EXCLUDE_FROM_ALL peers/onednn_matmul.cpp)
    target_link_libraries(onednn_matmul PRIVATE loomtile::loomtile DNNL::dnnl)
    target_compile_options(onednn_matmul PRIVATE -fopenmp)
  endif()
endif()

if("eigen" IN_LIST LOOMTILE_BENCH_PEERS)
  find_package(Eigen3 CONFIG QUIET)
  if(Eigen3_FOUND)
    add_peer(eigen Eigen3::Eigen)
    # g++ 12 warns inside its own AVX-512 intrinsics once Eigen's are inlined.
    target_compile_options(peer_eigen PRIVATE
      "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
  endif()
endif()

if("ncnn" IN_LIST LOOMTILE_BENCH_PEERS AND LOOMTILE_BENCH_NCNN_PYTHON)
  execute_process(COMMAND "${LOOMTILE_BENCH_NCNN_PYTHON}" -c "import ncnn; print(ncnn.__version__)"
    OUTPUT_VARIABLE ncnn_version OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(ncnn_version)
    add_peer(ncnn)
    target_compile_definitions(peer_ncnn PRIVATE "LOOMTILE_NCNN_VERSION=\"${ncnn_version}\""
      "LOOMTILE_NCNN_PYTHON=\"${LOOMTILE_BENCH_NCNN_PYTHON}\""
      "LOOMTILE_NCNN_CHILD=\"${CMAKE_CURRENT_SOURCE_DIR}/peers/ncnn_child.py\"")
  endif()
endif()

# A module keeps its symbols to itself, so its instantiations cannot merge with another module's.
add_library(bench_row INTERFACE)
target_link_libraries(bench_row INTERFACE bench_headers)
target_compile_options(bench_row INTERFACE -fPIC -fvisibility=hidden -fvisibility-inlines-hidden)
target_link_options(bench_row INTERFACE "$<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic>"
  "$<$<PLATFORM_ID:Darwin>:LINKER:-undefined,dynamic_lookup>")
set_source_files_properties(row/rebuilt.cpp PROPERTIES
  COMPILE_DEFINITIONS "LOOMTILE_BENCH_REBUILT_SIDE=\"${LOOMTILE_BENCH_REBUILT_SIDE}\"")

# Not the library's own headers, or timing one row after an edit would wait for this first.
loomtile_add_precompiled_headers(bench_precompiled LINK bench_row
  HEADERS <algorithm> <array> <atomic> <chrono> <cmath> <functional> <memory> <optional> <span>
          <sstream> <string> <thread> <tuple> <vector> <xsimd/xsimd.hpp>)

# Makes the program reference_ROW, and the modules fused_ROW.so and so on, all built on demand.
function(add_row row)
  add_executable(reference_${row} EXCLUDE_FROM_ALL)
  target_link_libraries(reference_${row} PRIVATE bench_operands)
  foreach(kind IN ITEMS reference fused unfused dyn tenfold tuned rewritten rebuilt)
    if(NOT TARGET ${kind}_${row})
      add_library(${kind}_${row} MODULE EXCLUDE_FROM_ALL)
      set_target_properties(${kind}_${row} PROPERTIES PREFIX "" SUFFIX .so)
    endif()
    target_sources(${kind}_${row} PRIVATE row/${kind}.cpp)
    target_link_libraries(${kind}_${row} PRIVATE bench_row)
    target_compile_definitions(${kind}_${row} PRIVATE LOOMTILE_BENCH_ROW=${row})
    loomtile_use_precompiled_headers(${kind}_${row} bench_precompiled)
  endforeach()
endfunction()

include(rows.cmake)
set(rows_by_name "")
foreach(row IN LISTS main_rows between_rows)
  add_row(${row})
  string(APPEND rows_by_name "{\"${row}\", bench::rows::${row}},\n")
endforeach()
file(CONFIGURE OUTPUT rows_by_name.inc CONTENT "${rows_by_name}")

# `tools/dev build-cost` calls the compilers itself. This holds its sources to our warnings.
file(GLOB build_cost_sources CONFIGURE_DEPENDS build_cost/*.cpp)
add_library(build_cost_sources OBJECT ${build_cost_sources})
target_link_libraries(build_cost_sources PRIVATE loomtile_strict)
