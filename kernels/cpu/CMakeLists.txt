# One kernel source, compiled once for each instruction set that the target may turn out to have.
set(sets plain)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND sets neon)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx512f -mfma -mprefer-vector-width=512)

# Skylake and its heirs decode a loop afresh on every pass if its jump crosses a 32-byte boundary: up to 6%.
if(avx2 IN_LIST sets AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  include(CheckCCompilerFlag)
  check_c_compiler_flag(-Wa,-mbranches-within-32B-boundaries SNN_CAN_ALIGN_JUMPS)
  if(SNN_CAN_ALIGN_JUMPS)
    set(align_jumps -Wa,-mbranches-within-32B-boundaries)
  endif()
elseif(avx2 IN_LIST sets AND CMAKE_C_COMPILER_ID STREQUAL Clang)
  set(align_jumps -mbranches-within-32B-boundaries)
endif()

target_sources(snn_objects PRIVATE select.c training/select.c)
foreach(set ${sets})
  target_sources(snn_objects PRIVATE ${set}.c training/${set}.c)
  # Only the source may fuse a multiplication with an addition, or tiles of different shapes could round apart.
  set(flags -O2 -ffp-contract=off ${align_jumps} ${${set}_flags})
  set_source_files_properties(${set}.c training/${set}.c TARGET_DIRECTORY snn_objects
                              PROPERTIES COMPILE_OPTIONS "${flags}")
endforeach()

# A set without a file in int8/ uses the plain one.
set(avx512_int8_flags -mavx512vnni)
set(neon_int8_flags -march=armv8.2-a+dotprod)
target_sources(snn_objects PRIVATE int8/select.c)
foreach(set ${sets})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/int8/${set}.c)
    target_sources(snn_objects PRIVATE int8/${set}.c)
    set(flags -O2 -ffp-contract=off ${${set}_flags} ${${set}_int8_flags})
    set_source_files_properties(int8/${set}.c TARGET_DIRECTORY snn_objects PROPERTIES COMPILE_OPTIONS "${flags}")
  endif()
endforeach()
