# One kernel source, compiled once for each instruction set that the target may turn out to have.
set(sets plain)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND sets neon)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx512f -mfma -mprefer-vector-width=512)

target_sources(snn_objects PRIVATE select.c)
foreach(set ${sets})
  target_sources(snn_objects PRIVATE ${set}.c)
  # Only the source may fuse a multiplication with an addition, or tiles of different shapes could round apart.
  set(flags -O2 -ffp-contract=off ${${set}_flags})
  set_source_files_properties(${set}.c TARGET_DIRECTORY snn_objects PROPERTIES COMPILE_OPTIONS "${flags}")
endforeach()
