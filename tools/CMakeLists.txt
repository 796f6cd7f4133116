add_compile_definitions(${system_features})

# Each folder's C files are one target, which sees the library's public header. cli also saves through format/os.
foreach(folder snnc snnrun snnrun-mpi)
  file(GLOB_RECURSE ${folder}_sources CONFIGURE_DEPENDS ${folder}/*.c)
endforeach()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c cli/${os}/*.c)
add_library(snn_cli STATIC ${cli_sources})
target_include_directories(snn_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(snn_cli PUBLIC snn m)
target_link_options(snn_cli INTERFACE LINKER:--gc-sections ${command_link_options})

list(FILTER snnrun_sources EXCLUDE REGEX "/snnrun/main\\.c$")
add_library(snnrun_commands STATIC ${snnrun_sources})
target_link_libraries(snnrun_commands PUBLIC snn_cli)
add_executable(snnrun snnrun/main.c)
target_link_libraries(snnrun PRIVATE snnrun_commands)

if(SNN_MPI)
  find_package(MPI 3 COMPONENTS C)
endif()
if(SNN_MPI AND MPI_C_FOUND)
  add_executable(snnrun-mpi ${snnrun-mpi_sources})
  target_link_libraries(snnrun-mpi PRIVATE snnrun_commands MPI::MPI_C Threads::Threads)
endif()

add_executable(snnc ${snnc_sources})
target_link_libraries(snnc PRIVATE snn_cli $<TARGET_NAME_IF_EXISTS:snn_exchange>)
target_compile_definitions(snnc PRIVATE SNN_HAS_EXCHANGE=$<TARGET_EXISTS:snn_exchange>)

if(SKBUILD)
  add_subdirectory(python)
endif()
