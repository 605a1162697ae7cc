loomtile_require_cli11()

# Each NAME/main.cpp is the program examples/bin/NAME, and a test when run with no arguments.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */main.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH name)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY bin)
  target_compile_definitions(example_${name} PRIVATE
    "LOOMTILE_EXAMPLE_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}/${name}\"")
  target_link_libraries(example_${name} PRIVATE loomtile_strict CLI11::CLI11)
  if(LOOMTILE_BUILD_TESTS)
    add_test(NAME example_${name} COMMAND example_${name})
  endif()
endforeach()
