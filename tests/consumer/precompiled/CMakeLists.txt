# Uses of loomtile::precompiled. The project above adds this folder if PRECOMPILED is set.
enable_language(C)

# These three differ only in what the library does not depend on.
add_executable(whole main.cpp chain.cpp plain.c)
add_library(shared SHARED chain.cpp)
add_library(static STATIC chain.cpp)
foreach(target IN ITEMS whole shared static)
  target_link_libraries(${target} PRIVATE loomtile::precompiled)
  target_compile_options(${target} PRIVATE -march=native)
  target_compile_definitions(${target} PRIVATE CHAIN=${target}_chain)
endforeach()
target_link_libraries(whole PRIVATE shared)
target_compile_options(whole PRIVATE -Wall -Wextra -Werror)
set_target_properties(shared static PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

# It has nothing but the static library, which must be able to stand alone.
add_executable(from_static from_static.cpp)
target_link_libraries(from_static PRIVATE "$<TARGET_FILE:static>")
add_dependencies(from_static static)

# Files of `whole` with flags of their own. Each needs a name of its own too.
function(add_odd_file name source)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#undef CHAIN\n#define CHAIN ${name}\n#include \"${source}\"\n")
  set(file "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_sources(whole PRIVATE "${file}")
  set_source_files_properties("${file}" PROPERTIES
    COMPILE_OPTIONS "${ARGN};-I${CMAKE_CURRENT_SOURCE_DIR}" SKIP_PRECOMPILE_HEADERS ON)
endfunction()
add_odd_file(older_processor chain.cpp -march=x86-64)
add_odd_file(same_flags refusal.cpp)
add_odd_file(optimized refusal.cpp -O1)
add_odd_file(fast_math refusal.cpp -ffast-math)
add_odd_file(checked_containers refusal.cpp -D_GLIBCXX_DEBUG)

# Targets with flags of their own, which are configured and not built.
function(add_odd_target name)
  add_executable(${name} EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/main.cpp")
  target_link_libraries(${name} PRIVATE loomtile::precompiled)
  target_compile_options(${name} PRIVATE ${ARGN})
endfunction()
add_odd_target(with_fast_math -ffast-math)
add_odd_target(with_sanitizer -fsanitize=address)
add_odd_target(with_openmp)
add_library(openmp INTERFACE)
target_compile_options(openmp INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp>")
target_link_libraries(with_openmp PRIVATE openmp)
add_subdirectory(added)
add_subdirectory(removed)
