pkg_check_modules(TEST_DEPENDENCIES REQUIRED IMPORTED_TARGET criterion)

# The tests link the library's objects, so that they can reach what it does not export.
file(GLOB test_sources CONFIGURE_DEPENDS *.c)
add_executable(graphrun_tests ${test_sources} $<TARGET_OBJECTS:graphrun_objects> ${loop_objects})
target_link_libraries(graphrun_tests PRIVATE graphrun_internal PkgConfig::TEST_DEPENDENCIES)
target_compile_definitions(graphrun_tests PRIVATE GRAPHRUN_COMMAND="$<TARGET_FILE:graphrun_cli>"
                                                  GRAPHRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(graphrun_tests graphrun_cli)
add_test(NAME criterion COMMAND graphrun_tests)
add_subdirectory(cuda)
add_subdirectory(fuzz)
add_subdirectory(faults)
add_subdirectory(sanitized)
