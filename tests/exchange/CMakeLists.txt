# The Python files here compare snn with other frameworks, under pytest: see docs/internals/testing.md.
if(TARGET snn_exchange)
  snn_add_tests(snn_exchange)
endif()
