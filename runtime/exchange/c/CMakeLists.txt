# The routines in integers are both compiled into the library and copied into each export, from this text.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS integer/routines.h)
file(READ integer/routines.h text)
string(HEX "${text}" text)
string(REGEX REPLACE ".." "0x\\0," text "${text}")
file(CONFIGURE OUTPUT integer_routines.inc CONTENT "${text}\n")

snn_add_folders(. integer)
set_source_files_properties(integer/program.c TARGET_DIRECTORY snn_objects
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
