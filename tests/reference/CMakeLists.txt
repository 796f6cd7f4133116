# The reference does most of the suites' arithmetic, so it is built for speed, and without the sanitizers.
add_library(reference STATIC chance.c rounding.c network.c grid.c trainer.c shapes.c problem.c stand_ins.c bounds.c)
target_include_directories(reference PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_options(reference PRIVATE -O3 -fno-sanitize=all -fassociative-math -fno-signed-zeros
                                         -fno-trapping-math)
target_link_libraries(reference PUBLIC m)

add_executable(print_problem print_problem.c)
target_link_libraries(print_problem PRIVATE reference snn)

snn_add_tests(reference)
