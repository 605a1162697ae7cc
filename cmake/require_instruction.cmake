# A test that runs nothing: it passes if the disassembly of PROGRAM has a line that matches PATTERN,
# or one for each of several patterns with spaces between them.
#   cmake -DOBJDUMP=... -DPROGRAM=... -DPATTERN=... -P require_instruction.cmake
execute_process(COMMAND "${OBJDUMP}" --disassemble --no-show-raw-insn "${PROGRAM}"
  OUTPUT_FILE "${PROGRAM}.s" COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE " " ";" patterns "${PATTERN}")
foreach(pattern IN LISTS patterns)
  file(STRINGS "${PROGRAM}.s" matches REGEX "${pattern}" LIMIT_COUNT 1)
  if(NOT matches)
    message(SEND_ERROR "No instruction in ${PROGRAM} matches ${pattern}")
  endif()
endforeach()
file(REMOVE "${PROGRAM}.s")
