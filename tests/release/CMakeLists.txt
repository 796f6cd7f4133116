# test_reader.py is run by pytest: see docs/internals/testing.md.
snn_add_tests(tools_shell ${CMAKE_DL_LIBS})
add_dependencies(release_header snn_shared)
