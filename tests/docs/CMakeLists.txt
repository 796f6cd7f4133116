file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/*.md
     ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/docs/internals/*.md ${PROJECT_SOURCE_DIR}/models/*.md)
set(compiler ${CMAKE_C_COMPILER})
if(SNN_SANITIZE)
  string(APPEND compiler " -fsanitize=${SNN_SANITIZE}")
endif()

# Runs SCRIPT on the build and ARGN, as the test docs_NAME.
function(snn_add_docs_test name script)
  add_test(NAME docs_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(docs_${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "CC=${compiler}")
endfunction()

foreach(page ${pages})
  string(REGEX REPLACE "^docs/(internals/)?|\\.md$" "" name ${page})
  string(MAKE_C_IDENTIFIER ${name} name)
  snn_add_docs_test(${name} run_page.sh ${page})
endforeach()
snn_add_docs_test(references references.sh ${pages})
snn_add_docs_test(refusals refusals.sh)
