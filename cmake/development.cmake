# Settings for our own tests, examples and benchmarks. None of this reaches a consumer.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)

find_program(LOOMTILE_CCACHE ccache)
if(LOOMTILE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${LOOMTILE_CCACHE}")
endif()

# The library with the warnings that all of our code is held to.
add_library(loomtile_strict INTERFACE)
target_link_libraries(loomtile_strict INTERFACE loomtile::loomtile)
target_compile_options(loomtile_strict INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)
