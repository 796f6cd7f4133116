snn_add_tests(tools_shell reference)
target_compile_definitions(chips_integer PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")
