# What a build for Windows, by MinGW-w64, does differently.
set(SNN_CUDA OFF) # nvcc works only with Microsoft's compiler
set(SNN_MPI OFF)

# MinGW's own printf writes numbers as glibc's does, whichever C library lies beneath.
add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN __USE_MINGW_ANSI_STDIO=1)

# gcc aligns the stack to 16 bytes here, yet spills AVX registers by moves that fault unless it is 32 or 64.
add_compile_options($<$<C_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
add_link_options(-static-libgcc)

set(library_options "SHELL:-include format/os/windows/heap.h")
set(system_libraries -liconv) # for pkg-config
set(command_link_options -municode LINKER:--stack,0x800000) # start at wmain(), with the stack that Linux gives

# Without a list, a DLL would export the library's internals too.
file(READ ${PROJECT_SOURCE_DIR}/runtime/include/snn.h header)
string(REGEX MATCHALL "\nSNN_API [^(]*" exports "${header}")
list(TRANSFORM exports REPLACE ".*[ *\n]" "")
list(JOIN exports "\n" exports)
set(list_of_exports ${PROJECT_BINARY_DIR}/snn.def)
file(CONFIGURE OUTPUT ${list_of_exports} CONTENT "EXPORTS\n${exports}\n")
