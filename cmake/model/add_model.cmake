# loomtile_add_model(<name> <model.onnx> [SHAPES <input>=<extents>...] [EMBED] [OPTIONS <flag>...])
#
# Defines the static library <name>, which the build imports from the model. Its header <name>.hpp
# needs only the standard library. OPTIONS go to the importer.
include_guard(GLOBAL)
cmake_policy(VERSION 3.25)
include(CheckSourceCompiles)

# A Python that can run the importer.
function(_loomtile_find_python importer result)
  if(Python_EXECUTABLE AND NOT DEFINED Python3_EXECUTABLE)
    set(Python3_EXECUTABLE "${Python_EXECUTABLE}")
  endif()
  if("$CACHE{Python3_EXECUTABLE}" MATCHES "/")
    # A type makes a relative path from the command line absolute. The value stays.
    set(Python3_EXECUTABLE "" CACHE FILEPATH "The Python that imports models")
  endif()
  set(named "${Python3_EXECUTABLE}")
  find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
  string(CONCAT advice "give onnx an environment of its own, and run CMake again:\n"
    "  python3 -m venv .venv && . .venv/bin/activate && pip install onnx\n"
    "-DPython3_EXECUTABLE=FILE names any other Python that has onnx.")
  if(NOT Python3_Interpreter_FOUND)
    list(TRANSFORM named PREPEND " at ")
    message(FATAL_ERROR
      "loomtile_add_model needs Python 3.10 or later, and found none${named}. Install it, ${advice}")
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

# The compiler knows best which words are keywords, and which the C library has taken.
function(_loomtile_check_model_name name)
  if(TARGET ${name})
    message(FATAL_ERROR "loomtile_add_model: there is a target ${name} already. Choose another name")
  endif()
  if(name MATCHES "^[A-Za-z][A-Za-z0-9_]*$" AND NOT name MATCHES "^(std|loomtile|lt)$")
    set(headers math pthread sched signal stdio stdlib string time unistd)
    list(TRANSFORM headers REPLACE ".+" "#include <\\0.h>\n")
    list(JOIN headers "" headers)
    set(CMAKE_REQUIRED_QUIET ON)
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    check_source_compiles(CXX "${headers}namespace ${name} {}\nint main() {}" LOOMTILE_CAN_NAME_${name})
  endif()
  if(NOT LOOMTILE_CAN_NAME_${name})
    message(FATAL_ERROR "loomtile_add_model: ${name} cannot name the model's namespace. Choose a C++ name "
      "that is no keyword and no global of the C library, such as my_model")
  endif()
endfunction()

function(loomtile_add_model name model)
  cmake_parse_arguments(PARSE_ARGV 2 arg "EMBED" "" "SHAPES;OPTIONS")
  set(odd ${arg_SHAPES})
  list(FILTER odd EXCLUDE REGEX ".=(([0-9]+|dyn)(,([0-9]+|dyn))*)?$")
  list(PREPEND odd ${arg_UNPARSED_ARGUMENTS})
  if(NOT "${odd}" STREQUAL "")
    list(GET odd 0 odd)
    message(FATAL_ERROR "loomtile_add_model does not understand `${odd}`. Write:\n  loomtile_add_model("
      "<name> <model.onnx> [SHAPES <input>=1,3,dyn,dyn ...] [EMBED] [OPTIONS <flag>...])")
  endif()
  _loomtile_check_model_name(${name})
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}_model")
  cmake_path(ABSOLUTE_PATH model NORMALIZE)
  set(watched "${model}")
  get_source_file_property(is_generated "${model}" GENERATED)
  if(NOT is_generated)
    if(NOT EXISTS "${model}" OR IS_DIRECTORY "${model}")
      message(FATAL_ERROR "loomtile_add_model: there is no file\n  ${model}\nPut the model of ${name} "
        "there, or correct the path. A relative one starts at the folder of this CMakeLists.txt.")
    endif()
    # So that this message, and not the build tool's, tells of a model that has gone since.
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${model}")
    set(watched "${folder}/${name}.date")
    add_custom_target(${name}_date BYPRODUCTS "${watched}" COMMENT "Looking at the model of ${name}" VERBATIM
      COMMAND "${CMAKE_COMMAND}" "-DMODEL=${model}" "-DNOTE=${watched}"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/note_date.cmake")
  endif()
  get_property(tools GLOBAL PROPERTY _LOOMTILE_IMPORTER_FOLDER)
  _loomtile_find_python("${tools}/loomtile_import.py" python)
  find_package(Threads REQUIRED)

  set(weights "${folder}/${name}.safetensors")
  set(sources "${folder}/${name}.hpp")
  list(TRANSFORM arg_SHAPES PREPEND --shape= OUTPUT_VARIABLE flags)
  if(arg_EMBED OR "--embed" IN_LIST arg_OPTIONS)
    list(APPEND flags --embed)
    list(APPEND sources "${folder}/${name}_weights.cpp")
  endif()
  # The importer always writes the weights, and the other files only if they differ.
  file(GLOB_RECURSE importer "${tools}/loomtile_onnx/*.py" "${tools}/loomtile_onnx/*.in")
  add_custom_command(OUTPUT "${weights}"
    BYPRODUCTS ${sources} "${folder}/${name}.cpp" "${folder}/${name}_expression.hpp"
    COMMAND "${python}" "${tools}/loomtile_import.py" "${model}" "--out=${folder}" "--library=${name}"
            ${flags} ${arg_OPTIONS}
    DEPENDS "${watched}" ${importer} DEPFILE "${weights}.d"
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
