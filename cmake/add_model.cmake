# loomtile_add_model(<name> <model.onnx> [SHAPES <input>=<extents>...] [EMBED] [OPTIONS <flag>...])
#
# Defines the static library <name>, which the build imports from the model. Its header <name>.hpp
# needs only the standard library. OPTIONS go to the importer.
include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

# A Python that can run the importer.
function(_loomtile_find_python importer result)
  if(Python_EXECUTABLE AND NOT DEFINED Python3_EXECUTABLE)
    set(Python3_EXECUTABLE "${Python_EXECUTABLE}")
  endif()
  find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
  string(CONCAT advice "give onnx an environment of its own, and run CMake again:\n"
    "  python3 -m venv .venv && . .venv/bin/activate && pip install onnx\n"
    "-DPython3_EXECUTABLE=FILE names any other Python that has onnx.")
  if(NOT Python3_Interpreter_FOUND)
    message(FATAL_ERROR
      "loomtile_add_model needs Python 3.10 or later, and found none. Install it, ${advice}")
  endif()
  if(NOT LOOMTILE_CHECKED_PYTHON STREQUAL Python3_EXECUTABLE)
    execute_process(COMMAND "${Python3_EXECUTABLE}" "${importer}" --version
      RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE lack ERROR_STRIP_TRAILING_WHITESPACE)
    if(failed)
      unset(_Python3_EXECUTABLE CACHE)  # or the next run would not look for another
      message(FATAL_ERROR "loomtile_add_model:\n  ${lack}\nRun that, or else ${advice}")
    endif()
    set(LOOMTILE_CHECKED_PYTHON "${Python3_EXECUTABLE}" CACHE INTERNAL "")
  endif()
  set(${result} "${Python3_EXECUTABLE}" PARENT_SCOPE)
endfunction()

# Adds the model's code, once the directory has set the target's flags. If they name no processor, it
# would get SSE2 alone, at a fraction of its speed. So it is dispatched then.
function(_loomtile_compile_model name)
  get_property(code TARGET ${name} PROPERTY _LOOMTILE_DISPATCH_SOURCES)
  if(NOT code)
    return()  # loomtile_dispatch_sources has taken it
  endif()
  _loomtile_dependencies(${name} dependencies)
  _loomtile_options(${name} "${dependencies}" options)
  get_property(flags TARGET ${name} PROPERTY COMPILE_FLAGS)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
  set(all " ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${configuration}} ${flags} ${options}")
  if(all MATCHES "[ ;:]-m(arch=|cpu=|avx|s?sse|fma)")
    target_sources(${name} PRIVATE "${code}")
  else()
    loomtile_dispatch_sources(${name})
  endif()
endfunction()

function(loomtile_add_model name model)
  cmake_parse_arguments(PARSE_ARGV 2 arg "EMBED" "" "SHAPES;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Write loomtile_add_model(<name> <model.onnx> "
      "[SHAPES <input>=<extents>...] [EMBED] [OPTIONS <flag>...])")
  endif()
  if(NOT name MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
    message(FATAL_ERROR "loomtile_add_model: ${name} will name a namespace, so it must begin with "
      "a letter, and have only letters, digits and underscores")
  endif()
  cmake_path(ABSOLUTE_PATH model NORMALIZE)
  get_source_file_property(is_generated "${model}" GENERATED)
  if(NOT is_generated)
    if(NOT EXISTS "${model}" OR IS_DIRECTORY "${model}")
      message(FATAL_ERROR "loomtile_add_model: there is no file\n  ${model}\nPut the model of ${name} "
        "there, or correct the path. A relative one starts at the folder of this CMakeLists.txt.")
    endif()
    # So that this message, and not the build tool's, tells of a model that has gone since.
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${model}")
  endif()
  get_property(tools GLOBAL PROPERTY _LOOMTILE_IMPORTER_FOLDER)
  _loomtile_find_python("${tools}/loomtile_import.py" python)
  find_package(Threads REQUIRED)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}_model")
  set(weights "${folder}/${name}.safetensors")
  set(sources "${folder}/${name}.hpp")
  list(TRANSFORM arg_SHAPES PREPEND --shape= OUTPUT_VARIABLE flags)
  if(arg_EMBED)
    list(APPEND flags --embed)
    list(APPEND sources "${folder}/${name}_weights.cpp")
  endif()
  # The importer always writes the first output, and the others only if they differ.
  file(GLOB_RECURSE importer "${tools}/loomtile_onnx/*.py" "${tools}/loomtile_onnx/*.in")
  add_custom_command(OUTPUT "${weights}" ${sources} "${folder}/${name}.cpp" "${folder}/${name}_expression.hpp"
    COMMAND "${python}" "${tools}/loomtile_import.py" "${model}" "--out=${folder}" "--library=${name}"
            ${flags} ${arg_OPTIONS}
    DEPENDS "${model}" ${importer} DEPFILE "${folder}/${name}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" COMMENT "Importing ${name}" VERBATIM)
  add_custom_target(${name}_import DEPENDS "${weights}")

  add_library(${name} STATIC ${sources})
  add_dependencies(${name} ${name}_import)
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_link_libraries(${name} PRIVATE "$<BUILD_INTERFACE:loomtile::loomtile>" Threads::Threads)
  # Nobody steps through a model, and it is of no use unoptimised.
  target_compile_options(${name} PRIVATE -O2 "$<$<CONFIG:Debug,RelWithDebInfo>:-g1>")
  # For the headers of OPTIONS --include.
  target_compile_options(${name} PRIVATE "-iquote${CMAKE_CURRENT_SOURCE_DIR}")
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON LOOMTILE_WEIGHTS "${weights}"
    _LOOMTILE_DISPATCH_SOURCES "${folder}/${name}.cpp"
    _LOOMTILE_DISPATCH_LEVELS "sse4_2;avx2;avx512;avx512_vnni")
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _loomtile_compile_model ${name})")
endfunction()
