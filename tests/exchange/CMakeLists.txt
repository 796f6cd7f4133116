# The Python files here compare snn with other frameworks, and are run by pytest: see docs/testing.md.
if(TARGET snn_exchange)
  snn_add_tests(snn_exchange)
endif()
