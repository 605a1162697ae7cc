set(LOOMTILE_TEST_FOLDERS "" CACHE STRING "The folders of tests/ to build; empty means all")
option(LOOMTILE_TEST_MODELS "Build tests/models, whose whole networks are slow to compile" ON)
option(LOOMTILE_TEST_COMPILE_ERRORS "Run the must-not-compile tests (needs Python)" ON)
option(LOOMTILE_TEST_HEADERS "Compile every header alone" OFF)

loomtile_require_doctest()
loomtile_require_eigen()

add_library(test_support OBJECT support/main.cpp)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(test_support PUBLIC "LOOMTILE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
target_link_libraries(test_support PUBLIC loomtile_strict doctest::doctest Eigen3::Eigen)

# Each folder's *_test.cpp files are one program and one test.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  if((LOOMTILE_TEST_FOLDERS AND NOT folder IN_LIST LOOMTILE_TEST_FOLDERS)
     OR (folder STREQUAL "models" AND NOT LOOMTILE_TEST_MODELS))
    continue()
  endif()
  if(NOT TARGET ${folder}_test)
    add_executable(${folder}_test)
    target_link_libraries(${folder}_test PRIVATE test_support)
    add_test(NAME ${folder} COMMAND ${folder}_test)
  endif()
  target_sources(${folder}_test PRIVATE ${source})
endforeach()

if(LOOMTILE_TEST_COMPILE_ERRORS)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  file(GLOB case_files CONFIGURE_DEPENDS compile_errors/*.cpp)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
  set(xsimd_folders "$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>")
  add_test(NAME compile_errors COMMAND_EXPAND_LISTS
    COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tools/compile_errors.py" ${case_files}
            --compiler "${CMAKE_CXX_COMPILER}" --jobs 2
            "--flag=$<JOIN:-I${xsimd_folders};${flags},;--flag=>")
  set_tests_properties(compile_errors PROPERTIES PROCESSORS 2)

  add_test(NAME compile_errors_runner
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/tools/compile_errors_test.py")
  set_tests_properties(compile_errors_runner PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
endif()

if(LOOMTILE_TEST_HEADERS)
  add_library(headers_alone OBJECT)
  target_link_libraries(headers_alone PRIVATE loomtile_strict)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
    "${PROJECT_SOURCE_DIR}/include/*.hpp")
  foreach(header IN LISTS headers)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/headers_alone/${header}.cpp")
    file(CONFIGURE OUTPUT "${source}" CONTENT "#include <${header}>\n")
    target_sources(headers_alone PRIVATE "${source}")
  endforeach()
endif()
