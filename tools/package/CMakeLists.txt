# What `cmake --install` puts where, and the .deb and tarball that `cpack` makes of it.
include(CMakePackageConfigHelpers)
set(here ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME snn)

install(TARGETS snn snn_shared EXPORT snn INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/runtime/include/snn.h TYPE INCLUDE)
install(FILES snn.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/models TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)

write_basic_package_version_file(snn-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT snn NAMESPACE snn:: FILE snn-targets.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/snn)
install(FILES snn-config.cmake ${here}/snn-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/snn)

# The paths in snn.pc lead from the file itself, so a tarball works wherever it is unpacked.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(snn.pc.in snn.pc @ONLY)
install(FILES ${here}/snn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET snn_exchange)
  install(TARGETS snn_exchange EXPORT snn)
  configure_file(snn-exchange.pc.in snn-exchange.pc @ONLY)
  install(FILES ${here}/snn-exchange.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  set(CPACK_DEBIAN_SNN_PACKAGE_SUGGESTS "libprotobuf-c-dev, libjansson-dev") # for programs that link it
endif()

foreach(tool snnc snnrun snnrun-mpi)
  if(NOT TARGET ${tool})
    continue()
  endif()
  if(tool STREQUAL snnrun-mpi) # in a .deb of its own, so that only it depends on MPI
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME mpi)
  endif()
  install(TARGETS ${tool})
  install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${tool})
  if(NOT CMAKE_CROSSCOMPILING AND NOT WIN32)
    add_custom_command(OUTPUT ${tool}.1 DEPENDS ${tool} manual.sh VERBATIM
                       COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual.sh $<TARGET_FILE:${tool}> ${tool}.1)
    add_custom_target(${tool}-manual ALL DEPENDS ${tool}.1)
    install(FILES ${here}/${tool}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The snn maintainers")
set(CPACK_DEBIAN_SNN_DESCRIPTION "Two commands and a C library, for an NVIDIA GPU or a CPU.")
set(CPACK_DEBIAN_MPI_DESCRIPTION "The command that trains and sweeps on several machines.")
set(CPACK_PACKAGE_FILE_NAME snn-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_SNN_PACKAGE_NAME snn)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=") # a package that links libsnn takes any later snn
set(CPACK_DEBIAN_SNN_PACKAGE_DEPENDS "zlib1g-dev, libutf8proc-dev") # for programs that link the static library
set(CPACK_DEBIAN_MPI_PACKAGE_RECOMMENDS "snn, mpi-default-bin")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/compress-manuals.cmake)
include(CPack)
