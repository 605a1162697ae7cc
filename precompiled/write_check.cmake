# Writes the header OUT. It defines LOOMTILE_LINKS_LIBRARY in a file whose flags agree with the
# library's, whose macros are listed in MACROS. Any other file compiles all that it needs itself.
cmake_minimum_required(VERSION 3.25)

# These decide the standard library's types, and the others are those that steer our own code.
set(names _GLIBCXX_DEBUG _GLIBCXX_USE_CXX11_ABI _LIBCPP_VERSION __SANITIZE_THREAD__)
find_path(include loomtile/version.hpp PATHS ${INCLUDES} NO_DEFAULT_PATH REQUIRED)
file(GLOB atoms RELATIVE "${include}/loomtile" "${include}/loomtile/cpu/atoms/*.hpp")
foreach(header IN ITEMS core/config.hpp core/fast_math.hpp cpu/processor.hpp ${atoms})
  file(STRINGS "${include}/loomtile/${header}" conditions REGEX "defined\\(")
  string(REGEX MATCHALL "__[A-Za-z0-9_]+" tested "${conditions}")
  list(APPEND names ${tested})
endforeach()
list(REMOVE_DUPLICATES names)

file(READ "${MACROS}" macros)
set(tests "")
foreach(name IN LISTS names)
  if(macros MATCHES "#define ${name} ([0-9]+)\n")
    list(APPEND tests "defined(${name}) && ${name} == ${CMAKE_MATCH_1}")
  elseif(macros MATCHES "#define ${name} ")
    list(APPEND tests "defined(${name})")
  else()
    list(APPEND tests "!defined(${name})")
  endif()
endforeach()
list(JOIN tests " && \\\n    " tests)
file(WRITE "${OUT}" "#include <version>\n#if ${tests}\n#define LOOMTILE_LINKS_LIBRARY\n#endif\n")
