# Makes one level's OBJECTS into OUT.o, whose code nothing else can reach by accident, and lists its
# functions in OUT.functions.
#
# A linker keeps one copy of each inline function, std::vector's as much as ours, and may pick this
# level's for all. So those become local, as do the tables of virtual functions that point at them.
cmake_minimum_required(VERSION 3.25)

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
run("${LD}" -r --force-group-allocation -T "${OUT}.ld" ${OBJECTS} -o "${OUT}.whole.o")
run("${NM}" --defined-only --extern-only --portability "${OUT}.whole.o")
string(REGEX MATCHALL "[^\n]+" symbols "${output}")

# nm shows an inline thread_local variable as it does an inline function.
run("${NM}" --defined-only --extern-only --format=sysv "${OUT}.whole.o")
string(REGEX MATCHALL "[^\n]+ TLS[|]" thread_locals "${output}")
list(TRANSFORM thread_locals REPLACE "[ |].*" "")

set(options "")
set(functions "")
foreach(symbol IN LISTS symbols)
  string(REGEX MATCH "^([^ ]+) (.)" symbol "${symbol}")
  set(name "${CMAKE_MATCH_1}")
  set(kind "${CMAKE_MATCH_2}")
  if(kind STREQUAL "T")
    string(APPEND options "--redefine-sym=${name}=${name}.${SUFFIX}\n")
    list(APPEND functions "${name}")
  elseif(name MATCHES "^_ZT[VTC]" OR (kind STREQUAL "W" AND NOT name IN_LIST thread_locals))
    string(APPEND options "--localize-symbol=${name}\n")
  elseif(NOT name MATCHES "^loomtile_(starts|ends)[.]")
    string(APPEND options "--weaken-symbol=${name}\n")  # the levels share a global variable
  endif()
endforeach()
file(WRITE "${OUT}.options" "${options}")
run("${OBJCOPY}" "@${OUT}.options" "${OUT}.whole.o" "${OUT}.o")
file(WRITE "${OUT}.functions" "${functions}")
