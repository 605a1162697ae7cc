# What linking loomtile::precompiled does beyond its precompiled header.
#
# The sources beside this file are a library that must be compiled with its user's own flags, such
# as -march. Those are known only once the whole project is configured. So at that point each target
# that links loomtile::precompiled gets a library, which all targets with the same flags share.
include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

# The targets that a directory and those below it compile and link. An object library is left out,
# since its objects may be taken with nothing that it links.
function(_loomtile_linked_targets directory result)
  set(found "")
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY)$")
      list(APPEND found ${target})
    endif()
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _loomtile_linked_targets("${child}" below)
    list(APPEND found ${below})
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# What a target links, directly or not. Other generator expressions than BUILD_INTERFACE stay as text.
function(_loomtile_dependencies target result)
  set(found "")
  get_property(waiting TARGET ${target} PROPERTY LINK_LIBRARIES)
  while(NOT "${waiting}" STREQUAL "")
    list(POP_FRONT waiting item)
    string(REGEX REPLACE "^\\$<BUILD_INTERFACE:([^<>]*)>$" "\\1" item "${item}")
    if(NOT item IN_LIST found)
      list(APPEND found "${item}")
      if(TARGET "${item}")
        get_property(further TARGET "${item}" PROPERTY INTERFACE_LINK_LIBRARIES)
        list(APPEND waiting ${further})
      endif()
    endif()
  endwhile()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# A target's own and inherited options, less those for warnings.
function(_loomtile_options target dependencies result)
  get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  foreach(item IN LISTS dependencies)
    if(TARGET "${item}")
      get_property(inherited TARGET "${item}" PROPERTY INTERFACE_COMPILE_OPTIONS)
      list(APPEND options ${inherited})
    endif()
  endforeach()
  list(FILTER options EXCLUDE REGEX "(^|:)(-W[^ ,]*|--Werror=[^ ]*)$")
  set(${result} "${options}" PARENT_SCOPE)
endfunction()

# A library is defined in the top directory, and so starts with that one's CMAKE_CXX_FLAGS. Gives
# the flags to add for a target elsewhere, or NOTFOUND if its directory has taken some away.
function(_loomtile_added_flags target result)
  set(added "")
  get_target_property(directory ${target} SOURCE_DIR)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
  foreach(variable IN ITEMS CMAKE_CXX_FLAGS CMAKE_CXX_FLAGS_${configuration})
    get_directory_property(flags DIRECTORY "${directory}" DEFINITION ${variable})
    string(FIND "${flags}" "${${variable}}" place)
    if(place EQUAL -1)
      set(${result} NOTFOUND PARENT_SCOPE)
      return()
    elseif(added OR NOT "${flags}" STREQUAL "${${variable}}")
      string(APPEND added " ${flags}")
    endif()
  endforeach()
  get_property(own TARGET ${target} PROPERTY COMPILE_FLAGS)
  set(${result} "${added} ${own}" PARENT_SCOPE)
endfunction()

# Defines a library with the settings of the target `model`, and the target LIBRARY_check, which
# writes the header `check`. That tells whether a file is compiled as the library is.
function(_loomtile_add_library library model flags check)
  set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  add_library(${library} STATIC EXCLUDE_FROM_ALL "${here}/run_time.cpp" "${here}/files.cpp"
    "${here}/contraction_kernels.cpp" "${here}/depthwise_kernels.cpp")
  add_library(${library}_macros OBJECT EXCLUDE_FROM_ALL "${here}/macros.cpp")
  foreach(property IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
    set(${property} "$<TARGET_GENEX_EVAL:${model},$<TARGET_PROPERTY:${model},${property}>>")
  endforeach()
  # Only the definitions for the compiler and its standard library begin with an underscore.
  # Without -fno-lto every link would generate the kernels again.
  set_target_properties(${library} ${library}_macros PROPERTIES
    COMPILE_FLAGS "${flags}" COMPILE_OPTIONS "${COMPILE_OPTIONS};-w;-fno-lto;-ffunction-sections"
    COMPILE_DEFINITIONS "$<FILTER:${COMPILE_DEFINITIONS},INCLUDE,^_>"
    INCLUDE_DIRECTORIES "${INCLUDE_DIRECTORIES}" COMPILE_FEATURES cxx_std_20 LINK_LIBRARIES ""
    POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF AUTOMOC OFF AUTOUIC OFF
    CXX_CLANG_TIDY "" CXX_SCAN_FOR_MODULES OFF ARCHIVE_OUTPUT_DIRECTORY loomtile_precompiled)

  # This "object file" is a list of the compiler's macros.
  target_compile_options(${library}_macros PRIVATE -E -dM)
  set_target_properties(${library}_macros PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_custom_command(OUTPUT "${check}"
    COMMAND "${CMAKE_COMMAND}" "-DMACROS=$<TARGET_OBJECTS:${library}_macros>"
            "-DINCLUDES=${INCLUDE_DIRECTORIES}" "-DOUT=${check}" -P "${here}/write_check.cmake"
    DEPENDS ${library}_macros "$<TARGET_OBJECTS:${library}_macros>" "${here}/write_check.cmake"
    COMMENT "Noting the flags of ${library}" VERBATIM)
  add_custom_target(${library}_check DEPENDS "${check}")
endfunction()

function(_loomtile_link_libraries)
  _loomtile_linked_targets("${CMAKE_SOURCE_DIR}" targets)
  foreach(target IN LISTS targets)
    _loomtile_dependencies(${target} dependencies)
    if(NOT "loomtile::precompiled" IN_LIST dependencies)
      continue()
    endif()
    _loomtile_added_flags(${target} flags)
    if(flags STREQUAL "NOTFOUND" OR NOT CMAKE_CXX_COMPILER_LOADED)
      message(STATUS "loomtile::precompiled: ${target} compiles its own kernels, since the top "
        "directory has CMAKE_CXX_FLAGS that its own lacks, or does not enable C++")
      continue()
    endif()
    _loomtile_options(${target} "${dependencies}" options)
    string(MD5 key "${flags};${options}")
    string(SUBSTRING ${key} 0 8 key)
    set(library loomtile_precompiled_${key})
    set(check "${CMAKE_BINARY_DIR}/loomtile_precompiled/$<CONFIG>/check_${key}.hpp")
    if(NOT TARGET ${library})
      _loomtile_add_library(${library} ${target} "${flags}" "${check}")
    endif()

    add_dependencies(${target} ${library}_check)
    target_compile_definitions(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:LOOMTILE_LIBRARY_CHECK=\"${check}\">")
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "STATIC_LIBRARY")
      # It stays whole, so that it can be installed.
      target_sources(${target} PRIVATE "$<TARGET_OBJECTS:${library}>")
    else()
      # First, since another library may hold copies that were compiled with other flags.
      get_property(links TARGET ${target} PROPERTY LINK_LIBRARIES)
      set_property(TARGET ${target} PROPERTY LINK_LIBRARIES ${library} "${links}")
    endif()
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _loomtile_link_libraries)
