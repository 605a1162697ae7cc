add_executable(cuda_chain main.cu)
target_link_libraries(cuda_chain PRIVATE loomtile_strict)
add_test(NAME example_cuda_chain COMMAND cuda_chain)
set_tests_properties(example_cuda_chain PROPERTIES SKIP_RETURN_CODE 77)
