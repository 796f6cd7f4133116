# What a wheel holds beside the Python files, in snn/lib: one shared library, the commands, and the libraries that they need.
if(TARGET snn_exchange_shared)
  set(library snn_exchange_shared)
else()
  set(library snn_shared)
endif()
add_custom_target(snn_wheel DEPENDS ${library} snnc snnrun)

set_target_properties(${library} snnc snnrun PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
target_link_options(${library} PRIVATE LINKER:-s)
install(PROGRAMS $<TARGET_FILE:${library}> DESTINATION snn/lib RENAME libsnn.so)
install(TARGETS snnc snnrun DESTINATION snn/lib)
foreach(command snnc snnrun)
  install(PROGRAMS command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${command})
endforeach()

# Every Linux has zlib and the C library. A wheel cannot hold links, so each of the others is copied under its soname.
# Its licence goes with it, from the Debian package of that name.
install(CODE "set(library $<TARGET_FILE:${library}>)")
install(CODE "set(folders ${UTF8PROC_LIBRARY} ${PROTOBUF_C_LIBRARY} ${JANSSON_LIBRARY})")
install(CODE [[
  list(TRANSFORM folders REPLACE "/[^/]*$" "")
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} DIRECTORIES ${folders} RESOLVED_DEPENDENCIES_VAR needed
       PRE_INCLUDE_REGEXES "^lib(utf8proc|protobuf-c|jansson)\\." PRE_EXCLUDE_REGEXES .)
  foreach(path ${needed})
    get_filename_component(soname ${path} NAME)
    file(REAL_PATH ${path} path)
    file(INSTALL ${path} DESTINATION ${CMAKE_INSTALL_PREFIX}/snn/lib RENAME ${soname})
    string(REPLACE .so. "" package ${soname})
    file(INSTALL /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_PREFIX}/snn/lib
         RENAME ${soname}.copyright OPTIONAL)
  endforeach()]])
