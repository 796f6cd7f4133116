snn_add_tests(reference)
target_compile_definitions(predict_export PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")

# The examples see the public header alone, and must print what the manual says they do.
function(snn_add_example name expected)
  add_executable(example_${name} ${PROJECT_SOURCE_DIR}/docs/examples/${name}.c)
  target_link_libraries(example_${name} PRIVATE snn m)
  add_test(NAME example_${name} COMMAND example_${name} ${${name}_arguments})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}"
                                                  FAIL_REGULAR_EXPRESSION "Sanitizer|runtime error" ${ARGN})
endfunction()

snn_add_example(train "epoch 20: loss 0\\.0" FIXTURES_SETUP circle)
snn_add_example(predict "probability (1\\.00|0\\.9.) and 0\\.0" FIXTURES_REQUIRED circle)
# Only the table reader needs utf8proc: the build fails unless these two link by the manual's line.
foreach(name train predict)
  add_executable(example_${name}_with_zlib_alone ${PROJECT_SOURCE_DIR}/docs/examples/${name}.c)
  target_include_directories(example_${name}_with_zlib_alone PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
  target_link_libraries(example_${name}_with_zlib_alone PRIVATE $<TARGET_FILE:snn> ZLIB::ZLIB m Threads::Threads dl)
  add_dependencies(example_${name}_with_zlib_alone snn)
endforeach()
add_executable(example_rent ${PROJECT_SOURCE_DIR}/docs/examples/rent.c) # docs/python.md runs it
target_link_libraries(example_rent PRIVATE snn)
snn_add_example(no_heap "probability (1\\.00|0\\.9)" FIXTURES_REQUIRED circle)
snn_add_example(controller "tick 6000: the speed is off by 0\\.0[0-4]")
snn_add_example(dqn "solved on 5 seeds of 5")
snn_add_example(autoencoder "code .*20 of the 20 worst rows are planted")
if(TARGET snn_exchange)
  add_test(NAME example_circle_to_onnx COMMAND snnc export circle.snn -o circle.onnx)
  set_tests_properties(example_circle_to_onnx PROPERTIES FIXTURES_REQUIRED circle FIXTURES_SETUP circle_onnx)
  snn_add_example(fine_tune "from 0\\.[5-8]. to 0\\.9[4-9], and the frozen layers are as imported"
                  FIXTURES_REQUIRED circle_onnx)
  target_link_libraries(example_fine_tune PRIVATE snn_exchange)
endif()
# With Fourier features in place of its grid, the network reaches 20 dB in these epochs.
set(fit_image_arguments epochs=3 device=cpu)
snn_add_example(fit_image "PSNR of 3[0-9]\\.")
target_link_libraries(example_fit_image PRIVATE ZLIB::ZLIB)

# It stays small only while it links nothing that saves a file, plans or trains.
add_test(NAME example_predict_links_little COMMAND ${CMAKE_NM} $<TARGET_FILE:example_predict>)
set_tests_properties(example_predict_links_little PROPERTIES PASS_REGULAR_EXPRESSION "snn_predict"
                     FAIL_REGULAR_EXPRESSION "snni_(file_create|net_print|plan|cpu_gradient|cpu_dense_back|training_kernels)")

if(SNN_HAS_CUDA)
  find_package(CUDAToolkit)
  # The emulator stands in for the CUDA runtime as well as the driver.
  set(answers "(1\\.00|0\\.9.) and 0\\.0.")
  snn_add_example(cuda_stream "${answers} by the runtime, ${answers} by the driver" FIXTURES_REQUIRED circle)
  target_link_libraries(example_cuda_stream PRIVATE emulator_user emulator)

  # It has kernels of its own, which only a real GPU can run.
  set(source ${PROJECT_SOURCE_DIR}/docs/examples/distance_field.cu)
  add_custom_command(OUTPUT distance_field.o DEPENDS ${source} ${PROJECT_SOURCE_DIR}/runtime/include/snn.h
                     COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -Werror all-warnings -I${PROJECT_SOURCE_DIR}/runtime/include
                             -c ${source} -o distance_field.o VERBATIM)
  add_executable(example_distance_field distance_field.o)
  set_target_properties(example_distance_field PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(example_distance_field PRIVATE snn CUDA::cudart_static stdc++ m)
  add_test(NAME example_distance_field_gpu COMMAND example_distance_field)
  set_tests_properties(example_distance_field_gpu PROPERTIES PASS_REGULAR_EXPRESSION "off by 0\\.00[01]"
                       SKIP_REGULAR_EXPRESSION "cudaStreamCreate.* failed")

  add_executable(predict_on_gpu on_gpu.c)
  target_link_libraries(predict_on_gpu PRIVATE reference test_support emulator_user)
  add_test(NAME predict_gpu COMMAND predict_on_gpu)
  add_test(NAME predict_emulated COMMAND predict_on_gpu)
  set_tests_properties(predict_gpu PROPERTIES SKIP_RETURN_CODE 77)
  set(emulated LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/emulator SNN_EMULATOR_DEVICES=2 SNN_EMULATOR_SEED=1
               SNN_EMULATOR_MULTIPROCESSORS=8)
  set_tests_properties(predict_emulated PROPERTIES ENVIRONMENT "${emulated}")
endif()
