# Compiles each module to a fat binary and embeds it in the library. Sets SNN_HAS_CUDA and SNN_CUDA_INCLUDE.
set(SNN_HAS_CUDA OFF CACHE INTERNAL "")
if(SNN_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(NOT SNN_CUDA OR NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "snn: building for the CPU only")
  return()
endif()

# Machine code also runs on the later chips of its major version, except on Jetsons, which have Arm hosts.
set(usual 75 80 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND usual 100 120)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND usual 87)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    list(APPEND usual 110)
  endif()
endif()
set(SNN_CUDA_ARCHITECTURES "${usual}" CACHE STRING "Chips to make machine code for; the newest also gets PTX, unless it is 75")

message(STATUS "snn: building for the CPU, and with CUDA ${CUDAToolkit_VERSION} for ${SNN_CUDA_ARCHITECTURES}")
set(SNN_HAS_CUDA ON CACHE INTERNAL "")
set(SNN_CUDA_INCLUDE ${CUDAToolkit_INCLUDE_DIRS} CACHE INTERNAL "")

# Division and square roots to two units in the last place, and denormals as zero: exact ones need slow paths.
set(flags -std=c++17 -O3 -prec-div=false -prec-sqrt=false -ftz=true -Xfatbin -compress-all
          -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/runtime/include)
if(SNN_WERROR)
  list(APPEND flags -Werror all-warnings)
endif()
foreach(chip ${SNN_CUDA_ARCHITECTURES})
  list(APPEND chips -gencode arch=compute_${chip},code=sm_${chip})
endforeach()
list(SORT SNN_CUDA_ARCHITECTURES COMPARE NATURAL)
list(GET SNN_CUDA_ARCHITECTURES -1 newest)
# Turing's code must not run on a later chip: it has no bf16, which the planner would take for granted there.
if(NOT newest STREQUAL 75)
  list(APPEND chips -gencode arch=compute_${newest},code=compute_${newest})
endif()

file(GLOB_RECURSE modules CONFIGURE_DEPENDS *.cu)
foreach(source ${modules})
  get_filename_component(module ${source} NAME_WE)
  set(targets ${chips})
  if(module MATCHES _sm90a$) # for Hopper's own instructions, which no other chip has
    set(targets -gencode arch=compute_90a,code=sm_90a)
  endif()
  if(source MATCHES "/(resident|mesh|staged)/[^/]*$") # which are also compiled at run time, and must then fuse the same operations
    list(APPEND targets -fmad=false)
  endif()
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${module}.fatbin)
  set(embedding ${CMAKE_CURRENT_BINARY_DIR}/${module}_image.c)
  configure_file(image.c.in ${embedding} @ONLY)
  add_custom_command(OUTPUT ${image} DEPENDS ${source} DEPFILE ${image}.d
                     COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${flags} ${targets} -MD -MF ${image}.d
                             -fatbin ${source} -o ${image}
                     COMMENT "Compiling the ${module} kernels" VERBATIM)
  set_source_files_properties(${embedding} PROPERTIES OBJECT_DEPENDS ${image})
  list(APPEND embeddings ${embedding})
endforeach()

# What NVRTC needs for that.
file(GLOB sources CONFIGURE_DEPENDS ../*.h *.h *.cuh resident/* mesh/* staged/*.cuh)
set(source_lines "SOURCE(\"snn.h\", \"${PROJECT_SOURCE_DIR}/runtime/include/snn.h\")")
foreach(name math.h stdbool.h stddef.h stdint.h string.h)
  string(APPEND source_lines "\nSOURCE(\"${name}\", \"${CMAKE_CURRENT_SOURCE_DIR}/standard.cuh\")")
endforeach()
foreach(source ${sources})
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
  string(APPEND source_lines "\nSOURCE(\"${name}\", \"${source}\")")
endforeach()
configure_file(sources.c.in sources.c @ONLY)
list(APPEND sources ${PROJECT_SOURCE_DIR}/runtime/include/snn.h)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/sources.c PROPERTIES OBJECT_DEPENDS "${sources}"
                            COMPILE_OPTIONS -Wno-overlength-strings)
list(APPEND embeddings ${CMAKE_CURRENT_BINARY_DIR}/sources.c)

# A compiler cache cannot see that these include the images.
add_library(snn_cuda_images OBJECT ${embeddings})
set_target_properties(snn_cuda_images PROPERTIES C_COMPILER_LAUNCHER "")
target_sources(snn PRIVATE $<TARGET_OBJECTS:snn_cuda_images>)
target_sources(snn_shared PRIVATE $<TARGET_OBJECTS:snn_cuda_images>)
