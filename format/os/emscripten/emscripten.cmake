# Emscripten builds the static library alone, for one thread. Its C library is POSIX as far as these files go.
set(SNN_TOOLS OFF)
set(SNN_INSTALL OFF)
set(SNN_CUDA OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-msimd128)
set(borrowed_os_sources format/os/posix/clock.c format/os/posix/file.c format/os/posix/thread.c)
