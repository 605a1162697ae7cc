# Makes one level's OBJECTS into OUT.o, whose code nothing else can reach by accident, and lists its
# functions in OUT.functions.
#
# A linker keeps one copy of each inline function, std::vector's as much as ours, and may pick this
# level's for all. So those become local, as do virtual tables and other inline constants that
# point at them.
cmake_minimum_required(VERSION 3.25)

# GNU's own, since LLVM's print and take other things.
set(ld "${TOOLS}ld.bfd")
foreach(tool nm objcopy objdump)
  set(${tool} "${TOOLS}${tool}")
endforeach()

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

# Globals' constructors would run on every processor. They become a list for the dispatcher.
file(WRITE "${OUT}.ld" "SECTIONS {
  .data.rel.ro.loomtile 0 : ALIGN(8) {
    loomtile_starts.${SUFFIX} = .; *(SORT_BY_INIT_PRIORITY(.init_array.*)) *(.init_array) QUAD(0)
    loomtile_ends.${SUFFIX} = .; *(SORT_BY_INIT_PRIORITY(.fini_array.*)) *(.fini_array) QUAD(0)
  }
}")
# CMake counts a precompiled header among the objects.
list(FILTER OBJECTS EXCLUDE REGEX "[.][gp]ch$")
run("${ld}" -r --force-group-allocation -T "${OUT}.ld" ${OBJECTS} -o "${OUT}.whole.o")
run("${nm}" --defined-only --extern-only --portability "${OUT}.whole.o")
string(REGEX MATCHALL "[^\n]+" symbols "${output}")

# That listing shows an inline thread_local variable as it does an inline function, and no sections.
run("${nm}" --defined-only --extern-only --format=sysv "${OUT}.whole.o")
set(details "${output}")
string(REGEX MATCHALL "[^\n]+ TLS[|]" thread_locals "${details}")
string(REGEX MATCHALL "[^\n]+[|][.]data[.]rel[.]ro" constant_tables "${details}")
list(TRANSFORM thread_locals REPLACE "[ |].*" "")
list(TRANSFORM constant_tables REPLACE "[ |].*" "")

set(options "")
set(functions "")
set(shared "")
foreach(symbol IN LISTS symbols)
  string(REGEX MATCH "^([^ ]+) (.)" symbol "${symbol}")
  set(name "${CMAKE_MATCH_1}")
  set(kind "${CMAKE_MATCH_2}")
  if(kind STREQUAL "T")
    string(APPEND options "--redefine-sym=${name}=${name}.${SUFFIX}\n")
    list(APPEND functions "${name}")
  elseif(name MATCHES "^(_ZT[IS]|DW[.]ref[.]|loomtile_(starts|ends)[.])")
    # Type information has no code, and exceptions need it to be shared.
  elseif(name MATCHES "^_ZT[VTC]" OR (kind STREQUAL "W" AND NOT name IN_LIST thread_locals)
         OR (kind STREQUAL "V" AND name IN_LIST constant_tables))
    string(APPEND options "--localize-symbol=${name}\n")
  else()
    string(APPEND options "--weaken-symbol=${name}\n")
    list(APPEND shared "${name}")
  endif()
endforeach()

# The levels share the lowest one's copy of a variable, so it must not point into that level.
run("${nm}" --undefined-only --format=just-symbols "${OUT}.whole.o")
string(REGEX MATCHALL "[^\n]+" elsewhere "${output}")
foreach(name IN LISTS shared)
  if(NOT details MATCHES "\n${name} *[|][^\n]*[|]([.]t?data[^\n]*)")
    continue()
  endif()
  run("${objdump}" --reloc "--section=${CMAKE_MATCH_1}" "${OUT}.whole.o")
  string(REGEX MATCHALL "R_X86_64_64 +[^-+\n]+" pointers "${output}")
  list(TRANSFORM pointers REPLACE ".* " "")
  list(FILTER pointers EXCLUDE REGEX "^[.](rodata|L)")
  list(REMOVE_ITEM pointers ${shared} ${elsewhere})
  if(pointers)
    message(FATAL_ERROR "loomtile_dispatch_sources: the global variable ${name} starts out pointing "
      "at code or data that each level has its own of. Make it static, and return it from a function")
  endif()
endforeach()

file(WRITE "${OUT}.options" "${options}")
run("${objcopy}" "@${OUT}.options" "${OUT}.whole.o" "${OUT}.o")
file(WRITE "${OUT}.functions" "${functions}")
