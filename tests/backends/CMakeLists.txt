# One program for every back end. It needs no file, so it can be carried to a machine that has a GPU.
add_executable(backend_suite rig.c trial.c family.c networks.c specialized.c
                             columns.c contract.c numbers.c rounding.c together.c)
target_link_libraries(backend_suite PRIVATE test_support reference Threads::Threads)

# Runs the program as backends_NAME, with ARGN in its environment.
function(snn_add_backend_test name)
  add_test(NAME backends_${name} COMMAND backend_suite)
  set_tests_properties(backends_${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${ARGN}")
endfunction()

# A test that cannot run reports its whole program skipped, so each run leaves those out by name.
string(JOIN " " need_a_gpu networks_of_many_tiles_agree_with_the_reference slim_members_agree_with_the_reference
       streamed_batches_of_many_tiles_agree_with_the_reference steps_that_are_written_during_a_chunk_give_the_same_bits
       grids_and_wide_layers_of_many_tiles_agree_with_the_reference a_specialized_kernel_takes_over_with_the_same_bits
       models_trained_together_have_the_bits_of_their_lone_runs_though_one_diverges
       specialized_matmuls_of_many_slices_keep_their_bits a_product_of_two_planes_is_as_close_as_one_in_tf32)
string(JOIN " " need_full_size wide_and_tall_networks_agree_with_the_reference
       networks_with_sparse_derivatives_agree_with_the_reference)

snn_add_backend_test(cpu SNN_TEST_DEVICE=cpu CK_EXCLUDE_TAGS=${need_a_gpu})

if(SNN_HAS_CUDA)
  snn_add_backend_test(gpu)

  # Each chip takes other networks, and shuffles its threads by its own seed. Fewer multiprocessors than the
  # real ones have make fewer blocks to run.
  add_dependencies(backend_suite emulator)
  set(emulated LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/emulator SNN_TEST_DEVICE=cuda SNN_TEST_SIZE=small
               CK_EXCLUDE_TAGS=${need_full_size})
  set(random_only CK_RUN_CASE=random_networks_agree_with_the_reference SNN_TEST_VARIANTS=2)
  snn_add_backend_test(emulated_h100 ${emulated} SNN_EMULATOR_CHIP=h100 SNN_EMULATOR_MULTIPROCESSORS=8
                       SNN_EMULATOR_SEED=1 SNN_TEST_NETWORKS=1-10 SNN_TEST_VARIANTS=1)
  snn_add_backend_test(emulated_rtx3060 ${emulated} ${random_only} SNN_EMULATOR_CHIP=rtx3060
                       SNN_EMULATOR_MULTIPROCESSORS=12 SNN_EMULATOR_SEED=2 SNN_TEST_NETWORKS=11-15)
  snn_add_backend_test(emulated_t4 ${emulated} ${random_only} SNN_EMULATOR_CHIP=t4
                       SNN_EMULATOR_MULTIPROCESSORS=10 SNN_EMULATOR_SEED=3 SNN_TEST_NETWORKS=16-20)
endif()
