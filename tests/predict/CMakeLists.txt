snn_add_tests(reference)
target_compile_definitions(predict_export PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")

# The examples see the public header alone, and must print what the manual says they do.
function(snn_add_example name expected)
  add_executable(example_${name} ${PROJECT_SOURCE_DIR}/docs/examples/${name}.c)
  target_link_libraries(example_${name} PRIVATE snn m)
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}"
                                                  FAIL_REGULAR_EXPRESSION "Sanitizer|runtime error" ${ARGN})
endfunction()

snn_add_example(train "epoch 20: loss 0\\.0" FIXTURES_SETUP circle)
snn_add_example(predict "probability (1\\.00|0\\.9.) and 0\\.0" FIXTURES_REQUIRED circle)
snn_add_example(no_heap "probability (1\\.00|0\\.9)" FIXTURES_REQUIRED circle)
snn_add_example(controller "tick 6000: the speed is off by 0\\.0[0-4]")
