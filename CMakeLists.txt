cmake_minimum_required(VERSION 3.20)

# The header holds the version.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runtime/include/snn.h)
file(STRINGS runtime/include/snn.h version REGEX "^#define SNN_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(snn VERSION ${version} LANGUAGES C DESCRIPTION "Trains and runs dense neural networks")

string(COMPARE EQUAL ${CMAKE_SOURCE_DIR} ${PROJECT_SOURCE_DIR} on_its_own) # not part of another project

option(SNN_TOOLS "Build the commands" ${on_its_own})
option(SNN_INSTALL "Add the rules for installing and packaging" ${on_its_own})
option(SNN_TABLES "Build the table reader, which needs utf8proc. The commands and the tests need it." ON)
option(SNN_BARE_METAL "Build only the predictor without a heap, for a chip with no operating system" OFF)
option(SNN_CUDA "Build the GPU back end, if the CUDA Toolkit is found" ON)
option(SNN_MPI "Build snnrun-mpi, if MPI is found" ON)
option(SNN_TESTS "Build the tests, which need Check" OFF)
option(SNN_WERROR "Treat warnings as errors" OFF)
set(SNN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  if(on_its_own)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  else()
    add_compile_options(-O3) # a parent project that names no build type would leave snn unoptimized
  endif()
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A switch without a default lists all that it must know, so a missing case is always an error.
add_compile_options(-Wall -Wextra -Werror=switch -Wshadow -Wformat=2 -Wvla -fno-math-errno -ffunction-sections -fdata-sections
                    "$<$<COMPILE_LANGUAGE:C>:-Wpedantic;-Werror=implicit-function-declaration;-Wstrict-prototypes;-Wmissing-prototypes>"
                    $<$<BOOL:${SNN_WERROR}>:-Werror>)
if(SNN_SANITIZE)
  add_compile_options(-fsanitize=${SNN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${SNN_SANITIZE})
endif()

if(SNN_BARE_METAL)
  include(runtime/predict/bare.cmake)
  return()
endif()

# format/os declares every call to the system, and has a folder of definitions for each family of systems.
set(os posix)
set(system_libraries "-ldl -pthread")
if(WIN32)
  set(os windows)
  include(format/os/windows/mingw.cmake)
elseif(EMSCRIPTEN)
  set(os emscripten)
  include(format/os/emscripten/emscripten.cmake)
endif()

find_package(ZLIB 1.2.11 REQUIRED) # for crc32_z() and uncompress2()
find_package(Threads REQUIRED)
find_package(Iconv REQUIRED) # which most C libraries hold
add_library(snn::utf8proc INTERFACE IMPORTED GLOBAL)
if(SNN_TABLES)
  find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
  find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
  target_include_directories(snn::utf8proc INTERFACE ${UTF8PROC_INCLUDE_DIR})
  target_link_libraries(snn::utf8proc INTERFACE ${UTF8PROC_LIBRARY})
endif()

# The library's objects, compiled once for both the static and the shared library.
add_library(snn_objects OBJECT)
target_include_directories(snn_objects PRIVATE . runtime/include)
target_link_libraries(snn_objects PRIVATE ZLIB::ZLIB snn::utf8proc Iconv::Iconv)
target_compile_options(snn_objects PRIVATE ${library_options})

# Adds every C file of the given folders to the library.
function(snn_add_folders)
  list(TRANSFORM ARGN APPEND "/*.c")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(snn_objects PRIVATE ${sources})
endfunction()

# Only format/os sees more of the C library than ISO C, so a call to the system elsewhere fails to compile.
set(system_features _GNU_SOURCE _FILE_OFFSET_BITS=64)
file(GLOB os_sources CONFIGURE_DEPENDS format/os/*.c format/os/${os}/*.c ${borrowed_os_sources})
set_source_files_properties(${os_sources} PROPERTIES COMPILE_DEFINITIONS "${system_features}")

target_sources(snn_objects PRIVATE ${os_sources})
snn_add_folders(format/base format/container format/layers format/model format/dataset)
if(SNN_TABLES)
  snn_add_folders(format/read format/guess format/arrow)
else()
  file(GLOB cell_sources CONFIGURE_DEPENDS format/read/cell*.c) # datasets match the names of categories by these
  target_sources(snn_objects PRIVATE ${cell_sources})
endif()
snn_add_folders(format/net format/edit format/fit)
snn_add_folders(runtime/plan runtime/cpu runtime/predict runtime/evaluate runtime/profile)
snn_add_folders(runtime/device runtime/settings runtime/train runtime/input runtime/train/ranks runtime/sweep)

# Every program that predicts links these. They run once for a model or wait for the system, so size counts more than speed.
file(GLOB small_sources CONFIGURE_DEPENDS format/layers/*.c format/model/*.c)
list(FILTER small_sources EXCLUDE REGEX "/member\\.c$") # steps use its loops
set_source_files_properties(
  ${small_sources} format/base/file_map.c format/base/memory.c format/base/words.c format/container/read.c
  format/os/${os}/file.c format/os/${os}/resources.c
  runtime/plan/fuse.c runtime/plan/lower.c runtime/plan/place.c runtime/predict/network.c
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
# It links these too. Their loops do not vectorise, so -O3 would only make them larger.
set_source_files_properties(format/base/bytes.c format/base/number.c runtime/cpu/forward.c runtime/cpu/grid.c runtime/cpu/pack.c
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

add_library(snn STATIC $<TARGET_OBJECTS:snn_objects>)
add_library(snn::snn ALIAS snn)
set(libraries snn)
if(NOT EMSCRIPTEN)
  add_library(snn_shared SHARED $<TARGET_OBJECTS:snn_objects> ${list_of_exports})
  add_library(snn::shared ALIAS snn_shared)
  # No release breaks a program, so the soname never changes.
  set_target_properties(snn_shared PROPERTIES OUTPUT_NAME snn EXPORT_NAME shared VERSION ${PROJECT_VERSION} SOVERSION 1)
  list(APPEND libraries snn_shared)
endif()
foreach(library ${libraries})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
  target_link_libraries(${library} PRIVATE ZLIB::ZLIB snn::utf8proc Iconv::Iconv Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()

foreach(part kernels/cpu kernels/cuda runtime/cuda runtime/exchange/c runtime/exchange)
  add_subdirectory(${part})
endforeach()

if(SNN_TOOLS OR SNN_TESTS)
  add_subdirectory(tools)
endif()
if(SNN_INSTALL)
  include(GNUInstallDirs)
  add_subdirectory(tools/package)
endif()

if(SNN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
