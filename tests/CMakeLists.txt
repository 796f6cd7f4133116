add_compile_definitions(${system_features})

find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED check)
# Linked statically, so that the GPU tests can be copied to a machine without Check.
list(TRANSFORM CHECK_LINK_LIBRARIES REPLACE "libsubunit.so$" "libsubunit.a")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR} ${CHECK_INCLUDE_DIRS})
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BINARY_DIR="${PROJECT_BINARY_DIR}")
# Check's own macros pass a NULL after a message's arguments.
target_compile_options(test_support PUBLIC -Wno-format-extra-args)
target_link_libraries(test_support PUBLIC snn ZLIB::ZLIB m ${CHECK_LINK_LIBRARIES})

# Makes a program and a test of each test_NAME.c in this folder, called FOLDER_NAME and linked with ARGN.
function(snn_add_tests)
  file(GLOB sources CONFIGURE_DEPENDS test_*.c)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  foreach(source ${sources})
    string(REGEX REPLACE ".*/test_(.*)\\.c$" "${folder}_\\1" name ${source})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${ARGN} test_support)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(FILTER folders INCLUDE REGEX /)
list(TRANSFORM folders REPLACE "/CMakeLists.txt" "")
foreach(folder ${folders})
  add_subdirectory(${folder})
endforeach()
