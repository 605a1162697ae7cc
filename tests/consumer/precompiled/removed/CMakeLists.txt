set(CMAKE_CXX_FLAGS "")
add_odd_target(with_removed_flags)
