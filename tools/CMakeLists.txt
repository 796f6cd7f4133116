# Each folder's C files are one target, which sees the library's public header and nothing else of it.
foreach(folder cli snnc snnrun)
  file(GLOB_RECURSE ${folder}_sources CONFIGURE_DEPENDS ${folder}/*.c)
endforeach()

add_library(snn_cli STATIC ${cli_sources})
target_include_directories(snn_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(snn_cli PUBLIC snn m)
target_link_options(snn_cli INTERFACE LINKER:--gc-sections)

foreach(tool snnc snnrun)
  add_executable(${tool} ${${tool}_sources})
  target_link_libraries(${tool} PRIVATE snn_cli)
endforeach()

target_link_libraries(snnc PRIVATE $<TARGET_NAME_IF_EXISTS:snn_exchange>)
target_compile_definitions(snnc PRIVATE SNN_HAS_EXCHANGE=$<TARGET_EXISTS:snn_exchange>)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/bench/CMakeLists.txt)
  add_subdirectory(bench)
endif()
