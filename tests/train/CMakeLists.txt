add_library(train_fixtures STATIC fixtures.c threads.c)
target_link_libraries(train_fixtures PUBLIC test_support)
snn_add_tests(train_fixtures)

# Linked with the stand-in driver, which the library then finds already loaded.
if(SNN_HAS_CUDA)
  add_executable(train_emulated emulated.c)
  target_link_libraries(train_emulated PRIVATE train_fixtures emulator)
  add_test(NAME train_emulated COMMAND train_emulated)

  add_executable(train_on_gpu on_gpu.c)
  target_link_libraries(train_on_gpu PRIVATE train_fixtures reference emulator_user)
  add_test(NAME train_steps_gpu COMMAND train_on_gpu)
  add_test(NAME train_steps_emulated COMMAND train_on_gpu)
  set_tests_properties(train_steps_gpu PROPERTIES SKIP_RETURN_CODE 77)
  set(emulated LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/emulator SNN_EMULATOR_DEVICES=2 SNN_EMULATOR_SEED=1
               SNN_EMULATOR_MULTIPROCESSORS=8)
  set_tests_properties(train_steps_emulated PROPERTIES ENVIRONMENT "${emulated}")
endif()
