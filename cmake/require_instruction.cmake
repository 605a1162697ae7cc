# A test that runs nothing: it passes if the disassembly of PROGRAM has a line that matches PATTERN.
#   cmake -DOBJDUMP=... -DPROGRAM=... -DPATTERN=... -P require_instruction.cmake
execute_process(COMMAND "${OBJDUMP}" --disassemble --no-show-raw-insn "${PROGRAM}"
  OUTPUT_FILE "${PROGRAM}.s" COMMAND_ERROR_IS_FATAL ANY)
file(STRINGS "${PROGRAM}.s" matches REGEX "${PATTERN}" LIMIT_COUNT 1)
file(REMOVE "${PROGRAM}.s")
if(NOT matches)
  message(FATAL_ERROR "No instruction in ${PROGRAM} matches ${PATTERN}")
endif()
