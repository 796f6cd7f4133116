# libsnn_exchange, where its two libraries are found. It uses libsnn's internals, so it cannot stand beside libsnn.so.
option(SNN_EXCHANGE "Build ONNX and safetensors support, if protobuf-c and Jansson are found" ${SNN_TOOLS})
if(NOT SNN_EXCHANGE)
  return()
endif()

find_program(PROTOC_C protoc-c)
find_library(PROTOBUF_C_LIBRARY protobuf-c)
find_path(PROTOBUF_C_INCLUDE protobuf-c/protobuf-c.h)
find_library(JANSSON_LIBRARY jansson)
find_path(JANSSON_INCLUDE jansson.h)
if(NOT (PROTOC_C AND PROTOBUF_C_LIBRARY AND PROTOBUF_C_INCLUDE AND JANSSON_LIBRARY AND JANSSON_INCLUDE))
  message(STATUS "snn: no ONNX or safetensors, which need protobuf-c with its compiler, and Jansson")
  return()
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${generated} onnx.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/onnx
  DEPENDS onnx/onnx.proto
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.c common/*.c draft/*.c onnx/*.c safetensors/*.c)
add_library(snn_exchange STATIC ${sources} ${generated}/onnx.pb-c.c)
add_library(snn::exchange ALIAS snn_exchange)
set_target_properties(snn_exchange PROPERTIES EXPORT_NAME exchange)
target_compile_options(snn_exchange PRIVATE ${library_options})
target_include_directories(snn_exchange PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(snn_exchange SYSTEM PRIVATE ${generated} ${PROTOBUF_C_INCLUDE} ${JANSSON_INCLUDE})
# Once installed it names its two libraries, whose paths here may mean nothing there.
target_link_libraries(snn_exchange PUBLIC snn PRIVATE "$<BUILD_INTERFACE:${PROTOBUF_C_LIBRARY};${JANSSON_LIBRARY}>"
                                                      "$<INSTALL_INTERFACE:-lprotobuf-c;-ljansson>")

# All of libsnn and of the above in one file, for Python to load.
add_library(snn_exchange_shared SHARED EXCLUDE_FROM_ALL $<TARGET_PROPERTY:snn,SOURCES> $<TARGET_OBJECTS:snn_exchange>)
target_link_libraries(snn_exchange_shared PRIVATE snn_exchange) # for the libraries that the two need
