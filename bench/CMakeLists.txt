set(LOOMTILE_BENCH_SIDES "loomtile;unfused;onednn;eigen" CACHE STRING
  "The sides to link into each row's program; a peer that is not installed is left out")

loomtile_require_google_benchmark()

# Neither the harness nor a peer includes the library, so a change to a kernel rebuilds neither.
add_library(bench_harness STATIC
  harness/measure.cpp harness/operands.cpp harness/peak.cpp harness/timing.cpp)
target_include_directories(bench_harness PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bench_harness PUBLIC loomtile_strict PRIVATE benchmark::benchmark)
# The processor's peak must not depend on the optimisation level under test.
set_source_files_properties(harness/peak.cpp PROPERTIES COMPILE_OPTIONS -O2)

set(peers "")
function(add_peer name)
  add_library(peer_${name} OBJECT peers/${name}.cpp)
  target_link_libraries(peer_${name} PRIVATE bench_harness ${ARGN})
  target_compile_definitions(peer_${name} PRIVATE NDEBUG)
  set(peers ${peers} peer_${name} PARENT_SCOPE)
endfunction()

if("onednn" IN_LIST LOOMTILE_BENCH_SIDES)
  find_package(dnnl 3 CONFIG QUIET)
  if(dnnl_FOUND)
    add_peer(onednn DNNL::dnnl ${CMAKE_DL_LIBS})
    # conda-forge's build needs the newer libstdc++ beside it, which the run path finds.
    target_link_options(peer_onednn INTERFACE
      "$<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>")
  endif()
endif()

if("eigen" IN_LIST LOOMTILE_BENCH_SIDES)
  find_package(Eigen3 CONFIG QUIET)
  if(Eigen3_FOUND)
    add_peer(eigen Eigen3::Eigen)
    # g++ 12 warns inside its own AVX-512 intrinsics once Eigen's are inlined.
    target_compile_options(peer_eigen PRIVATE
      "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
  endif()
endif()

# Makes the programs bench_ROW and reference_ROW for each row in `header`. Further arguments go to
# add_executable.
function(add_rows header)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  set(declaration "^inline constexpr workload ([A-Za-z0-9_]+)")
  file(STRINGS ${header} lines REGEX "${declaration}")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "${declaration}.*" "\\1" row "${line}")
    add_executable(bench_${row} ${ARGN} row/main.cpp
      "$<$<IN_LIST:loomtile,${LOOMTILE_BENCH_SIDES}>:row/fused.cpp>"
      "$<$<IN_LIST:unfused,${LOOMTILE_BENCH_SIDES}>:row/unfused.cpp>")
    target_link_libraries(bench_${row} PRIVATE bench_harness ${peers})
    target_compile_definitions(bench_${row} PRIVATE LOOMTILE_BENCH_ROW=${row})

    add_executable(reference_${row} ${ARGN} row/reference.cpp)
    target_link_libraries(reference_${row} PRIVATE bench_harness)
    target_compile_definitions(reference_${row} PRIVATE LOOMTILE_BENCH_ROW=${row})
  endforeach()
endfunction()

add_rows(workloads.hpp)
add_rows(between.hpp EXCLUDE_FROM_ALL)

# `tools/dev build-cost` calls the compilers itself. This holds its sources to our warnings.
file(GLOB build_cost_sources CONFIGURE_DEPENDS build_cost/*.cpp)
add_library(build_cost_sources OBJECT ${build_cost_sources})
target_link_libraries(build_cost_sources PRIVATE loomtile_strict)
