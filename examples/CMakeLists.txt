# Each NAME/main.cpp or main.cu, with the .cpp files beside it, is the program examples/bin/NAME, and
# a test when run with no arguments.
# tests/importer runs these, which take a pretrained model.
set(whole_networks resnet18 detect_faces embed)
set(LOOMTILE_FACE_MODEL "" CACHE FILEPATH "The ONNX model of detect_faces")
set(LOOMTILE_MINILM "" CACHE FILEPATH "The ONNX model of embed")
set(LOOMTILE_VOCABULARY "" CACHE FILEPATH "Its vocab.txt")

# The examples share one precompiled header, where each would otherwise get its own.
if(LOOMTILE_BUILD_EXAMPLES)
  loomtile_add_precompiled_headers(example_headers LINK loomtile_strict loomtile::precompiled)
endif()

function(add_example source)
  cmake_path(GET source PARENT_PATH name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.cu)
  add_executable(example_${name} ${sources})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY bin)
  target_compile_definitions(example_${name} PRIVATE
    "LOOMTILE_EXAMPLE_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}/${name}\"")
  target_link_libraries(example_${name} PRIVATE loomtile_strict ${ARGN})
  if(name IN_LIST LOOMTILE_TEST_OPTIMIZED)
    target_compile_options(example_${name} PRIVATE -O2)
  elseif(source MATCHES "[.]cpp$")
    target_link_libraries(example_${name} PRIVATE loomtile::precompiled)
    loomtile_use_precompiled_headers(example_${name} example_headers)
  endif()
  if(name IN_LIST whole_networks)
    set_target_properties(example_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  else()
    add_test(NAME example_${name} COMMAND example_${name})
    set_tests_properties(example_${name} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endfunction()

if(LOOMTILE_BUILD_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */main.cu)
  foreach(source IN LISTS sources)
    add_example(${source})
  endforeach()
endif()
if(NOT LOOMTILE_BUILD_EXAMPLES)
  return()
endif()

loomtile_require_cli11()
loomtile_require_eigen()
loomtile_require_google_benchmark()
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */main.cpp)
list(REMOVE_ITEM sources
  amplifier/main.cpp onednn_back_end/main.cpp detect_faces/main.cpp embed/main.cpp mpi_batch/main.cpp)
find_package(Threads REQUIRED)
set(common_libraries CLI11::CLI11 Eigen3::Eigen benchmark::benchmark Threads::Threads)
foreach(source IN LISTS sources)
  add_example(${source} ${common_libraries})
endforeach()
# g++ 12 warns inside its own AVX-512 intrinsics once Eigen's are inlined.
target_compile_options(example_eigen_back_end PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")

if(LOOMTILE_ONNX_PYTHON)
  set(Python3_EXECUTABLE "${LOOMTILE_ONNX_PYTHON}")
endif()
if(LOOMTILE_FACE_MODEL)
  loomtile_add_model(detector "${LOOMTILE_FACE_MODEL}" EMBED)
  set_target_properties(detector PROPERTIES EXCLUDE_FROM_ALL ON)
  add_example(detect_faces/main.cpp CLI11::CLI11 detector)
endif()
if(LOOMTILE_MINILM)
  loomtile_add_model(minilm "${LOOMTILE_MINILM}")
  set_target_properties(minilm PROPERTIES EXCLUDE_FROM_ALL ON)
  add_example(embed/main.cpp CLI11::CLI11 minilm)
  target_compile_definitions(example_embed PRIVATE "LOOMTILE_VOCABULARY=\"${LOOMTILE_VOCABULARY}\"")
endif()

find_path(LOOMTILE_SNDFILE_INCLUDE sndfile.h)
find_library(LOOMTILE_SNDFILE sndfile)
find_package(nlohmann_json 3.7 CONFIG QUIET)
if(LOOMTILE_SNDFILE_INCLUDE AND LOOMTILE_SNDFILE AND nlohmann_json_FOUND)
  add_example(amplifier/main.cpp ${common_libraries} "${LOOMTILE_SNDFILE}" nlohmann_json::nlohmann_json)
  target_include_directories(example_amplifier SYSTEM PRIVATE "${LOOMTILE_SNDFILE_INCLUDE}")
  if(LOOMTILE_ONNX_PYTHON)
    add_test(NAME example_amplifier_on_files
      COMMAND "${LOOMTILE_ONNX_PYTHON}" -m pytest -q --tb=short "${PROJECT_SOURCE_DIR}/tests/amplifier")
    set_tests_properties(example_amplifier_on_files PROPERTIES
      ENVIRONMENT "LOOMTILE_AMPLIFIER=$<TARGET_FILE:example_amplifier>")
  endif()
else()
  message(STATUS "examples/amplifier is left out: it needs libsndfile and nlohmann-json")
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  add_example(mpi_batch/main.cpp MPI::MPI_CXX)
  add_test(NAME example_mpi_batch_on_3_ranks
    COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 3 "$<TARGET_FILE:example_mpi_batch>")
  set_tests_properties(example_mpi_batch_on_3_ranks PROPERTIES
    PASS_REGULAR_EXPRESSION "on 3 ranks: the logits are exactly")
  # For Open MPI in a container: as root, on few cores, with no ssh and through shared memory alone.
  set_property(TEST example_mpi_batch example_mpi_batch_on_3_ranks PROPERTY ENVIRONMENT
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader)
  set_tests_properties(example_mpi_batch example_mpi_batch_on_3_ranks PROPERTIES TIMEOUT 120)
else()
  message(STATUS "examples/mpi_batch is left out: MPI was not found")
endif()

find_package(dnnl 3 CONFIG QUIET)
if(dnnl_FOUND)
  add_example(onednn_back_end/main.cpp DNNL::dnnl)
  # conda-forge's build needs the newer libstdc++ beside it, which the run path finds.
  target_link_options(example_onednn_back_end PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>")
else()
  message(STATUS "examples/onednn_back_end is left out: oneDNN 3 was not found")
endif()
