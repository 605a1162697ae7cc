# A user's project, whose rebuild `tools/dev compare --build --precompiled` times. That command
# writes main.cpp.
cmake_minimum_required(VERSION 3.25)
project(build_cost LANGUAGES CXX)

add_subdirectory(../.. loomtile)
add_executable(program "${PROJECT_BINARY_DIR}/main.cpp")
target_link_libraries(program PRIVATE loomtile::precompiled)
