# The reference does most of the suites' arithmetic, so it is built for speed. Its own tests are sanitized.
set(sources chance.c network.c trainer.c shapes.c problem.c)
add_library(reference STATIC ${sources})
target_include_directories(reference PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_options(reference PRIVATE -O3 -fno-sanitize=all -fassociative-math -fno-signed-zeros
                                         -fno-trapping-math)
target_link_libraries(reference PUBLIC m)
