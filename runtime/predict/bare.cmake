# The library for a chip: the predictor from a model's bytes, with no heap, no system calls and no zlib.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
file(GLOB sources CONFIGURE_DEPENDS format/base/bare/*.c format/layers/*.c)
add_library(snn_objects OBJECT ${sources}
  format/base/bytes.c format/base/number.c format/base/words.c format/container/read.c
  format/model/graph.c format/model/model.c format/model/model_read.c format/model/schema.c format/model/stage.c
  runtime/plan/fuse.c runtime/plan/lower.c runtime/plan/place.c
  runtime/cpu/concat.c runtime/cpu/forward.c runtime/cpu/grid.c runtime/cpu/host.c runtime/cpu/pack.c
  runtime/predict/network.c runtime/predict/predictor.c runtime/predict/scaling.c)
target_include_directories(snn_objects PRIVATE . runtime/include)
target_compile_definitions(snn_objects PRIVATE SNN_BARE_METAL)
# newlib has PRIu64 only after that header. Its uint32_t is a long, which bare/error.c reads alike under %u.
target_compile_options(snn_objects PRIVATE "SHELL:-include sys/types.h" -Wno-format)
add_subdirectory(kernels/cpu)

add_library(snn STATIC $<TARGET_OBJECTS:snn_objects>)
add_library(snn::snn ALIAS snn)
target_include_directories(snn INTERFACE runtime/include)
# Some of those files also have functions that allocate, which the linker must drop.
target_link_libraries(snn INTERFACE m)
target_link_options(snn INTERFACE LINKER:--gc-sections)
