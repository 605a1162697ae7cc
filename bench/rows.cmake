# Sets main_rows and between_rows to the names that workloads.hpp and between.hpp declare.
function(find_rows header result)
  set(path "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${header}")
  set(declaration "^inline constexpr workload ([A-Za-z0-9_]+)")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  file(STRINGS "${path}" lines REGEX "${declaration}")
  list(TRANSFORM lines REPLACE "${declaration}.*" "\\1")
  set(${result} ${lines} PARENT_SCOPE)
endfunction()

find_rows(workloads.hpp main_rows)
find_rows(between.hpp between_rows)
