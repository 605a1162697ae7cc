# loomtile_dispatch_sources(<target> SOURCES <file>... [LEVELS <level>...])
# loomtile_dispatch_sources(<target of loomtile_add_model> [LEVELS <level>...])
#
# Adds the sources to the target, compiled once for each level of x86-64. At start-up the program
# picks the highest level that the processor has, and the sources' functions go to that one.
include_guard(GLOBAL)

# Those that take no generator expression, once the directory has set them all.
function(_loomtile_copy_settings target variant)
  foreach(property CXX_STANDARD CXX_EXTENSIONS CXX_VISIBILITY_PRESET COMPILE_FLAGS PRECOMPILE_HEADERS)
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${variant} PROPERTY ${property} ${value})
  endforeach()
  get_property(type TARGET ${target} PROPERTY TYPE)
  if(type MATCHES "SHARED|MODULE")
    get_target_property(exports ${target} DEFINE_SYMBOL)
    if(NOT exports)
      string(MAKE_C_IDENTIFIER ${target}_EXPORTS exports)
    endif()
    target_compile_definitions(${variant} PRIVATE ${exports})
  endif()
  get_property(dependencies TARGET ${target} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  if(dependencies)
    add_dependencies(${variant} ${dependencies})
  endif()
endfunction()

function(loomtile_dispatch_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LEVELS")
  # Lowest first. startup.cpp.in checks for exactly what these flags allow.
  set(known_levels sse2 sse4_2 avx2 avx512 avx512_vnni)
  set(flags_sse2 -march=x86-64)
  set(flags_sse4_2 -march=x86-64-v2)
  set(flags_avx2 -march=x86-64-v3)
  set(flags_avx512 -march=x86-64-v4)
  set(flags_avx512_vnni -march=x86-64-v4 -mavx512vnni)

  # A model's target knows its own sources, and the levels that suit them.
  if(TARGET ${target} AND NOT arg_SOURCES)
    get_property(arg_SOURCES TARGET ${target} PROPERTY _LOOMTILE_DISPATCH_SOURCES)
    set_property(TARGET ${target} PROPERTY _LOOMTILE_DISPATCH_SOURCES "")
    if(NOT arg_LEVELS)
      get_property(arg_LEVELS TARGET ${target} PROPERTY _LOOMTILE_DISPATCH_LEVELS)
    endif()
  endif()
  if(NOT TARGET ${target} OR NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "Write loomtile_dispatch_sources(<existing target> SOURCES <file>... [LEVELS <level>...]). "
      "For a target of loomtile_add_model, leave out SOURCES, and call it once, in the same directory")
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(home ${target} SOURCE_DIR)
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY)$" OR NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "loomtile_dispatch_sources: ${target} must be an executable, or a static, shared "
      "or module library, that this directory defines. Make a static library here, and link that")
  endif()
  if(NOT arg_LEVELS)
    set(arg_LEVELS sse4_2 avx2 avx512)
  endif()
  foreach(level IN LISTS arg_LEVELS)
    if(NOT level IN_LIST known_levels)
      list(JOIN known_levels ", " known)
      message(FATAL_ERROR "loomtile_dispatch_sources: no level is named ${level}; there are: ${known}")
    endif()
  endforeach()
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES loomtile::loomtile)
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$" OR NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    message(STATUS "loomtile_dispatch_sources: this is not x86-64 with ELF, so ${target} gets one build")
    target_sources(${target} PRIVATE ${arg_SOURCES})
    return()
  endif()
  find_program(LOOMTILE_GNU_LD NAMES "${_CMAKE_TOOLCHAIN_PREFIX}ld.bfd" ld.bfd REQUIRED)
  string(REGEX REPLACE "ld[.]bfd$" "" tools "${LOOMTILE_GNU_LD}")

  # A target may have several groups of sources.
  string(MD5 group "${target};${arg_SOURCES}")
  string(SUBSTRING ${group} 0 8 group)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_dispatch_${group}")
  set(levels "")
  set(sealed "")
  foreach(level IN LISTS known_levels)
    if(NOT level IN_LIST arg_LEVELS)
      continue()
    endif()
    set(variant ${target}_${level}_${group})
    add_library(${variant} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
    foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FEATURES
                     LINK_LIBRARIES)
      set_property(TARGET ${variant} PROPERTY ${property}
        "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},${property}>>")
    endforeach()
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _loomtile_copy_settings ${target} ${variant})")
    # Sealing needs machine code, a section for each variable, and weak symbols in place of g++'s unique ones.
    target_compile_options(${variant} PRIVATE ${flags_${level}} -fPIC -fno-lto -fdata-sections
      "$<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>")
    set_target_properties(${variant} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    # Each level has kernels of its own, even if the target links loomtile::precompiled.
    target_compile_options(${variant} PRIVATE -ULOOMTILE_LIBRARY_CHECK)

    add_custom_command(OUTPUT "${folder}/${level}.o" "${folder}/${level}.functions"
      COMMAND "${CMAKE_COMMAND}" "-DOBJECTS=$<TARGET_OBJECTS:${variant}>" "-DOUT=${folder}/${level}"
              "-DSUFFIX=${group}_${level}" "-DTOOLS=${tools}"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/seal.cmake"
      DEPENDS ${variant} "$<TARGET_OBJECTS:${variant}>" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/seal.cmake"
      COMMENT "Sealing the ${level} code of ${target}" VERBATIM)
    list(APPEND levels ${level})
    list(APPEND sealed "${folder}/${level}.o")
  endforeach()

  add_custom_command(OUTPUT "${folder}/startup.cpp"
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${folder}" "-DGROUP=${group}" "-DLEVELS=${levels}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/startup.cmake"
    DEPENDS ${sealed} "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/startup.cmake"
            "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/startup.cpp.in"
    COMMENT "Writing the dispatcher of ${target}" VERBATIM)
  set_source_files_properties("${folder}/startup.cpp" PROPERTIES
    COMPILE_OPTIONS "-march=x86-64;-fno-lto;-w" SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE "${folder}/startup.cpp" ${sealed})
endfunction()
