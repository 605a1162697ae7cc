# NAME.cpp prints plans, and the test plans_NAME compares them with NAME.txt.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

include("${PROJECT_SOURCE_DIR}/bench/rows.cmake")
foreach(rows IN ITEMS main_rows between_rows)
  list(TRANSFORM ${rows} REPLACE ".+" "visit.template operator()<bench::rows::\\0>(\"\\0\")")
  list(JOIN ${rows} ";\n" calls)
  file(CONFIGURE OUTPUT ${rows}.inc CONTENT "@calls@;\n")
endforeach()

add_custom_target(accept_plans)

function(add_snapshot name)
  set(program plans_${name})
  add_executable(${program} ${ARGN} ${name}.cpp)
  target_link_libraries(${program} PRIVATE test_settings)
  target_compile_options(${program} PRIVATE -O0)
  target_include_directories(${program} PRIVATE
    "${PROJECT_SOURCE_DIR}/bench" "${PROJECT_SOURCE_DIR}/examples" "${CMAKE_CURRENT_BINARY_DIR}")
  set(check Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check.py" "$<TARGET_FILE:${program}>"
    "${CMAKE_CURRENT_SOURCE_DIR}/${name}.txt" "${PROJECT_BINARY_DIR}")
  add_test(NAME ${program} COMMAND ${check})
  add_custom_target(accept_${program} COMMAND ${check} --accept VERBATIM)
  add_dependencies(accept_plans accept_${program})
endfunction()

add_snapshot(rows)
add_snapshot(small_models)

# These take long to compile, so only their own tests build them.
foreach(name IN ITEMS between layouts resnet18)
  add_snapshot(${name} EXCLUDE_FROM_ALL)
  list(APPEND slow plans_${name})
endforeach()
add_test(NAME build_plans COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target ${slow})
set_tests_properties(build_plans PROPERTIES LABELS full FIXTURES_SETUP plans RUN_SERIAL ON)
set_tests_properties(${slow} PROPERTIES LABELS full FIXTURES_REQUIRED plans)
