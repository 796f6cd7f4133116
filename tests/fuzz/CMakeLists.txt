add_library(fuzz_targets STATIC seeds.c targets.c uses.c)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzz_targets PUBLIC SNN_HAS_EXCHANGE=$<TARGET_EXISTS:snn_exchange>)
target_compile_definitions(fuzz_targets PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_targets PUBLIC $<TARGET_NAME_IF_EXISTS:snn_exchange> snn ZLIB::ZLIB)

# With zlib linked statically, its allocations can be made to fail too.
find_library(STATIC_ZLIB libz.a REQUIRED)
snn_add_tests(fuzz_targets)
target_link_libraries(fuzz_faults PRIVATE -Wl,--whole-archive ${STATIC_ZLIB} -Wl,--no-whole-archive)
foreach(call malloc calloc realloc aligned_alloc mmap64 open64 mkostemp64 read pread64 write pwrite64 fsync rename
             pthread_create)
  target_link_options(fuzz_faults PRIVATE LINKER:--wrap=${call})
endforeach()

# Built by run.sh, with clang.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.c)
target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
