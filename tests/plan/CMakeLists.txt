add_library(plan_checks STATIC checks.c sample.c)
target_link_libraries(plan_checks PUBLIC test_support reference)
snn_add_tests(plan_checks)
target_compile_definitions(plan_operations PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")
