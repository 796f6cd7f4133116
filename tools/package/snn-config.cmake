# snn::snn is the static library, and snn::shared the shared one. snn::exchange, where it was built, is snn::snn with
# ONNX and safetensors.
include(CMakeFindDependencyMacro)
find_dependency(ZLIB)
find_dependency(Threads)
find_dependency(Iconv)
find_library(UTF8PROC_LIBRARY utf8proc)
if(NOT TARGET snn::utf8proc) # a program that reads no table links without it
  add_library(snn::utf8proc INTERFACE IMPORTED)
  if(UTF8PROC_LIBRARY)
    set_target_properties(snn::utf8proc PROPERTIES INTERFACE_LINK_LIBRARIES ${UTF8PROC_LIBRARY})
  endif()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/snn-targets.cmake)
