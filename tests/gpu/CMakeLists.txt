# The tests that need the CUDA toolkit. Only gpu_test needs a GPU too.
option(LOOMTILE_TEST_CORES_ON_GPU "Compile tests/cuda with nvcc, which takes minutes" ON)

# A shared runtime lets the mock take its place.
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)

loomtile_require_doctest()
add_library(gpu_test_settings INTERFACE)
target_include_directories(gpu_test_settings INTERFACE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(gpu_test_settings INTERFACE loomtile_strict doctest::doctest CUDA::cudart)

loomtile_find_tests(own gpu/*_test.cu)
add_executable(gpu_test main.cpp ${own})
target_link_libraries(gpu_test PRIVATE gpu_test_settings)
loomtile_find_tests(cores cuda/*_test.cpp)
if(NOT LOOMTILE_TEST_CORES_ON_GPU)
  list(FILTER cores INCLUDE REGEX "bytes_test|extension_test")
endif()
set_source_files_properties(${cores} PROPERTIES LANGUAGE CUDA)
target_sources(gpu_test PRIVATE ${cores})
add_test(NAME gpu COMMAND gpu_test)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)

add_library(gpu_test_main OBJECT ../support/main.cpp)
target_link_libraries(gpu_test_main PUBLIC gpu_test_settings)
target_compile_options(gpu_test_main PRIVATE -O0)

add_library(gpu_mock SHARED EXCLUDE_FROM_ALL mock_runtime.cpp)
target_link_libraries(gpu_mock PRIVATE gpu_test_settings ${CMAKE_DL_LIBS})

add_executable(runtime_calls runtime_calls.cu mock_runtime.cpp)
target_link_libraries(runtime_calls PRIVATE gpu_test_main ${CMAKE_DL_LIBS})
add_test(NAME runtime_calls COMMAND runtime_calls)
set_tests_properties(runtime_calls PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)

if(LOOMTILE_CUTLASS_INCLUDE)
  add_executable(cute_layouts cute_layouts.cpp)
  target_link_libraries(cute_layouts PRIVATE gpu_test_main)
  target_include_directories(cute_layouts SYSTEM PRIVATE
    "${LOOMTILE_CUTLASS_INCLUDE}" "${CUDAToolkit_TARGET_DIR}/include/cccl")
  add_test(NAME cute_layouts COMMAND cute_layouts)
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME nvcc_errors
  COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tools/compile_errors.py"
          "${CMAKE_CURRENT_SOURCE_DIR}/must_not_compile.cu" --compiler "${CMAKE_CUDA_COMPILER}")
set_tests_properties(nvcc_errors PROPERTIES PROCESSORS 2)
loomtile_find_tests(scripts tools/gpu_*_test.py)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE ".*/(.*)_test.py" "\\1" name "${script}")
  add_test(NAME ${name} COMMAND Python3::Interpreter "${script}")
endforeach()

add_library(machine_code OBJECT machine_code.cu)
target_link_libraries(machine_code PRIVATE gpu_test_settings)
