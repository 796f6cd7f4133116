add_library(plan_checks STATIC checks.c sample.c)
target_link_libraries(plan_checks PUBLIC test_support reference)
snn_add_tests(plan_checks)
