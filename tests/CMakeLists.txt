set(LOOMTILE_TEST_FOLDERS "" CACHE STRING "The folders of tests/ to build; empty means all")
set(LOOMTILE_TEST_OPTIMIZED "" CACHE STRING "The folders and examples to build with -O2, from the headers alone")
set(LOOMTILE_TEST_INSTRUCTION "" CACHE STRING
  "If not empty, the only test is that the kernels' disassembly matches these patterns")
set(LOOMTILE_TEST_SEEDS "" CACHE STRING "How many further random expressions to compile and run")
set(LOOMTILE_ONNX_PYTHON "" CACHE FILEPATH "A Python that has tools/onnx-requirements.txt")
option(LOOMTILE_TEST_EXECUTORS "Build tests/executors (needs OpenMP and oneTBB)" OFF)
option(LOOMTILE_TEST_COMPILE_ERRORS "Run the must-not-compile tests (needs Python)" ON)
option(LOOMTILE_TEST_PRECOMPILED "Link the other folders to loomtile::precompiled" OFF)
option(LOOMTILE_TEST_UNITY "Compile a folder's files as one unit, or a few" ON)
option(LOOMTILE_TEST_ONE_PROGRAM "Compile the files of all folders as one unit, sample_test" OFF)

add_library(instructions OBJECT EXCLUDE_FROM_ALL instructions/convolutions.cpp)
target_link_libraries(instructions PRIVATE loomtile_strict)
if(LOOMTILE_TEST_INSTRUCTION)
  set_target_properties(instructions PROPERTIES EXCLUDE_FROM_ALL OFF)
  add_test(NAME instructions COMMAND "${CMAKE_COMMAND}" "-DOBJDUMP=${CMAKE_OBJDUMP}"
    "-DPROGRAM=$<TARGET_OBJECTS:instructions>" "-DPATTERN=${LOOMTILE_TEST_INSTRUCTION}"
    -P "${PROJECT_SOURCE_DIR}/cmake/require_instruction.cmake")
  return()
endif()

loomtile_require_doctest()
loomtile_require_eigen()
find_package(Threads REQUIRED)

if(LOOMTILE_TEST_EXECUTORS)
  find_package(TBB CONFIG QUIET)
  find_package(OpenMP QUIET)
  if(NOT TBB_FOUND OR NOT OpenMP_FOUND)
    message(WARNING "tests/executors is left out: it needs OpenMP and oneTBB")
    set(LOOMTILE_TEST_EXECUTORS OFF)
  endif()
endif()

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(test_settings INTERFACE "LOOMTILE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
target_link_libraries(test_settings INTERFACE
  loomtile_strict doctest::doctest Eigen3::Eigen Threads::Threads)
if(LOOMTILE_TEST_SEEDS)
  target_compile_definitions(test_settings INTERFACE LOOMTILE_TEST_SEEDS=${LOOMTILE_TEST_SEEDS})
endif()

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PRIVATE test_settings)
target_compile_options(test_main PRIVATE -O0)

if(LOOMTILE_TEST_PRECOMPILED)
  loomtile_add_precompiled_headers(test_headers LINK test_settings loomtile::precompiled
    HEADERS <doctest/doctest.h> <algorithm> <cmath> <filesystem> <random>)
endif()

# g++ 12's ThreadSanitizer cannot start where addresses are randomised by more than 28 bits.
set(launcher "")
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  execute_process(COMMAND setarch -R true RESULT_VARIABLE setarch_status ERROR_QUIET)
  if(setarch_status EQUAL 0)
    set(launcher setarch -R)
  endif()
endif()

# The host emulator of a GPU, which runs the CUDA kernels' source on fibers.
function(require_emulator)
  if(NOT TARGET emulator)
    find_package(Boost 1.71 REQUIRED CONFIG COMPONENTS context)
    add_library(emulator STATIC emulator/grid.cpp)
    target_compile_options(emulator PRIVATE -O2)
    target_link_libraries(emulator PUBLIC test_settings Boost::context)
  endif()
endfunction()

