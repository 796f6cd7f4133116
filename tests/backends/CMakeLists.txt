# One program for every back end. It needs no file, so it can be carried to a machine that has a GPU.
add_executable(backend_suite rig.c trial.c networks.c contract.c numbers.c)
target_link_libraries(backend_suite PRIVATE test_support reference Threads::Threads)

# Runs the program as backends_NAME, with ARGN in its environment.
function(snn_add_backend_test name)
  add_test(NAME backends_${name} COMMAND backend_suite)
  set_tests_properties(backends_${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${ARGN}")
endfunction()

snn_add_backend_test(cpu SNN_TEST_DEVICE=cpu)

if(SNN_HAS_CUDA)
  snn_add_backend_test(gpu)

  # Each chip takes other networks, and shuffles its threads by its own seed.
  add_dependencies(backend_suite emulator)
  function(snn_add_emulated_test chip multiprocessors seed networks)
    snn_add_backend_test(
      emulated_${chip} LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/emulator SNN_EMULATOR_CHIP=${chip}
      SNN_EMULATOR_MULTIPROCESSORS=${multiprocessors} SNN_EMULATOR_SEED=${seed} SNN_TEST_DEVICE=cuda
      SNN_TEST_SIZE=small SNN_TEST_VARIANTS=2 SNN_TEST_NETWORKS=${networks})
  endfunction()
  snn_add_emulated_test(h100 16 1 1-12)
  snn_add_emulated_test(rtx3060 6 2 21-30)
  snn_add_emulated_test(t4 4 3 31-40)
endif()
