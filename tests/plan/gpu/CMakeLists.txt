# The GPU's strategies are part of the library only with CUDA, though these tests need no GPU.
if(SNN_HAS_CUDA)
  snn_add_tests(plan_checks emulator_user)
  # The test decides what time it is.
  target_link_options(gpu_autotune PRIVATE -Wl,--wrap=clock_gettime)
endif()