function(add_test_program name)
  set(program ${name}_test)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE test_main test_settings)
  # A folder's files instantiate much the same code. g++ takes a file that another includes for a
  # header.
  set_target_properties(${program} PROPERTIES
    UNITY_BUILD ${LOOMTILE_TEST_UNITY} UNITY_BUILD_BATCH_SIZE 12)
  target_compile_options(${program} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>")
  add_test(NAME ${name}
    COMMAND ${launcher} ${CMAKE_CROSSCOMPILING_EMULATOR} "$<TARGET_FILE:${program}>")
endfunction()

# Gives a program the libraries and flags that a folder's files need.
function(prepare_for_folder program folder)
  if(folder MATCHES "^(cuda|emulator|measure)$")
    require_emulator()
    target_link_libraries(${program} PRIVATE emulator)
  endif()
  if(folder STREQUAL "io")
    find_package(ZLIB REQUIRED)
    target_link_libraries(${program} PRIVATE ZLIB::ZLIB)
  endif()
  if(folder STREQUAL "interop")
    find_path(LOOMTILE_OPENCV_INCLUDE opencv2/core.hpp PATH_SUFFIXES opencv4 REQUIRED)
    find_library(LOOMTILE_OPENCV_CORE opencv_core REQUIRED)
    target_include_directories(${program} SYSTEM PRIVATE "${LOOMTILE_OPENCV_INCLUDE}")
    target_link_libraries(${program} PRIVATE "${LOOMTILE_OPENCV_CORE}")
  endif()
  if(folder STREQUAL "measure")
    loomtile_require_google_benchmark()
    target_link_libraries(${program} PRIVATE benchmark::benchmark)
  endif()
  if(folder STREQUAL "reference")
    # g++ 12 warns inside its own AVX-512 intrinsics once Eigen's are inlined.
    target_compile_options(${program} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
  endif()
  if(folder STREQUAL "executors")
    # OpenMP's flag would need a precompiled library and header of its own.
    target_link_libraries(${program} PRIVATE OpenMP::OpenMP_CXX TBB::tbb)
  elseif(folder IN_LIST LOOMTILE_TEST_OPTIMIZED)
    target_compile_options(${program} PRIVATE -O2)
  elseif(LOOMTILE_TEST_PRECOMPILED)
    target_link_libraries(${program} PRIVATE loomtile::precompiled)
    loomtile_use_precompiled_headers(${program} test_headers)
  endif()
endfunction()

# Each folder's *_test.cpp files are one program and one test.
loomtile_find_tests(sources */*_test.cpp)
set(prepared "")
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  if((LOOMTILE_TEST_FOLDERS AND NOT folder IN_LIST LOOMTILE_TEST_FOLDERS)
     OR (folder STREQUAL "executors" AND NOT LOOMTILE_TEST_EXECUTORS))
    continue()
  endif()
  set(name ${folder})
  if(LOOMTILE_TEST_ONE_PROGRAM)
    set(name sample)
  endif()
  if(NOT TARGET ${name}_test)
    add_test_program(${name})
  endif()
  if(NOT folder IN_LIST prepared)
    prepare_for_folder(${name}_test ${folder})
    list(APPEND prepared ${folder})
  endif()
  target_sources(${name}_test PRIVATE "${source}")
endforeach()

if(TARGET models_test AND LOOMTILE_ONNX_PYTHON)
  set(weights "${CMAKE_CURRENT_BINARY_DIR}/mnist-12-int8.safetensors")
  add_test(NAME extract_weights COMMAND "${LOOMTILE_ONNX_PYTHON}"
    "${CMAKE_CURRENT_SOURCE_DIR}/models/extract_weights.py" mnist-12-int8 "${weights}")
  set_tests_properties(extract_weights PROPERTIES FIXTURES_SETUP weights SKIP_RETURN_CODE 77)
  set_tests_properties(models PROPERTIES FIXTURES_REQUIRED weights
    ENVIRONMENT "LOOMTILE_MNIST_INT8_WEIGHTS=${weights}")
endif()

# The flags under test must not reach the values that they are checked against.
if(TARGET fast_math_test)
  target_sources(fast_math_test PRIVATE fast_math/oracle.cpp)
  set_source_files_properties(fast_math/oracle.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-fno-fast-math" SKIP_PRECOMPILE_HEADERS ON)
endif()

if(TARGET sample_test)
  set_target_properties(sample_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
endif()

loomtile_find_tests(case_files compile_errors/*.cpp)
if(LOOMTILE_TEST_COMPILE_ERRORS AND case_files)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
  set(xsimd_folders "$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>")
  add_test(NAME compile_errors COMMAND_EXPAND_LISTS
    COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tools/compile_errors.py" ${case_files}
            --compiler "${CMAKE_CXX_COMPILER}" --jobs 2
            "--flag=$<JOIN:-I${xsimd_folders};${flags},;--flag=>")
  set_tests_properties(compile_errors PROPERTIES PROCESSORS 2)

  add_test(NAME layers_check COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/tools/layers_test.py")
  add_test(NAME compile_errors_runner
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/tools/compile_errors_test.py")
  set_tests_properties(compile_errors_runner PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
endif()

if(NOT LOOMTILE_TEST_FILES AND (NOT LOOMTILE_TEST_FOLDERS OR "snapshots" IN_LIST LOOMTILE_TEST_FOLDERS))
  add_subdirectory(snapshots)
endif()
