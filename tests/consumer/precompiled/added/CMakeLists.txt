string(APPEND CMAKE_CXX_FLAGS " -march=haswell")
add_compile_options(-funroll-loops)
add_odd_target(with_added_flags)
